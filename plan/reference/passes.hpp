// From a Program to the tasks that do exactly what it says, one statement at a time.
#pragma once

#include "weft/plan/make_plan.hpp"

namespace weft::detail {

/// Gives a plan with its fields and its `reference`.
Plan lower_program(const PlanRequest& request);

/// Gives the temporaries on periodic axes their periodic faces, and finds those that must be copied around.
void find_periodic_temporaries(Plan& plan);

/// The cells of a temporary that must be computed for these to be read.
Box cells_to_compute(const FieldPlan& field, Box cells);

/// Adds those copies before their readers, whose boxes must be settled.
void copy_temporaries_around(Plan& plan);

/// Gives each task that writes only temporaries the box that its readers need, and drops it if that is empty.
void size_temporaries(Plan& plan);

/// Gives fields that trade arrays each other's boundaries.
void share_boundaries(Plan& plan);

/// Throws if a period cannot be the one that is meant.
void check_periods(const Plan& plan);

/// Sets the ghosts of the fields from what the reference touches. Returns whether anything changed.
bool infer_ghosts(Plan& plan, const PlanRequest& request);

/// Throws if a temporary is read where this step has not written it.
void check_temporaries(const Plan& plan);

void list_symbols(Plan& plan);

}  // namespace weft::detail
