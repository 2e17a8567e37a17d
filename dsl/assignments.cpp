#include "weft/dsl/assignments.hpp"

#include "weft/ir/formula/assignment_node.hpp"

namespace weft {

using detail::Combine;
using detail::Group;
using detail::Ordering;

Assignment let(const Symbol& name, const Expr& value) { return Assignment({detail::Let{name, value}}); }

Assignment in_order(std::vector<Assignment> members) {
  return Assignment({Group{Ordering::in_order, std::move(members)}});
}

Assignment simultaneous(std::vector<Assignment> members) {
  return Assignment({Group{Ordering::simultaneous, std::move(members)}});
}

Assignment when(const Expr& condition, std::vector<Assignment> members) {
  return Assignment({Group{Ordering::inherited, std::move(members), condition}});
}

Assignment when(const Expr& condition, const Assignment& member) { return when(condition, std::vector{member}); }

Assignment add_into(const Access& target, const Expr& value) { return Assignment({detail::AddInto{target, value}}); }

namespace {

Assignment reduce_into(Combine combine, const ReductionTarget& target, const Expr& value) {
  if (const auto* symbol = std::get_if<Symbol>(&target)) {
    return Assignment({detail::ReduceToSymbol{combine, *symbol, value}});
  }
  return Assignment({detail::ReduceToField{combine, std::get<Access>(target), value}});
}

}  // namespace

Assignment set_sum(const ReductionTarget& target, const Expr& value) {
  return reduce_into(Combine::sum, target, value);
}
Assignment set_product(const ReductionTarget& target, const Expr& value) {
  return reduce_into(Combine::product, target, value);
}
Assignment set_min(const ReductionTarget& target, const Expr& value) {
  return reduce_into(Combine::min, target, value);
}
Assignment set_max(const ReductionTarget& target, const Expr& value) {
  return reduce_into(Combine::max, target, value);
}
Assignment set_any(const ReductionTarget& target, const Expr& value) {
  return reduce_into(Combine::any, target, value);
}
Assignment set_all(const ReductionTarget& target, const Expr& value) {
  return reduce_into(Combine::all, target, value);
}

}  // namespace weft
