#include "tools/bench/harness/stencil.hpp"

#include <cstdint>

#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/harness/output.hpp"

namespace weft::bench {
namespace {

template <typename T>
std::vector<Dense<T>> random_inputs(const DenseLayout& layout, std::size_t count) {
  std::vector<Dense<T>> inputs;
  for (std::uint64_t seed = 1; seed <= count; ++seed) inputs.emplace_back(layout, seed);
  return inputs;
}

// A stencil's data at one size, and the contenders that work on it.
template <typename T>
class SweepData {
 public:
  SweepData(const Stencil<T>& stencil, const Extents& shape)
      : stencil_(stencil),
        inputs_(random_inputs<T>({shape, stencil.layout.ghost, stencil.layout.components},
                                 stencil.formula(dtype_of<T>).inputs.size())),
        output_(inputs_.front().layout(), [this](Dense<T>& output) { stencil_.plain(output, inputs_); }) {}

  // These go from the formulas to a callable kernel, afresh each time.
  Contender weft(const CreateKernelConfig& config) {
    const Formula formula = stencil_.formula(dtype_of<T>);
    std::vector<Argument> arguments{{formula.output, output_.array()}};
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (i == input_arrays_.size()) input_arrays_.push_back(to_array(inputs_[i]));
      arguments.emplace_back(formula.inputs[i], input_arrays_[i]);
    }
    return output_.weft(compile(create_kernel(formula.assignments, config)).bind(arguments));
  }

  Contender scheduled(const halide::Schedule<T>& schedule) {
    return output_.rival("halide", schedule.name,
                         [this, kernel = schedule.compile()](Dense<T>& output) { kernel(output, inputs_); });
  }

  Contender plain() { return output_.plain(); }

 private:
  const Stencil<T>& stencil_;
  std::vector<Dense<T>> inputs_;
  std::vector<Array> input_arrays_;
  Output<T> output_;
};

}  // namespace

template <typename T>
Report time_sweep(const Stencil<T>& stencil, const Settings& settings) {
  const Extents shape = settings.shape(stencil.layout.shape);
  SweepData<T> data(stencil, shape);
  Lineup lineup(settings, {.workload = stencil.name,
                           .size = shape,
                           .updates = static_cast<double>(Index(shape).product()),
                           .bytes_per_update = stencil.bytes_per_cell});
  lineup.add_weft([&](const CreateKernelConfig& config) { return data.weft(config); });
  lineup.add_copy();
  lineup.add(data.plain());
  if (lineup.wants("halide")) {
    for (const auto& schedule : stencil.halide) lineup.add(data.scheduled(schedule));
  }
  return lineup.run(rounding_tolerance<T>);
}

template <typename T>
Report time_compile(const Stencil<T>& stencil, const Settings& settings) {
  const Extents shape = settings.shape(stencil.layout.shape);
  SweepData<T> data(stencil, shape);
  Lineup lineup(settings, {.workload = stencil.name + "-compile", .size = shape});
  lineup.add_weft([&](const CreateKernelConfig& config) -> Contender {
    return {.run = [&, config] { data.weft(config); }, .check = [&, config] { return data.weft(config).check(); }};
  });
  if (!stencil.halide.empty()) {
    const halide::Schedule<T>& simplest = stencil.halide.front();  // and so the quickest to compile
    lineup.add({.name = "halide",
                .variant = simplest.name,
                .run = [&] { data.scheduled(simplest); },
                .check = [&] { return data.scheduled(simplest).check(); }});
  }
  return lineup.run(rounding_tolerance<T>);
}

template Report time_sweep(const Stencil<float>&, const Settings&);
template Report time_sweep(const Stencil<double>&, const Settings&);
template Report time_compile(const Stencil<float>&, const Settings&);
template Report time_compile(const Stencil<double>&, const Settings&);

}  // namespace weft::bench
