#include "tests/support/random/random_program.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::test {
namespace {

struct StencilWriter {
  int rank;
  DType type;
  int components;
  int reach;
  bool has_corners;

  [[nodiscard]] Access element(const Field& field, const Index& offsets, int component) const {
    return components > 1 ? field(offsets)[component] : field(offsets);
  }

  [[nodiscard]] Expr value(Chooser choose, const std::vector<Field>& sources, const Expr& own) const {
    Expr sum = own;
    const int terms = 1 + choose.below(6);
    for (int term = 0; term < terms; ++term) {
      Index offsets = Index::filled(rank, 0);
      for (int turn = has_corners ? 3 : 1; turn > 0; --turn) offsets[choose.below(rank)] = choose.around_zero(reach);
      const Field& source = choose.among(sources);
      sum = sum + element(source, offsets, choose.below(components));
    }
    return sum * (1.0 / (terms + 1));
  }
};

}  // namespace

RandomProgram random_stencil(Chooser choose) {
  const int rank = choose.among({3, 2, 3});
  const int boundaries = choose.below(3);  // fixed, periodic or mixed
  const StencilWriter writer{rank, choose.among({f64, f32}), choose.among({1, 1, 2}), choose.among({1, 1, 2}),
                             boundaries < 2 && choose.one_in(2)};
  const FieldOptions options{.components = writer.components > 1 ? Index{writer.components} : Index{}};
  std::vector<Field> sources{Field("u", rank, options)};
  if (choose.one_in(3)) sources.emplace_back("v", rank, options);

  RandomProgram result{.runs = {4 + choose.below(9), 1 + choose.below(8)}};
  std::vector<Statement> statements;
  for (int axis = 0; axis < rank; ++axis) {
    result.shape.push_back(3 + choose.below(rank == 3 ? 14 : 40));
    if (boundaries == 0 || (boundaries == 2 && choose.one_in(2))) continue;
    for (const Field& source : sources) statements.push_back(fill_ghosts(source, Periodic{}, both_faces(axis)));
    result.text += detail::concat("axis ", axis, " is periodic\n");
  }

  const Index centre = Index::filled(rank, 0);
  const Symbol gain("gain");
  const auto set_gain = [&](const char* when) {
    if (!choose.one_in(3)) return;
    result.text += detail::concat("'gain' changes ", when, '\n');
    statements.push_back(set_scalar(gain, gain / 2 + cast(writer.type, time_step() % 5) / 8));
  };
  set_gain("first");
  Index faces = result.shape;
  for (std::int64_t& extent : faces) ++extent;
  const Field on_faces("on faces", rank, {.shape = faces});
  const std::vector<Expr> weights{1,
                                  gain,
                                  gain * (on_faces(Index::filled(rank, 1)) - on_faces()),
                                  Field("c", rank)(),
                                  Field("profile", 1, {.axes = {rank - 1}})(),
                                  cast(writer.type, time_step() % 3) / 4,
                                  cast(writer.type, coord(choose.below(rank))) / 64};
  std::vector<Assignment> stores;
  std::vector<Statement> swaps;
  for (const Field& source : sources) {
    const Field target("next_" + source.name(), rank, options);
    for (int component = 0; component < writer.components; ++component) {
      const Expr own = choose.among(weights) * writer.element(source, centre, component);
      stores.push_back(writer.element(target, centre, component) = writer.value(choose.part(), sources, own));
    }
    swaps.push_back(swap_buffers(source, target));
  }
  StageOptions where{.box = Box{centre, result.shape}};
  if (boundaries == 0 && choose.one_in(3)) where.iteration_slice = {{.start = 1}, {.stop = -1}};
  result.text += detail::concat(
      create_kernel(stores, {.iteration_slice = where.iteration_slice, .default_dtype = writer.type}).body());
  statements.push_back(stage(stores, where));
  statements.insert(statements.end(), swaps.begin(), swaps.end());
  if (choose.one_in(3)) {
    result.text += "'total' is the sum\n";
    statements.emplace_back(set_sum(Symbol("total"), writer.element(sources[0], centre, 0)));
  }
  set_gain("last");
  result.program = {statements, {.default_dtype = writer.type}};
  return result;
}

}  // namespace weft::test
