#pragma once

#include <cstdint>
#include <memory>
#include <vector>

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
  bool is_part = false;  ///< the array is this process's part of `interior`
};

struct Machine {
  Target target = Target::Cpu;
  bool runs_tiles = false;       ///< whether its kernels can run part by part
  bool has_own_gpu_jit = false;  ///< whether Weft may print its kernels in other ways
  int threads = 1;
  int cores = 1;
  std::int64_t l2_bytes = 0;  ///< of one core
  std::int64_t l3_bytes = 0;
  bool distant_l3 = false;  ///< whether that is little quicker than memory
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
  Index least_ghost = Index::filled(limits::axes, 0);  ///< per axis of the grid
  PlanOptions options{};
  Machine machine{};
  std::shared_ptr<const Jit> jit{};
  std::optional<Streaming> streaming{};

  /// For statements that run on another plan's arrays. Its fields keep their numbers, and only temporaries are added.
  const Plan* outer = nullptr;
};

Plan make_plan(const PlanRequest& given);

}  // namespace weft::detail
