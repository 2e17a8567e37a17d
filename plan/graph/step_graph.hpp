// The step graph. Its nodes are the tasks of `Plan::step`, and each edge is one version of a variable.
//
//   t() = u(1) - u()            u0      ->  t1
//   next() = u() + t(-1)        u0, t1  ->  next1
//   swap_buffers(u, next)       u2 is next1, and next2 is u0
//
// A store that leaves some cells alone also takes the version before it. A swap, the head of a loop and the end of a
// branch compute nothing: their versions name their sources. A temporary has no version until the step writes it.
#pragma once

#include <functional>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Gives the tasks their edges afresh.
void connect(Plan& plan);

/// Throws unless each task still finds the versions that it takes, its kernel touches no others, and tiles stay within
/// their arrays. `pass` is what has just changed the step.
void verify(const Plan& plan, std::string_view pass);

/// Whether nothing that the component held before the store can be read after it. Of a field that outlasts the step,
/// this is about the interior.
bool overwrites(const Plan& plan, const KernelTask& task, const FieldAccess& store);

/// Calls `visit` with the task and each task within it.
void for_each_node(const Task& task, const std::function<void(const Task&)>& visit);

}  // namespace weft::detail
