#include "weft/dsl/linear_map.hpp"

#include "weft/ir/core/message.hpp"
#include "weft/sim/engine/engine.hpp"

namespace weft::detail {
namespace {

Array array_among(const std::vector<Argument>& arguments, const Field& field) {
  for (const Argument& argument : arguments) {
    const auto* given = std::get_if<Field>(&argument.parameter);
    const auto* array = std::get_if<Array>(&argument.value);
    if (given != nullptr && *given == field && array != nullptr) return *array;
  }
  fail("a matrix-free operator needs an Array for ", quote(field.name()), " among its arguments");
}

template <class Pointer>
View as_interior_of(const Array& array, Pointer vector) {
  return {vector, array.dtype(), array.shape(), {.order = Order::Fortran, .components = array.components()}};
}

}  // namespace

LinearMap::LinearMap(DType type, Simulation& simulation, const Field& input, const Field& output)
    : input_([&simulation, input] { return simulation.array(input); }),
      output_([&simulation, output] { return simulation.array(output); }),
      run_([&simulation] {
        const std::int64_t step = simulation.step();
        simulation.run();
        engine_of(simulation).symbols().set_step(step);  // `set_step` would mean a restart
      }) {
  measure(type, input, output);
}

LinearMap::LinearMap(DType type, const Kernel& kernel, const Field& input, const Field& output,
                     const std::vector<Argument>& arguments)
    : input_([array = array_among(arguments, input)] { return array; }),
      output_([array = array_among(arguments, output)] { return array; }),
      run_(kernel.bind(arguments)) {
  measure(type, input, output);
}

void LinearMap::measure(DType type, const Field& input, const Field& output) {
  const auto elements = [&](const Array& array, const Field& field) {
    if (array.dtype() != type)
      fail("field ", quote(field.name()), " holds ", array.dtype(), ", but the matrix-free operator is for ", type);
    return array.shape().product() * array.components().product();
  };
  inputs_ = elements(input_(), input);
  outputs_ = elements(output_(), output);
}

void LinearMap::apply(const void* x, std::int64_t size, void* y) const {
  if (size != inputs_) fail("this matrix-free operator takes vectors of ", inputs_, " elements, but got one of ", size);
  const Array input = input_();
  if (input.shape().product() * input.components().product() != inputs_)
    fail("the input of this matrix-free operator has changed its size");
  input.copy_from(as_interior_of(input, x));
  run_();
  const Array output = output_();
  if (output.shape().product() * output.components().product() != outputs_)
    fail("the output of this matrix-free operator has changed its size");
  output.copy_to(as_interior_of(output, y));
}

}  // namespace weft::detail
