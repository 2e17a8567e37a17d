// One compiled form of a kernel, and how it is called.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/cpu_optim_config.hpp"
#include "weft/targets/no_axis.hpp"

namespace weft::detail {

inline constexpr int cache_line = 64;

/// Lanes this many elements apart, or fewer, are moved with whole vectors and shuffled.
inline constexpr std::int64_t widest_shuffled_stride = 4;

/// Whole vectors, and no multiple of a page in any type, so that segments fall into different cache sets.
inline constexpr std::int64_t segment_cells = (1 << 14) + 192;

constexpr int vector_bytes(InstructionSet level) { return 16 << static_cast<int>(level); }

/// Memory that stays in a core's cache. Along one dimension it may be a ring: an index there, counted from the lower
/// corner of the buffer and never below it, is taken modulo the layers.
struct CachedBuffer {
  int ring_dimension = no_axis;
  std::int64_t ring_layers = 0;

  friend auto operator<=>(const CachedBuffer&, const CachedBuffer&) = default;
};

struct FieldVariant {
  std::vector<std::optional<std::int64_t>> strides{};  ///< in elements, where the code may take them as constants
  bool streamed = false;                               ///< its whole vectors are aligned, and bypass the caches
  std::optional<CachedBuffer> cached{};
  bool is_fetched_elsewhere = false;  ///< by another kernel of the tile

  [[nodiscard]] bool needs_fetching() const { return !streamed && !cached && !is_fetched_elsewhere; }
  [[nodiscard]] int ring_dimension() const { return cached ? cached->ring_dimension : no_axis; }

  friend auto operator<=>(const FieldVariant&, const FieldVariant&) = default;
};

/// The loops nest as `outer_axes`, `lane_axis`, `march_axis`.
struct Variant {
  InstructionSet instruction_set = InstructionSet::Sse2;
  std::vector<int> outer_axes{};
  int lane_axis = no_axis;
  int lanes = 1;
  int march_axis = no_axis;  ///< an ordered axis that runs innermost, carrying its values in registers
  int row_axis = no_axis;    ///< the outer axis along which `rows` cells are computed together
  int rows = 1;
  int segments = 1;                    ///< a lone axis is read at this many places at once, `segment_cells` apart
  std::optional<int> aligned_store{};  ///< a masked head makes this store's whole vectors aligned
  bool prefetch = false;
  std::vector<FieldVariant> fields{};

  [[nodiscard]] bool streams() const { return std::ranges::any_of(fields, &FieldVariant::streamed); }

  friend auto operator<=>(const Variant&, const Variant&) = default;
};

/// How many elements lie between neighbouring lanes of a place, if that is a constant.
std::optional<std::int64_t> lane_stride(const Body& body, const Variant& variant, const Place& place);

/// What the code knows of each field. Distances are in bytes.
struct FieldWords {
  void* origin;  ///< where the element with every index 0 would be
  std::int64_t prefetch_distance;
  std::int64_t ring_start;  ///< the index of the first layer of a ring, which `origin` lies in
  std::array<std::int64_t, Index::capacity> strides;
};

/// Computes the part from `lower` to `upper`. Scalars and results are Scalar::bits, by position in the body. For a
/// binned sum, the result's word holds the address of a BinnedSum. It is added to, and must then be carried.
using CpuEntry = void (*)(const FieldWords* fields, const std::uint64_t* scalars, const std::int64_t* lower,
                          const std::int64_t* upper, std::uint64_t* results) noexcept;

/// The code calls `void (BinnedSum* sum, double* terms, std::int64_t count)` by this name. That carries the sum, and
/// replaces each term by what `BinnedSum::make_room` returns for it.
inline constexpr const char* make_room_name = "weft_make_room";

}  // namespace weft::detail
