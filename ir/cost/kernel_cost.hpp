#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "weft/ir/cost/cost_report.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

/// The tags that cover the values of fields and symbols, by their identities.
using Coverage = std::unordered_map<const void*, TagSet>;

struct KernelSize {
  Index counts{};                                            ///< of each loop
  std::unordered_map<const void*, std::int64_t> cells_of{};  ///< each field
};

struct KernelCost {
  CostReport report;
  Coverage inputs{};  ///< what the kernel's tags, and those of its results, cover of what it reads
};

/// The cost of a call of that size, or else of one cell. `results` says which tags cover what the kernel writes.
KernelCost kernel_cost(const KernelFunction& function, const std::string& kind, const std::optional<KernelSize>& size,
                       const Coverage& results);

}  // namespace weft::detail
