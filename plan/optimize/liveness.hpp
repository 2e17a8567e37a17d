#pragma once

#include <functional>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// For each field and component, whether what it holds may still be read. Of a field with ghosts of its own, this is
/// about the interior.
using Live = std::vector<std::vector<bool>>;

/// Whether nothing that the component held before the store can be read after it.
bool overwrites(const Plan& plan, const KernelTask& task, const FieldAccess& store);

/// Turns what is live after the task into what is live before it.
void step_back(const Plan& plan, const Task& task, Live& live);

/// Visits the step and each block within it, inner ones first, with what is live at its end. `visit` may change the
/// block, as long as that makes nothing else live.
void for_each_block_with_live(Plan& plan, const std::function<void(Block&, const Live&)>& visit);

}  // namespace weft::detail
