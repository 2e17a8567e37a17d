#include <algorithm>
#include <utility>

#include "tests/support/random/random_program.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::test {
namespace {

using detail::concat;

constexpr std::int64_t most_chain_steps = 18;

class ChainWriter {
 public:
  ChainWriter(Chooser choose, RandomProgram& result)
      : result_(result),
        rank_(choose.among({2, 2, 3})),
        type_(choose.among({f64, f32})),
        u_("u", rank_),
        v_("v", rank_) {
    for (int axis = 0; axis < rank_; ++axis) {
      is_periodic_.push_back(choose.one_in(4));
      result.shape.push_back(9 + choose.below(rank_ == 3 ? 6 : 30));
    }
  }

  Program program(Chooser choose) {
    Statements step;
    for (int count = 1 + choose.below(2); count > 0; --count) add_update(choose.part(), step);
    if (choose.one_in(5)) {
      note("all that twice");
      step = {repeat(2, step)};
    }
    if (choose.one_in(4)) add_advection(choose.part(), step);
    if (choose.one_in(3)) add_transfers(choose.part(), step);
    if (choose.one_in(3)) add_log(choose.part(), step);
    return {step, {.default_dtype = type_}};
  }

 private:
  using Statements = std::vector<Statement>;

  /// A temporary with a boundary is whole, and can be read at any offset. The others grow by what is read of them.
  struct Value {
    Field field;
    int components = 1;
  };

  void note(const auto&... parts) { result_.text += concat(parts..., '\n'); }

  static Access element(const Value& value, const Index& offsets, int component) {
    return value.components > 1 ? value.field(offsets)[component] : value.field(offsets);
  }
  [[nodiscard]] Access centre(const Value& value, int component = 0) const {
    return element(value, Index::filled(rank_, 0), component);
  }

  void fill(Chooser choose, const Field& field, Statements& statements) {
    const auto rule = choose.among<Boundary>({Reflect{}, Neumann{0.5}, Dirichlet{0.25}, Reflect{true, Wall::OnCell}});
    note("fill_ghosts of ", field.name(), " by rule ", rule.index());
    for (int axis = 0; axis < rank_; ++axis)
      statements.push_back(fill_ghosts(field, is_periodic_[axis] ? Periodic{} : rule, both_faces(axis)));
  }

  /// Of the latest value, and perhaps of older ones.
  Expr formula(Chooser choose, const std::vector<Value>& values) const {
    auto sum = choose.among<Expr>({0.125, cast(type_, coord(choose.below(rank_))) / 32});
    const int terms = 1 + choose.below(3);
    for (int term = 0; term < terms; ++term) {
      const Value& value = term == 0 ? values.back() : choose.among(values);
      Index offsets = Index::filled(rank_, 0);
      for (int moves = choose.below(3); moves > 0; --moves) offsets[choose.below(rank_)] = choose.around_zero(1);
      sum = sum + element(value, offsets, choose.below(value.components));
    }
    return sum / (terms + 1);
  }

  void add_stage(const std::vector<Assignment>& stores, const StageOptions& options, Statements& statements) {
    note(create_kernel(stores, {.default_dtype = type_}).body());
    statements.push_back(stage(stores, options));
  }

  void write(Chooser choose, const Value& to, const std::vector<Value>& from, Statements& statements) {
    std::vector<Assignment> stores;
    for (int component = 0; component < to.components; ++component) {
      stores.push_back(centre(to, component) = formula(choose.part(), from));
      if (component + 1 == to.components || choose.one_in(3)) add_stage(std::exchange(stores, {}), {}, statements);
    }
  }

  void change_in_part(Chooser choose, const Value& value, Statements& statements) {
    Box box;
    for (const std::int64_t extent : result_.shape) {
      box.lower.push_back(choose.below(static_cast<int>(extent)));
      box.upper.push_back(box.lower[box.upper.size()] + 1 +
                          choose.below(static_cast<int>(extent - box.lower[box.upper.size()])));
    }
    note("in the box ", box, ", or at its corner:");
    if (choose.one_in(2)) {
      add_stage({centre(value) += 0.25}, {.box = box}, statements);
    } else {
      statements.push_back(point_source(centre(value), {box.lower}, cast(type_, time_step() % 3)));
    }
  }

  Expr condition(Chooser choose) {
    const int period = 2 + choose.below(2);
    note("if the step is a multiple of ", period, ':');
    return time_step() % period == 0;
  }

  void add_temporary(Chooser choose, std::vector<Value>& values, Statements& statements) {
    const bool has_boundary = choose.one_in(2);
    std::vector<Value>& spare = spare_[has_boundary ? 1 : 0];
    if (spare.empty() || choose.one_in(2)) {
      const int components = choose.among({1, 1, 2});
      const FieldOptions options{.components = components > 1 ? Index{components} : Index{}, .tags = {tags::stored}};
      spare.push_back({Field::temporary(concat("t", names_++), rank_, options), components});
    }
    const Value value = spare.back();
    spare.pop_back();
    if (choose.one_in(6)) {
      const Expr holds = condition(choose.part());
      std::array<Statements, 2> sides;
      for (Statements& side : sides) write(choose.part(), value, values, side);
      statements.push_back(if_then(holds, sides[0], sides[1]));
    } else {
      write(choose.part(), value, values, statements);
    }
    if (choose.one_in(5)) change_in_part(choose.part(), value, statements);
    if (has_boundary) fill(choose.part(), value.field, statements);
    values.push_back(value);
    in_use_[has_boundary ? 1 : 0].push_back(value);
  }

  /// From the values so far to a new `u`, in place or through `v`.
  void finish(Chooser choose, std::vector<Value> values, bool in_place, Statements& statements) {
    for (int count = choose.below(3); count > 0; --count) add_temporary(choose.part(), values, statements);
    if (in_place) values.erase(values.begin());
    const Value to{in_place ? u_ : v_};
    add_stage({centre(to) = (centre({u_}) + formula(choose.part(), values)) / 2}, {}, statements);
  }

  void add_update(Chooser choose, Statements& step) {
    fill(choose.part(), u_, step);
    std::vector<Value> values{{u_}};
    for (int count = 1 + choose.below(2); count > 0; --count) add_temporary(choose.part(), values, step);
    const bool in_place = choose.one_in(2);
    if (choose.one_in(3)) {
      const Expr holds = condition(choose.part());
      std::array<Statements, 2> sides;
      for (Statements& side : sides) finish(choose.part(), values, in_place, side);
      step.push_back(if_then(holds, sides[0], choose.one_in(4) ? Statements{} : sides[1]));
    } else {
      finish(choose.part(), values, in_place, step);
    }
    if (!in_place) step.push_back(swap_buffers(u_, v_));
    for (const int kind : {0, 1}) std::ranges::move(std::exchange(in_use_[kind], {}), std::back_inserter(spare_[kind]));
  }

  /// Reads at offsets that follow the data.
  void add_advection(Chooser choose, Statements& step) {
    fill(choose.part(), u_, step);
    std::vector<Value> values{{u_}};
    if (choose.one_in(2)) add_temporary(choose.part(), values, step);
    std::vector<Expr> offsets;
    offsets.reserve(rank_);
    for (int axis = 0; axis < rank_; ++axis)
      offsets.push_back(floor_mod(cast(i64, 64 * centre({u_})) + coord(choose.below(rank_)), 3) - 1);
    const Access upstream = values.back().field(offsets);
    add_stage({centre({v_}) = values.back().components > 1 ? upstream[0] : upstream}, {.reach = 1}, step);
    step.push_back(swap_buffers(u_, v_));
  }

  /// Restricts a residual to a coarser grid, and corrects `u` from there.
  void add_transfers(Chooser choose, Statements& step) {
    Index ratio, shape;
    for (const std::int64_t extent : result_.shape) {
      ratio.push_back(choose.among({2, 2, 3, 1}));
      shape.push_back(extent / ratio[shape.size()]);
    }
    const auto child_in = [&](const Field& fine, Chooser which) {
      std::vector<Expr> cell;
      cell.reserve(rank_);
      for (int axis = 0; axis < rank_; ++axis)
        cell.push_back(ratio[axis] * coord(axis) + which.below(static_cast<int>(ratio[axis])));
      return fine.at(cell);
    };
    const Field coarse("coarse", rank_, {.shape = shape});
    const Field residual = Field::temporary("residual", rank_, {.shape = result_.shape, .tags = {tags::stored}});
    fill(choose.part(), u_, step);
    write(choose.part(), {residual}, {{u_}}, step);
    const StageOptions on_coarse{.box = Box{Index::filled(rank_, 0), shape}};
    add_stage({coarse() = (child_in(residual, choose.part()) + child_in(residual, choose.part())) / 2}, on_coarse,
              step);
    if (choose.one_in(2)) add_stage({coarse() = coarse() / 2}, {}, step);
    add_stage({child_in(u_, choose.part()) -= coarse() / 4}, on_coarse, step);
    if (choose.one_in(2)) add_update(choose.part(), step);
  }

  void add_log(Chooser choose, Statements& step) {
    const Symbol peak("peak"), total("total");
    const Field history("history", 1, {.shape = {most_chain_steps}});
    note("log the peak");
    const Statements log{set_max(peak, centre({u_})), set_scalar(total, total / 2 + peak),
                         stage({history.at(time_step()) = total}, {.iteration_slice = {Slice::at(0)}})};
    step.push_back(choose.one_in(3) ? if_then(condition(choose.part()), log) : Statement(Program(log)));
  }

  RandomProgram& result_;
  int rank_;
  DType type_;
  Field u_;
  Field v_;
  std::vector<bool> is_periodic_;
  std::array<std::vector<Value>, 2> spare_;  // without and with boundaries
  std::array<std::vector<Value>, 2> in_use_;
  int names_ = 0;
};

}  // namespace

RandomProgram random_chain(Chooser choose) {
  RandomProgram result;
  ChainWriter writer(choose.part(), result);
  result.program = writer.program(choose.part());
  for (int count = 1 + choose.below(3); count > 0; --count)
    result.runs.push_back(1 + choose.below(most_chain_steps / 3));
  return result;
}

}  // namespace weft::test
