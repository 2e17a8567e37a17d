#include "weft/ir/formula/combine.hpp"

#include <array>
#include <limits>

namespace weft::detail {
namespace {

struct CombineInfo {
  std::string_view name;
  Op op;
  double identity;  ///< an infinity saturates to the end of an integer type's range
};

const CombineInfo& combine_info(Combine combine) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  static constexpr std::array<CombineInfo, 7> table{{{"sum", Op::add, 0},
                                                     {"product", Op::mul, 1},
                                                     {"min", Op::min, infinity},
                                                     {"max", Op::max, -infinity},
                                                     {"any", Op::logical_or, 0},
                                                     {"all", Op::logical_and, 1},
                                                     {"sum", Op::add, 0}}};
  return table[static_cast<std::size_t>(combine)];
}

}  // namespace

std::string_view name_of(Combine combine) { return combine_info(combine).name; }
Op op_of(Combine combine) { return combine_info(combine).op; }
Scalar identity_of(Combine combine, DType type) { return Scalar(combine_info(combine).identity).cast(type); }

}  // namespace weft::detail
