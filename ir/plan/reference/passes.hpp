// From a Program to the tasks that do exactly what it says, one statement at a time.
#pragma once

#include "weft/ir/plan/make_plan.hpp"

namespace weft::detail {

/// Gives a plan with its fields and its `reference`.
Plan lower_program(const PlanRequest& request);

/// Gives each elastic task the box that its readers need, and drops it if that is empty.
void size_temporaries(Plan& plan);

/// Sets the ghosts of the fields from what the reference touches. Returns whether anything changed.
bool infer_ghosts(Plan& plan, const PlanRequest& request);

/// Throws if a temporary is read where this step has not written it.
void check_temporaries(const Plan& plan);

void list_symbols(Plan& plan);

}  // namespace weft::detail
