#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// What one cell spends on the node, in additions of f64.
double additions_for(const Node& node);

/// The loads and the arithmetic of all the task's cells, in additions of f64.
double arithmetic_cost(const KernelTask& task);

/// The arithmetic plus the bytes moved for one cell, on average over the plan's stages; 0 if it has none.
double mean_cell_work(const Plan& plan);

/// The time of two things that overlap, as arithmetic and memory traffic do.
double overlapped(double a, double b);

}  // namespace weft::detail
