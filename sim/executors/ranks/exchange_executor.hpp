#pragma once

#include <span>

#include "weft/sim/executors/executor.hpp"

namespace weft::detail {

std::unique_ptr<Executor> make_exchange_executor(const RankTask& task, Workspace& workspace);

/// Whether the first sends what the second receives. No kernel runs in between, so MPI may use the arrays themselves.
bool are_whole_exchange(const Task& first, const Task& second);

/// Runs both of those, given the first.
std::unique_ptr<Executor> make_whole_exchange_executor(const RankTask& send, Workspace& workspace);

/// Joins a kernel's totals with those of its partners, in their order, so that all get the same bits.
std::vector<Total> joined_totals(const Plan& plan, const KernelTask& task, std::span<const int> partners,
                                 std::span<const Total> own);

}  // namespace weft::detail
