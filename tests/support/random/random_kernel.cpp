#include "tests/support/random/random_kernel.hpp"

#include <cmath>
#include <random>
#include <set>

#include "tests/support/elements.hpp"
#include "tests/support/random/formulas.hpp"
#include "weft/dsl/assignments.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"

namespace weft::test {
namespace {

using detail::loaded_type;

enum class Domain : std::uint8_t { interior, inferred, ghost_layers, slice, box, red_black, list };
enum class Grouping : std::uint8_t { none, simultaneous, in_order };

/// Mostly modest numbers, with a few extremes and arbitrary bit patterns.
std::vector<Scalar> random_values(Chooser& choose, DType type) {
  const int wildness = choose.below(3);
  std::mt19937_64 random(choose.below(1000));
  std::vector<Scalar> values(211);
  for (Scalar& value : values) {
    const std::array extremes{0.0, -0.0, HUGE_VAL, -HUGE_VAL, 0.0 + NAN, 1e-42, 1e-310, 2.5};
    const auto kind = static_cast<int>(random() % 16);
    const auto modest = static_cast<std::int64_t>(random() % 2001) - 1000;
    value = is_float(type) ? Scalar(static_cast<double>(modest) / 97) : Scalar(modest / 100);
    if (kind < wildness) value = extremes[random() % extremes.size()];
    if (kind >= 16 - 2 * wildness) value = type == boolean ? Scalar(false) : Scalar::from_bits(type, random());
    value = type == boolean && modest % 2 == 0 ? false : value.cast(type);
  }
  return values;
}

class KernelMaker {
 public:
  KernelMaker(Chooser choose, Target target) {
    kernel_.config.target = target;
    choose_grid(choose.part());
    add_inputs(choose.part());
    choose_domain(choose.part());
    add_statements(choose.part());
    if (choose.one_in(5)) kernel_.config.index_dtype = i32;
    if (choose.one_in(8)) kernel_.config.math = Math::Strict;
    if (choose.one_in(4)) kernel_.config.checked = false;
  }

  [[nodiscard]] const RandomKernel& kernel() const { return kernel_; }

 private:
  [[nodiscard]] int rank() const { return words_.rank; }
  [[nodiscard]] bool declares_ghosts() const { return domain_ != Domain::inferred && domain_ != Domain::ghost_layers; }

  void choose_grid(Chooser choose) {
    using enum Domain;
    words_.rank = choose.among({1, 2, 2, 3, 3, 2, 3, 4});
    domain_ = choose.among({interior, interior, interior, inferred, ghost_layers, slice, slice, box, red_black, list});
    const bool large = choose.one_in(12);
    for (int axis = 0; axis < rank(); ++axis) {
      const int longest = axis == 0 ? (large || rank() == 1 ? 200 : 40) : (large && axis == 1 ? 30 : 13 - 2 * rank());
      shape_.push_back(choose.one_in(60) ? 0 : 1 + choose.below(longest));
      words_.reach.push_back(domain_ == red_black ? 1 : choose.below(rank() == 4 ? 2 : 3));
      origin_.push_back(domain_ != red_black && choose.one_in(5) ? choose.around_zero(20) : 0);
    }
    if (domain_ != red_black && domain_ != list && choose.one_in(5)) {
      kernel_.config.sweep = Sweep{.axis = choose.below(rank()), .backward = choose.one_in(2)};
    }
    unusual_layouts_ = choose.one_in(3);
    aligned_ = choose.one_in(2);
    main_type_ = random_type(choose);
  }

  DType some_type(Chooser& choose) const { return choose.one_in(2) ? random_type(choose) : main_type_; }

  RandomOperand& add_operand(Chooser choose, const Field& field, const Index& shape) {
    const FieldOptions& options = field.options();
    Placement placement{.dtype = *options.dtype, .components = options.components, .at_start = choose.one_in(3)};
    Index spread;
    for (int dimension = 0; dimension < shape.size() + options.components.size(); ++dimension) {
      placement.order.push_back(dimension);
      spread.push_back(unusual_layouts_ ? choose.among({1, 1, 1, 1, 1, 2, -1, -3}) : 1);
      if (unusual_layouts_ && choose.one_in(3)) std::swap(placement.order[dimension], placement.order[0]);
    }
    placement.spread = spread;
    placement.aligned = aligned_ && !unusual_layouts_;
    return kernel_.operands.emplace_back(RandomOperand{field, shape, placement, random_values(choose, *options.dtype)});
  }

  /// A field on the grid, or on some of its axes.
  Field add_field(Chooser choose, const std::string& name, const FieldOptions& options) {
    const Field field(name, options.axes.empty() ? rank() : options.axes.size(), options);
    Index shape, ghost, origin;
    for (int dimension = 0; dimension < field.rank(); ++dimension) {
      const int axis = options.axes.empty() ? dimension : static_cast<int>(options.axes[dimension]);
      shape.push_back(shape_[axis]);
      origin.push_back(origin_[axis]);
      ghost.push_back(declares_ghosts() ? words_.reach[axis] + (choose.one_in(4) ? 1 : 0) : 0);
    }
    Placement& placement = add_operand(choose.part(), field, shape).placement;
    placement.ghost = ghost;
    placement.origin = origin;
    return field;
  }

  FieldOptions some_options(Chooser choose) const {
    const DType type = some_type(choose);
    return {.dtype = type, .components = choose.one_in(3) ? Index{1 + choose.below(3)} : Index{}};
  }

  /// An element of an array that is transposed, mirrored or finer than the grid. No two cells share one.
  Access mapped_element(Chooser choose, const std::string& name, DType type) {
    std::vector<Expr> indices;
    Index shape, origin;
    const int first_axis = choose.below(rank());
    for (int dimension = 0; dimension < rank(); ++dimension) {
      const int axis = (first_axis + dimension) % rank();
      const int scale = dimension == 0 ? choose.among({2, 1, -1, 3, 4, -2, 5}) : choose.among({1, 1, -1});
      const int offset = choose.below(2);
      const std::int64_t last = std::max<std::int64_t>(shape_[axis] - 1, 0);
      indices.push_back(scale * coord(axis) + offset);
      origin.push_back(scale * (origin_[axis] + (scale < 0 ? last : 0)) + offset);
      shape.push_back(std::abs(scale) * last + 1);
    }
    const Field field(name, rank(), {.dtype = type});
    add_operand(choose.part(), field, shape).placement.origin = origin;
    return field.at(indices);
  }

  Symbol add_symbol(DType type, Scalar value) {
    return kernel_.symbols.emplace_back(Symbol("s" + std::to_string(kernel_.symbols.size()), type), value).first;
  }

  void add_inputs(Chooser choose) {
    for (int i = choose.below(3); i >= 0; --i) {
      Chooser part = choose.part();
      FieldOptions options = some_options(part.part());
      if (!words_.fields.empty() && rank() > 1 && part.one_in(4)) options.axes = {part.below(rank())};
      words_.fields.push_back(add_field(part.part(), "in" + std::to_string(i), options));
    }
    FieldOptions options = some_options(choose.part());
    for (int axis = choose.below(2); axis >= 0; --axis) options.shape.push_back(1 + choose.below(9));
    words_.tables.emplace_back("table", options.shape.size(), options);
    add_operand(choose.part(), words_.tables[0], options.shape);
    for (int i = 0; i < 2; ++i) {
      const DType type = loaded_type(some_type(choose));
      words_.uniforms.push_back({add_symbol(type, random_values(choose, type)[0]), type});
    }
    if (declares_ghosts()) words_.unit_offsets.emplace_back(add_symbol(i32, choose.around_zero(1)));
    if (choose.one_in(4)) {
      const DType type = some_type(choose);
      words_.unshifted.push_back({mapped_element(choose.part(), "mapped", type), loaded_type(type)});
    }
  }

  Slice some_slice(Chooser choose, int axis) {
    const auto bound = [&]() -> Expr {
      const int place = choose.around_zero(shape_[axis] / 2 + 1);
      const int kind = choose.below(4);
      if (kind == 2) return add_symbol(i64, place);
      const bool depends = kind == 3 && axis + 1 < rank();
      return depends ? coord(axis + 1 + choose.below(rank() - axis - 1)) + place : place;
    };
    if (shape_[axis] > 0 && choose.one_in(8)) return Slice::at(choose.around_zero((shape_[axis] - 1) / 2));
    Slice slice{.step = choose.among({1, 1, 2, 3})};
    if (choose.one_in(3)) slice.start = bound();
    if (choose.one_in(4)) slice.stop = bound();
    return slice;
  }

  void add_list(Chooser choose) {
    std::set<Index> seen;
    std::vector<Index> cells;
    std::mt19937_64 random(choose.below(1000));
    for (int tries = shape_.product() == 0 ? 0 : choose.below(100); tries > 0; --tries) {
      Index cell = origin_;
      for (int axis = 0; axis < rank(); ++axis) cell[axis] += static_cast<std::int64_t>(random() % shape_[axis]);
      if (seen.insert(cell).second) cells.push_back(cell);
    }
    const Field list = Field::index_list("cells", rank(), choose.among({i64, i32, i16}));
    std::vector<Scalar>& values = add_operand(choose.part(), list, {cells.size()}).values;
    values.clear();
    for (int axis = 0; axis < rank(); ++axis) {
      for (const Index& cell : cells) values.emplace_back(cell[axis]);
    }
    const DType type = some_type(choose);
    const Field beside = Field::per_index("beside", list, {.dtype = type});
    add_operand(choose.part(), beside, {cells.size()});
    words_.unshifted.push_back({beside(), loaded_type(type)});
    kernel_.config.index_field = list;
  }

  void choose_domain(Chooser choose) {
    std::vector<GhostLayers::Sides> layers;
    Box box{origin_, origin_};
    Expr colour = add_symbol(i64, choose.below(2));
    for (int axis = 0; axis < rank(); ++axis) {
      Chooser part = choose.part();
      layers.emplace_back(words_.reach[axis], words_.reach[axis]);
      layers.back().lower += part.below(2);
      layers.back().upper += part.below(2);
      box.lower[axis] += part.below(static_cast<int>(shape_[axis] / 2 + 1));
      box.upper[axis] += shape_[axis] - part.below(static_cast<int>(shape_[axis] / 2 + 1));
      if (axis > 0) colour += coord(axis);
      if (domain_ == Domain::slice) kernel_.config.iteration_slice.push_back(some_slice(part.part(), axis));
    }
    if (domain_ == Domain::ghost_layers) kernel_.config.ghost_layers = layers;
    if (domain_ == Domain::red_black) kernel_.config.iteration_slice = {{.start = colour % 2, .step = 2}};
    if (domain_ == Domain::list) add_list(choose.part());
    const bool sliced = domain_ == Domain::slice || domain_ == Domain::red_black;
    if (domain_ == Domain::box || (sliced && choose.one_in(4))) kernel_.box = box;
  }

  Expr formula(Chooser& choose, DType type, int deepest = 4) const {
    const int depth = choose.below(deepest + 1);
    return random_formula(choose.part(), words_, loaded_type(type), depth);
  }

  /// An element that the kernel writes, at `offsets` from the place where it does.
  struct Written {
    Field field;
    Index place;
    int component;

    [[nodiscard]] Access at(int axis = 0, int distance = 0) const {
      Index offsets = place;
      offsets[axis] += distance;
      return field.options().components.empty() ? field(offsets) : field(offsets)[component];
    }
    [[nodiscard]] DType type() const { return *field.options().dtype; }
  };

  std::vector<Written> add_outputs(Chooser choose) {
    std::vector<Written> outputs;
    for (int i = choose.below(2); i >= 0; --i) {
      Chooser part = choose.part();
      const FieldOptions options = some_options(part.part());
      const Field field = add_field(part.part(), "out" + std::to_string(i), options);
      for (int component = 0; component < options.components.product(); ++component) {
        Index place = Index::filled(rank(), 0);
        if (!kernel_.config.sweep && domain_ != Domain::red_black && part.one_in(5)) {
          for (int axis = 0; axis < rank(); ++axis) place[axis] = part.around_zero(words_.reach[axis]);
        }
        outputs.push_back({field, place, component});
      }
    }
    return outputs;
  }

  /// The written element itself, or a neighbour that a sweep or the other colour makes safe to read.
  Typed read_back(Chooser choose, const Written& output) const {
    const DType type = loaded_type(output.type());
    if (const auto& sweep = kernel_.config.sweep) {
      return {output.at(sweep->axis, choose.around_zero(words_.reach[sweep->axis])), type};
    }
    const int axis = choose.below(rank());
    return {output.at(axis, domain_ == Domain::red_black ? choose.around_zero(1) : 0), type};
  }

  /// `target = value`, joined with a value of the outputs often enough that cells really depend on each other.
  Assignment store(Chooser choose, const Written& target, const std::vector<Written>& readable) {
    const std::size_t lasting = words_.unshifted.size();
    for (int i = 0; i < 2; ++i) words_.unshifted.push_back(read_back(choose.part(), choose.among(readable)));
    const DType type = loaded_type(target.type());
    Expr value = formula(choose, type);
    if (type != boolean && choose.one_in(2)) value -= cast(type, words_.unshifted.back().value);
    const Assignment plain = target.at() = value;
    const Assignment result = choose.one_in(5) ? when(formula(choose, boolean, 2), plain) : plain;
    words_.unshifted.erase(words_.unshifted.begin() + static_cast<std::ptrdiff_t>(lasting), words_.unshifted.end());
    return result;
  }

  /// Float products take values with which every order of the cells is exact.
  Assignment reduction(Chooser choose, const std::function<ReductionTarget(DType)>& target_of_type) {
    const int kind = choose.below(6);
    DType type = kind >= 4 ? boolean : loaded_type(some_type(choose));
    if (kind < 4 && type == boolean) type = i32;
    Expr value = formula(choose, type, 3);
    if (is_float(type) && kind == 1) value = cast(type, where(value > 0, -1, 1));
    const std::array reduce{set_sum, set_product, set_min, set_max, set_any, set_all};
    return reduce[kind](target_of_type(type), value);
  }

  [[nodiscard]] Access some_entry() const { return words_.tables[0].at(std::vector<Expr>(words_.tables[0].rank(), 0)); }

  Assignment scatter(Chooser choose, const std::string& name) {
    const DType type = choose.among({f64, f32, i32, i64, u8, i16});
    const Field bins(name, 1, {.dtype = type});
    add_operand(choose.part(), bins, {7}).values = {1, 2, 3};
    Expr bin = floor_mod(formula(choose, i64, 2), 7);
    if (choose.one_in(3))
      bin += cast(i8, words_.tables[0].options().components.empty() ? some_entry() : some_entry()[0]);
    return add_into(bins.at(bin), cast(type, cast(i8, formula(choose, type, 2))));
  }

  Assignment math_store(Chooser choose, const std::string& name) {
    const DType type = choose.among({f64, f32});
    const Field field = add_field(choose.part(), name, {.dtype = type});
    kernel_.operands.back().approximate = true;
    const Expr x = formula(choose, type, 2);
    return field() = choose.among<Expr>({sin(x), exp(x), log(x), tanh(x), sinh(x), pow(x, 1.4), fmod(x, 3)});
  }

  Assignment side_effect(Chooser choose, const std::string& name) {
    const int kind = choose.below(7);
    if (kind == 6) {
      const DType type = some_type(choose);
      const Expr value = formula(choose, type, 2);
      return mapped_element(choose.part(), name, type) = value;
    }
    if (kind == 3) return scatter(choose.part(), name);
    if (kind == 4) return math_store(choose.part(), name);
    // A reduction into a field refuses an empty range.
    const bool whole_grid = domain_ == Domain::interior && shape_.product() > 0;
    if (kind == 5 && rank() > 1 && whole_grid && !kernel_.config.sweep && !reduces_to_field_) {
      reduces_to_field_ = true;
      Index axes{choose.below(rank())};
      if (rank() > 2 && axes[0] + 1 < rank() && choose.one_in(2)) axes.push_back(rank() - 1);
      return reduction(choose.part(),
                       [&](DType type) { return add_field(choose.part(), name, {.dtype = type, .axes = axes})(); });
    }
    const Assignment plain =
        reduction(choose.part(), [&](DType type) { return kernel_.reductions.emplace_back(name, type); });
    return choose.one_in(4) ? when(formula(choose, boolean, 2), plain) : plain;
  }

  void add_statements(Chooser choose) {
    const auto grouping = choose.among({Grouping::none, Grouping::simultaneous, Grouping::in_order});
    const std::vector<Written> outputs = add_outputs(choose.part());
    std::vector<Assignment> statements;
    if (choose.one_in(4)) {
      const Symbol named("named");
      const DType type = loaded_type(some_type(choose));
      statements.push_back(let(named, formula(choose, type)));
      words_.unshifted.push_back({named, type});
    }
    for (const Written& output : outputs) {
      statements.push_back(store(choose.part(), output, grouping == Grouping::none ? std::vector{output} : outputs));
    }
    if (grouping == Grouping::in_order && choose.one_in(2))
      statements.push_back(store(choose.part(), outputs[0], outputs));
    for (int i = choose.among({0, 0, 0, 1, 1, 2}); i > 0; --i) {
      statements.push_back(side_effect(choose.part(), "extra" + std::to_string(i)));
    }
    if (grouping == Grouping::simultaneous) statements = {simultaneous(statements)};
    if (grouping == Grouping::in_order) statements = {in_order(statements)};
    kernel_.assignments = statements;
  }

  RandomKernel kernel_;
  Vocabulary words_;
  Domain domain_ = Domain::interior;
  Index shape_;
  Index origin_;
  DType main_type_ = f64;
  bool unusual_layouts_ = false;
  bool aligned_ = false;
  bool reduces_to_field_ = false;
};

}  // namespace

RandomKernel random_kernel(Chooser choose, Target target) { return KernelMaker(choose, target).kernel(); }

}  // namespace weft::test
