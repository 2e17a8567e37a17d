#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "weft/ir/cost/machine.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/plan.hpp"
#include "weft/plan/plan_options.hpp"

namespace weft::detail {

/// The geometry of an array of the user's.
struct GivenArray {
  Field field;
  DType dtype = f64;
  Box interior{};
  Index ghost{};
  Index components{};
  Index strides{};
  std::optional<Box> part{};  ///< the array's own interior, if it is known to be only this process's part
};

struct Streaming {
  std::int64_t limit = 0;  ///< of the device's memory, in bytes
  std::optional<int> axis{};
  std::shared_ptr<const Jit> host_jit{};
};

struct PlanRequest {
  Program program;
  Grid grid{};
  std::vector<GivenArray> arrays{};
  Index axis_order{};  ///< of the arrays that Weft allocates; if it is empty, the axes rise
  Index least_ghost = Index::filled(limits::axes, 0);  ///< per axis of the grid
  PlanOptions options{};
  Machine machine{};
  std::shared_ptr<const Jit> jit{};
  bool runs_own_code = false;   ///< whether kernels may run tile by tile, or on a GPU be printed anew
  bool addresses_rings = true;  ///< whether the jit is Weft's own, whose kernels can use rolling windows
  std::optional<Streaming> streaming{};
  bool checks_finite = false;

  /// For statements that run on another plan's arrays. Its fields keep their numbers, and only temporaries are added.
  const Plan* outer = nullptr;

  bool has_room = true;       ///< on a GPU, for second copies of arrays. The user may want to say what the card holds.
  Periodicity periodicity{};  ///< `make_plan` finds it
  int local_processes = 1;    ///< that share the machine's memory

  [[nodiscard]] bool runs_tiles() const { return runs_own_code && machine.target == Target::Cpu; }
};

Plan make_plan(const PlanRequest& given);

}  // namespace weft::detail
