#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "weft/ir/cost/run_profile.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

struct TaskTime {
  std::int64_t runs = 0;
  double seconds = 0;
};

using TaskTimes = std::unordered_map<const Task*, TaskTime>;

/// The kind of all the tags that users gave to the plan's kernels; empty if there are none. Throws if there are
/// several.
std::string only_tag_kind(const Plan& plan);

/// The cost of a run in which the tasks of `plan.step` took these times.
RunProfile profile_of_run(const Plan& plan, const std::string& kind, const TaskTimes& times);

}  // namespace weft::detail
