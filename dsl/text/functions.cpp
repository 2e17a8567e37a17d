#include "weft/dsl/text/functions.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "weft/dsl/assignments.hpp"
#include "weft/dsl/calculus/diff.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/histories.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/dsl/text/operation.hpp"
#include "weft/dsl/walls.hpp"
#include "weft/ir/core/storage_tags.hpp"

namespace weft::detail::text {
namespace {

using Functions = std::map<std::string, Function, std::less<>>;

Value braces_of(std::string type, std::vector<Value> items) {
  const std::size_t count = items.size();
  return Braces{std::move(type), std::move(items), std::vector<Span>(count)};
}

Value formulas_in_braces(std::span<const Expr> formulas, const Span& where) {
  std::vector<Value> items;
  for (const Expr& formula : formulas) items.emplace_back(formula, where);
  return braces_of("", std::move(items));
}

template <std::size_t Count>
std::array<Expr, Count> fixed_list(const Value& list) {
  const auto formulas = as<std::vector<Expr>>(list);
  if (formulas.size() != Count) list.refuse(concat("a list of ", Count, " formulas"));
  std::array<Expr, Count> result;
  std::ranges::copy(formulas, result.begin());
  return result;
}

template <class T>
std::vector<T> one_or_several(const Value& value) {
  const auto* braces = value.get<Braces>();
  return braces != nullptr && braces->type.empty() ? as<std::vector<T>>(value) : std::vector{as<T>(value)};
}

void add_math(Functions& table) {
  for (const OpInfo& about : all_ops()) {
    if (about.precedence > 0 || (about.kind == OpKind::special && about.op != Op::select)) continue;
    const char* parameters =
        about.op == Op::select ? "condition, if_true, if_false" : std::array{"a", "a, b", "a, b, c"}[about.arity - 1];
    table[std::string(about.spelling)] = {parameters,
                                          [op = about.op](const Call& c) { return operate(op, c.arguments, c.span); }};
  }
  using Unary = Expr (*)(const Expr&);
  using Binary = Expr (*)(const Expr&, const Expr&);
  const std::map<std::string, Unary> unary{{"fabs", fabs},   {"nearbyint", nearbyint}, {"isnan", isnan},
                                           {"isinf", isinf}, {"isfinite", isfinite},   {"signbit", signbit}};
  for (const auto& [name, function] : unary) {
    table[name] = {"a", [word = function](const Call& c) { return word(c.at<Expr>(0)); }};
  }
  for (const auto& [name, function] : std::map<std::string, Binary>{{"fmin", fmin}, {"fmax", fmax}, {"fdim", fdim}}) {
    table[name] = {"a, b", [word = function](const Call& c) { return word(c.at<Expr>(0), c.at<Expr>(1)); }};
  }
  table["Expr"] = {"number", [](const Call& c) { return c.at<Expr>(0); }};
  table["coord"] = {"axis", [](const Call& c) { return coord(c.at<int>(0)); }};
  table["cast"] = {"type, value", [](const Call& c) { return cast(c.at<DType>(0), c.at<Expr>(1)); }};
  table["shift"] = {"value, offsets", [](const Call& c) { return shift(c.at<Expr>(0), c.at<Index>(1)); }};
  table["clamp"] = {"value, lowest, highest",
                    [](const Call& c) { return clamp(c.at<Expr>(0), c.at<Expr>(1), c.at<Expr>(2)); }};
}

void add_reductions(Functions& table) {
  const std::array reductions{
      std::tuple{"sum", &sum_over, &set_sum}, std::tuple{"product", &product_over, &set_product},
      std::tuple{"min", &min_over, &set_min}, std::tuple{"max", &max_over, &set_max},
      std::tuple{"any", &any_over, &set_any}, std::tuple{"all", &all_over, &set_all}};
  for (const auto& [name, in_cell, over_cells] : reductions) {
    table[concat(name, "_over")] = {"index, begin, end, value", [word = in_cell](const Call& c) {
                                      return word(c.at<Symbol>(0), c.at<Expr>(1), c.at<Expr>(2), c.at<Expr>(3));
                                    }};
    table[concat("set_", name)] = {"target, value", [word = over_cells](const Call& c) {
                                     if (const auto* target = c.arguments[0].get<Access>()) {
                                       return word(*target, c.at<Expr>(1));
                                     }
                                     return word(c.at<Symbol>(0), c.at<Expr>(1));
                                   }};
  }
}

Value derivative_of(const Call& c) {
  if (const auto* element = c.arguments[1].get<Access>()) return diff(c.at<Expr>(0), *element);
  return diff(c.at<Expr>(0), c.at<Symbol>(1));
}

const Random& generator_of(const Call& c) {
  if (c.arguments[0].get<Random>() == nullptr) c.arguments[0].refuse("Random(rank, seed)");
  return *c.arguments[0].get<Random>();
}

void add_expanding(Functions& table) {
  const auto add = [&](const char* name, const char* parameters, Value (*body)(const Call&)) {
    table[name] = {parameters, body, true};
  };
  using Options = DifferenceOptions;
  add("diff", "value, variable", derivative_of);
  add("derivative", "value, axis, [options]",
      [](const Call& c) -> Value { return derivative(c.at<Expr>(0), c.at<int>(1), c.at_or<Options>(2)); });
  add("nth_derivative", "value, axis, n, [options]", [](const Call& c) -> Value {
    return nth_derivative(c.at<Expr>(0), c.at<int>(1), c.at<int>(2), c.at_or<Options>(3));
  });
  add("upwind_derivative", "value, axis, velocity, [options]", [](const Call& c) -> Value {
    return upwind_derivative(c.at<Expr>(0), c.at<int>(1), c.at<Expr>(2), c.at_or<Options>(3));
  });
  add("gradient", "value, rank, [options]", [](const Call& c) {
    return formulas_in_braces(gradient(c.at<Expr>(0), c.at<int>(1), c.at_or<Options>(2)), c.span);
  });
  add("divergence", "components, [options]",
      [](const Call& c) -> Value { return divergence(c.at<std::vector<Expr>>(0), c.at_or<Options>(1)); });
  add("laplacian", "value, rank, [options]",
      [](const Call& c) -> Value { return laplacian(c.at<Expr>(0), c.at<int>(1), c.at_or<Options>(2)); });
  add("partial", "value, axis, [options]",
      [](const Call& c) -> Value { return partial(c.at<Expr>(0), c.at<int>(1), c.at_or<AccuracyOptions>(2)); });
  add("interpolate", "value, [options]",
      [](const Call& c) -> Value { return interpolate(c.at<Expr>(0), c.at_or<AccuracyOptions>(1)); });
  add("position", "axis", [](const Call& c) -> Value { return position(c.at<int>(0)); });
  add("philox", "counter, key", [](const Call& c) {
    return formulas_in_braces(philox(fixed_list<4>(c.arguments[0]), fixed_list<2>(c.arguments[1])), c.span);
  });
  add("Random", "rank, seed, [step]",
      [](const Call& c) -> Value { return Random(c.at<int>(0), c.at<Expr>(1), c.at_or<Expr>(2)); });
  add(".bits", "[draw]", [](const Call& c) -> Value { return generator_of(c).bits(c.at_or(1, 0)); });
  add(".uniform", "[type], [draw]",
      [](const Call& c) -> Value { return generator_of(c).uniform(c.at_or(1, f64), c.at_or(2, 0)); });
  add(".normal", "[type], [draw]",
      [](const Call& c) -> Value { return generator_of(c).normal(c.at_or(1, f64), c.at_or(2, 0)); });
}

Value with_tag(const Call& c) {
  const Value& object = c.arguments[0];
  const Tag tag = c.at<Tag>(1);
  if (const auto* assignment = object.get<Assignment>()) return assignment->tagged(tag);
  if (object.get<Statement>() != nullptr || object.get<Program>() != nullptr) return c.at<Statement>(0).tagged(tag);
  return c.at<Expr>(0).tagged(tag);
}

Value element_at(const Call& c) {
  std::vector<Expr> coordinates;
  for (const Value& coordinate : std::span(c.arguments).subspan(1)) coordinates.push_back(as<Expr>(coordinate));
  return c.at<Field>(0).at(std::move(coordinates));
}

void add_assignments(Functions& table) {
  const auto members = one_or_several<Assignment>;
  table[".tagged"] = {"tag", with_tag};
  table[".at"] = {"...", element_at};
  table["let"] = {"symbol, value", [](const Call& c) { return let(c.at<Symbol>(0), c.at<Expr>(1)); }};
  table["in_order"] = {"members", [=](const Call& c) { return in_order(members(c.arguments[0])); }};
  table["simultaneous"] = {"members", [=](const Call& c) { return simultaneous(members(c.arguments[0])); }};
  table["when"] = {"condition, members", [=](const Call& c) { return when(c.at<Expr>(0), members(c.arguments[1])); }};
  table["add_into"] = {"target, value", [](const Call& c) { return add_into(c.at<Access>(0), c.at<Expr>(1)); }};
  table["Slice::at"] = {
      "index", [](const Call& c) { return braces_of("Slice", {c.arguments[0], Braces{}, Scalar(1), Scalar(true)}); }};
}

std::vector<Face> faces_in(const Call& c, std::size_t position) {
  return c.arguments.size() > position ? one_or_several<Face>(c.arguments[position]) : std::vector<Face>{};
}

void add_statements(Functions& table) {
  const auto add = [&](const char* name, const char* parameters, Statement (*body)(const Call&)) {
    table[name] = {parameters, body};
  };
  using Cells = std::vector<Index>;
  add("stage", "assignments, [options]",
      [](const Call& c) { return stage(one_or_several<Assignment>(c.arguments[0]), c.at_or<StageOptions>(1)); });
  add("swap_buffers", "a, b", [](const Call& c) { return swap_buffers(c.at<Field>(0), c.at<Field>(1)); });
  add("rotate_buffers", "fields", [](const Call& c) { return rotate_buffers(c.at<std::vector<Field>>(0)); });
  add("set_scalar", "symbol, value", [](const Call& c) { return set_scalar(c.at<Symbol>(0), c.at<Expr>(1)); });
  add("set_argmin", "cell, value",
      [](const Call& c) { return set_argmin(one_or_several<Symbol>(c.arguments[0]), c.at<Expr>(1)); });
  add("set_argmax", "cell, value",
      [](const Call& c) { return set_argmax(one_or_several<Symbol>(c.arguments[0]), c.at<Expr>(1)); });
  add("if_then", "condition, then, [otherwise]",
      [](const Call& c) { return if_then(c.at<Expr>(0), c.at<Program>(1), c.at_or<Program>(2)); });
  add("repeat", "count, body", [](const Call& c) { return repeat(c.at<std::int64_t>(0), c.at<Program>(1)); });
  add("repeat_until", "condition, cap, body",
      [](const Call& c) { return repeat_until(c.at<Expr>(0), c.at<std::int64_t>(1), c.at<Program>(2)); });
  add("point_source", "target, cells, amount",
      [](const Call& c) { return point_source(c.at<Access>(0), c.at<Cells>(1), c.at<Expr>(2)); });
  add("receivers", "traces, cells, value",
      [](const Call& c) { return receivers(c.at<Field>(0), c.at<Cells>(1), c.at<Expr>(2)); });
  add("fill_ghosts", "target, rule, [faces]",
      [](const Call& c) { return fill_ghosts(c.at<FieldPart>(0), c.at<Boundary>(1), faces_in(c, 2)); });
  add("slip_wall", "vector, [faces]",
      [](const Call& c) { return slip_wall(one_or_several<FieldPart>(c.arguments[0]), faces_in(c, 1)); });
  add("no_slip_wall", "vector, [faces], [velocity]", [](const Call& c) {
    return no_slip_wall(one_or_several<FieldPart>(c.arguments[0]), faces_in(c, 1), c.at_or<std::vector<Expr>>(2));
  });
  add("sample", "traces, points, value",
      [](const Call& c) { return sample(c.at<Field>(0), c.at<Points>(1), c.at<Expr>(2)); });
  add("inject", "target, points, amount",
      [](const Call& c) { return inject(c.at<Access>(0), c.at<Points>(1), c.at<Expr>(2)); });
  add("record", "history, value", [](const Call& c) { return record(c.at<FieldPart>(0), c.at<Expr>(1)); });
  add("snapshots", "frames, value, [options]",
      [](const Call& c) { return snapshots(c.at<FieldPart>(0), c.at<Expr>(1), c.at_or<SnapshotOptions>(2)); });
  table["time_step"] = {"", [](const Call&) { return time_step(); }};
  table["point_number"] = {"", [](const Call&) { return point_number(); }};
  table["Program"] = {"statements, [config]", [](const Call& c) {
                        return Program(c.at<std::vector<Statement>>(0), c.at_or<ProgramConfig>(1));
                      }};
  for (const auto& [name, side] : {std::pair{"lower_face", "Lower"}, {"upper_face", "Upper"}, {"both_faces", "Both"}}) {
    table[name] = {"axis", [word = side](const Call& c) { return braces_of("Face", {c.arguments[0], Word{word}}); }};
  }
}

}  // namespace

const Functions& functions() {
  static const Functions all = [] {
    Functions table;
    for (const auto add : {add_math, add_reductions, add_expanding, add_assignments, add_statements}) add(table);
    return table;
  }();
  return all;
}

Value invoke(const std::string& name, const Function& function, const Call& call) {
  const std::string& parameters = function.parameters;
  const std::int64_t given = std::ssize(call.arguments) - (name.starts_with('.') ? 1 : 0);
  const std::int64_t most = parameters.empty() ? 0 : std::ranges::count(parameters, ',') + 1;
  if (parameters != "..." && (given > most || given < most - std::ranges::count(parameters, '['))) {
    fail_at(call.span, "expected ", name, '(', parameters, "), but found ", given,
            given == 1 ? " argument" : " arguments");
  }
  return located(call.span, [&] { return function.body(call); }).at(call.span);
}

const std::map<std::string, Value, std::less<>>& constants() {
  static const auto all = [] {
    std::map<std::string, Value, std::less<>> table{{"true", Scalar(true)},
                                                    {"false", Scalar(false)},
                                                    {"inf", Scalar(std::numeric_limits<double>::infinity())},
                                                    {"nan", Scalar(std::numeric_limits<double>::quiet_NaN())},
                                                    {"pi", Scalar(std::numbers::pi)},
                                                    {"boolean", boolean}};
    for (int type = 0; type <= static_cast<int>(f64); ++type) {
      table.emplace(name_of(static_cast<DType>(type)), static_cast<DType>(type));
    }
    for (const Tag& tag : {tags::stored, tags::inlined})
      table.emplace("tags::" + tag.value, Braces{.items = {tag.kind, tag.value}, .designators = {{}, {}}, .size = 3});
    return table;
  }();
  return all;
}

}  // namespace weft::detail::text
