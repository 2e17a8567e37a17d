#include "weft/plan/reference/boundary_rules.hpp"

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/lower/literals.hpp"
#include "weft/ir/program/formulas.hpp"

namespace weft::detail {
namespace {

/// Twice the wall's distance from the outermost interior cell.
std::int64_t half_cells_to(Wall wall) { return wall == Wall::OnCell ? 0 : wall == Wall::Midway ? 1 : 2; }

std::optional<Wall> wall_of(const Boundary& rule) {
  return std::visit(
      [](const auto& kind) -> std::optional<Wall> {
        if constexpr (requires { kind.wall; }) return kind.wall;
        return std::nullopt;
      },
      rule);
}

/// Moves the coordinate across the face by `outwards` cells. In the ghosts of a periodic axis coordinates wrap, so
/// that corners do not depend on the order of the faces.
Expr positioned(const Expr& value, const FieldPlan& field, const Face& face, double outwards) {
  const double step = face.side == Side::Lower ? -outwards : outwards;
  const auto place = [&](const Expr& expr) {
    for (int axis = 0; expr.node().op == Op::coord && axis < field.rank(); ++axis) {
      if (kernel_axis(field.field, axis) != expr.node().as<CoordOf>().axis) continue;
      if (axis != face.axis)
        return field.wraps(axis) ? wrapped(expr, field.interior.lower[axis], field.interior.upper[axis]) : expr;
      return binary(Op::add, expr, outwards == 0.5 ? Expr(step) : Expr(static_cast<int>(step)));
    }
    return expr;
  };
  return rewrite(std::array{value}, place).front();
}

/// The values of the ghosts of one face and component.
struct GhostValues {
  const FieldPlan& field;
  const Boundary& rule;
  const GhostCell& ghost;

  [[nodiscard]] Expr mirror() const { return ghost.inside(mirrored_depth(rule, ghost.layer)); }
  [[nodiscard]] bool is_on(Wall wall) const { return 2 * ghost.layer == half_cells_to(wall); }

  [[nodiscard]] Expr on_wall(const Expr& value, Wall wall) const {
    // The cast below is not the user's, so it does not excuse a number that the field cannot hold.
    if (is_float(field.dtype) && value.node().op == Op::constant) literal_in(field.dtype, value.node().as<Scalar>());
    const Expr there = positioned(value, field, ghost.face, 0.5 * static_cast<double>(half_cells_to(wall)));
    return is_float(field.dtype) ? cast_to(loaded_type(field.dtype), there) : there;
  }

  std::optional<Expr> operator()(const Periodic& /*rule*/) const { return std::nullopt; }

  std::optional<Expr> operator()(const Dirichlet& dirichlet) const {
    Expr value = on_wall(dirichlet.value, dirichlet.wall);
    if (is_on(dirichlet.wall)) return value;
    if (ghost.layer == 0) return std::nullopt;
    return binary(Op::sub, binary(Op::add, value, value), mirror());
  }

  std::optional<Expr> operator()(const Neumann& neumann) const {
    if (ghost.layer == 0) return std::nullopt;
    const std::int64_t distance = 2 * ghost.layer - half_cells_to(neumann.wall);
    return binary(Op::add, mirror(), binary(Op::mul, distance, on_wall(neumann.derivative, neumann.wall)));
  }

  std::optional<Expr> operator()(const Reflect& reflect) const {
    if (ghost.layer == 0) return std::nullopt;
    if (is_on(reflect.wall)) return Expr(0);
    return reflect.negate ? make_expr(Op::neg, {mirror()}) : mirror();
  }

  std::optional<Expr> operator()(const CustomBoundary& custom) const {
    if (ghost.layer == 0) return std::nullopt;
    return positioned(custom.value(ghost), field, ghost.face, 0);
  }
};

}  // namespace

std::int64_t mirrored_depth(const Boundary& rule, std::int64_t layer) {
  const std::optional<Wall> wall = wall_of(rule);
  return wall ? layer - half_cells_to(*wall) : -1;
}

std::vector<Assignment> boundary_stores(const FieldPlan& field, const FillGhosts& fill, int face, std::int64_t first,
                                        std::int64_t last) {
  std::vector<Assignment> stores;
  for (const Index& component : components_of(fill.target)) {
    for (std::int64_t layer = first; layer <= last; ++layer) {
      const GhostCell ghost{field.field, component, {face / 2, face % 2 == 0 ? Side::Lower : Side::Upper}, layer};
      if (const std::optional<Expr> value = std::visit(GhostValues{field, fill.rule, ghost}, fill.rule)) {
        stores.push_back(store_into(ghost.inside(-layer), *value));
      }
    }
  }
  return stores;
}

}  // namespace weft::detail
