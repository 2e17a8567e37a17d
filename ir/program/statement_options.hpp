#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/ir/core/box.hpp"
#include "weft/ir/kernel/config.hpp"

namespace weft {

/// Where and how a stage runs. Members that CreateKernelConfig has too mean the same.
struct StageOptions {
  std::string name{};        ///< for plans, profiles and messages
  std::optional<Box> box{};  ///< in place of the interior of the fields that it writes
  std::vector<Slice> iteration_slice{};
  std::optional<Field> index_field{};
  std::optional<Sweep> sweep{};
  std::optional<std::int64_t> reach{};  ///< the largest offset, for offsets that come from symbols or fields
  bool assume_independent = false;
};

/// The fields that a call to the user's own function uses.
struct CallEffects {
  std::vector<Field> reads{};
  std::vector<Field> writes{};  ///< what the function leaves alone is kept
};

}  // namespace weft
