#include "weft/dsl/lazy/graph/graph.hpp"

#include "weft/ir/core/message.hpp"

namespace weft::detail::graph {

void check_range(const Bounded& bounds, DType type, Scalar lowest, Scalar highest) {
  for (const Scalar value : {highest, lowest}) {
    const std::optional<Scalar> wide = value.fitted(i64);
    if (wide && wide->as<std::int64_t>() >= bounds.lowest && wide->as<std::int64_t>() <= bounds.highest) continue;
    if (bounds.use == Bounded::Use::exponent) {
      fail("'pow' cannot raise integers to the negative power ", value, "; cast the base to a float");
    }
    if (bounds.use == Bounded::Use::subscript) {
      fail("the index ", value, " is out of range for an axis of size ", bounds.highest + 1, "; expected ",
           bounds.lowest, " to ", bounds.highest);
    }
    fail("the number ", value, " does not fit ", quote(name_of(type)),
         ", the type of the tensor that it meets; cast that tensor to a wider type");
  }
}

}  // namespace weft::detail::graph
