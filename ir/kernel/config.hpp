#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/ir/core/target.hpp"
#include "weft/ir/formula/field.hpp"
#include "weft/ir/kernel/cpu_optim_config.hpp"
#include "weft/ir/kernel/gpu_optim_config.hpp"

namespace weft {

class Jit;

/// The layers that a kernel leaves out, counted from the edge of the whole array: `1`, `{1, 2}` or `{{0, 1}, 2}`.
class GhostLayers {
 public:
  struct Sides {
    Sides(std::int64_t both) : lower(both), upper(both) {}
    Sides(std::int64_t below, std::int64_t above) : lower(below), upper(above) {}
    // Lists of these must not be copied as bytes: with AVX-512, g++ 12.2 copies the constants 1, 1, 0, 0 as 1, 1, 1, 1.
    Sides(const Sides& other) noexcept : Sides(other.lower, other.upper) {}
    Sides& operator=(const Sides&) = default;
    ~Sides() = default;

    std::int64_t lower;
    std::int64_t upper;
  };

  GhostLayers() = default;
  GhostLayers(std::int64_t everywhere) : sides_{Sides(everywhere)}, uniform_(true) {}
  GhostLayers(std::initializer_list<Sides> per_axis) : sides_(per_axis) {}
  GhostLayers(std::vector<Sides> per_axis) : sides_(std::move(per_axis)) {}

  [[nodiscard]] bool is_set() const { return !sides_.empty(); }
  [[nodiscard]] bool fits_rank(int rank) const { return uniform_ || std::ssize(sides_) == rank; }
  Sides operator[](int axis) const { return sides_[uniform_ ? 0 : axis]; }

 private:
  std::vector<Sides> sides_;
  bool uniform_ = false;
};

/// NumPy's `start:stop:step`, counted in the interior. Bounds may use symbols and the coordinates of slower axes.
struct Slice {
  std::optional<Expr> start{};
  std::optional<Expr> stop{};
  std::int64_t step = 1;
  bool single = false;  ///< only the layer `start`, which must exist

  static Slice at(const Expr& index) { return {.start = index, .single = true}; }
};

/// Runs one axis in order, so that a cell may read what earlier cells on that axis wrote.
struct Sweep {
  int axis = 0;
  bool backward = false;
};

enum class Math : std::uint8_t {
  Default,  ///< nothing is reassociated; a sum with exactly one product as an operand is an fma
  Strict,   ///< no fma either
  Fast,     ///< may reassociate and use reciprocals; NaN and infinity still work
};

struct CreateKernelConfig {
  Target target = Target::Cpu;
  std::shared_ptr<const Jit> jit{};  ///< unset: the target's own; `no_jit` for none
  std::string function_name = "kernel";
  GhostLayers ghost_layers{};
  std::vector<Slice> iteration_slice{};  ///< axes past its end run whole
  std::optional<Field> index_field{};
  DType index_dtype = i64;
  DType default_dtype = f64;
  std::optional<CpuOptimConfig> cpu_optim{};
  std::optional<GpuOptimConfig> gpu_optim{};
  std::optional<Sweep> sweep{};
  Math math = Math::Default;
  bool flush_denormals = false;
  bool assume_independent = false;  ///< the caller promises that no cell touches what another writes
  bool checked = true;              ///< false: an index from data that leaves its array is clamped, and no error
};

}  // namespace weft
