#pragma once

#include <span>
#include <vector>

#include "weft/ir/cost/machine.hpp"
#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"
#include "weft/targets/cpu/profile.hpp"
#include "weft/targets/cpu/tiling.hpp"
#include "weft/targets/cpu/variant.hpp"

namespace weft::detail {

enum class CpuUse : std::uint8_t {
  whole_calls,
  tiles,        ///< somebody else runs parts that stay in cache, so often that code for these very strides pays
  first_tiles,  ///< likewise, but these parts are the first to touch their data
  last_tiles,   ///< likewise, and what they store will have left the caches before it is read
};

/// What tiles know of a field.
struct FieldHint {
  std::optional<CachedBuffer> cached{};
  /// Where several kernels use the field and only one fetches it: from a cell to the one whose element to fetch. It is
  /// 0 in all the others.
  std::optional<Index> fetch{};
};

/// How one invocation runs.
struct CpuSchedule {
  Variant variant;
  std::vector<FieldWords> fields;
  Tiling tiling;
  int threads = 1;
  bool threads_help = false;  ///< whether a thread that has finished its share takes tiles from others
};

/// `usual_cell_work` is that of the Program that the kernel belongs to, in bytes moved plus operations.
/// `hints` is empty, or has an entry for each field.
CpuSchedule schedule_on_cpu(const KernelFunction& function, const Profile& profile, const Invocation& invocation,
                            const CpuProperties& machine, CpuUse use, double usual_cell_work = 0,
                            std::span<const FieldHint> hints = {});

/// Lets the words stand for another buffer with the same strides.
void point_to(const Buffer& buffer, const FieldVariant& variant, FieldWords& words);

/// An invocation like most: large, aligned arrays with axis 0 fastest. It points to no memory.
Invocation usual_invocation(const KernelFunction& function);

}  // namespace weft::detail
