#pragma once

#include <iosfwd>
#include <vector>

#include "weft/ir/formula/field.hpp"
#include "weft/ir/program/program.hpp"

namespace weft {

/// What a device needs of each field to run a Program. Each list is in the order of first use, and holds no temporary.
struct OffloadPlan {
  std::vector<Field> in{};     ///< only read
  std::vector<Field> inout{};  ///< written, but read first or written only in part
  std::vector<Field> out{};    ///< its whole interior is written before any of it is read
};

OffloadPlan find_offload_variables(const Program& program);

std::ostream& operator<<(std::ostream& out, const OffloadPlan& plan);

}  // namespace weft
