#include "tests/support/kernels.hpp"

#include <cmath>
#include <map>

namespace weft::test {
namespace {

/// Calls `visit` with a value of the C++ type of `type`.
template <class Visit>
void with_element_type(DType type, const Visit& visit) {
  const auto among = [&](auto... zeros) { ((dtype_of<decltype(zeros)> == type ? visit(zeros) : void()), ...); };
  among(false, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{}, std::uint16_t{},
        std::uint32_t{}, std::uint64_t{}, Float16{}, BFloat16{}, 0.0F, 0.0);
}

Array array_of(const Index& shape, const ArrayOptions& options, const std::function<Scalar(const Index&)>& values) {
  const Array array(shape, options);
  const std::function<void(const Buffer&)> fill = [&](const Buffer& buffer) {
    for_each_point(buffer.box, [&](const Index& element) { write_element(buffer, element, values(element)); });
  };
  with_element_type(options.dtype, [&]<class T>(T) {
    const Guard<T> guard = array.overwrite<T>();
    fill(guard.view().buffer());
  });
  return array;
}

template <class... Parts>
Verdict failure(const Parts&... parts) {
  Verdict verdict(false);
  (verdict.message() << ... << parts);
  return verdict;
}

bool is_parameter(const KernelFunction& function, const Argument& argument) {
  const std::string name = std::visit([](const auto& handle) { return handle.name(); }, argument.parameter);
  return std::ranges::count(function.parameters(), name, &Parameter::name) != 0;
}

}  // namespace

Kernel build(std::vector<Assignment> assignments, CreateKernelConfig config) {
  if (config.jit != interpreter_jit()) config.target = default_device().target();
  return compile(create_kernel(std::move(assignments), std::move(config)));
}

Verdict on_cpu(boost::unit_test::test_unit_id /*test*/) {
  return default_device().is_host() ? Verdict(true) : failure("WEFT_DEVICE names a GPU");
}

double scattered(const Index& element) {
  std::uint64_t hash = 1;
  for (const std::int64_t coordinate : element) {
    hash = (hash + coordinate) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 29;
  }
  return static_cast<double>(hash % 101) - 50;
}

ElementValues constant(double value) {
  return [value](const Index&) { return value; };
}

Array filled(const Index& shape, const ArrayOptions& options, const ElementValues& values) {
  return array_of(shape, options, values);
}

Array listed(DType type, const std::vector<double>& values, int columns) {
  if (columns == 0) return filled({values.size()}, {.dtype = type}, [&](const Index& at) { return values[at[0]]; });
  return filled({values.size() / columns}, {.dtype = type, .components = {columns}},
                [&](const Index& at) { return values[at[0] * columns + at[1]]; });
}

void inspect(const Array& array, const std::function<void(const Buffer&)>& visit) {
  with_element_type(array.dtype(), [&]<class T>(T) {
    const Guard<const T> guard = array.read<T>();
    visit(guard.view().buffer());
  });
}

Verdict holds(const Buffer& buffer, const ElementValues& expected, double tolerance) {
  Verdict verdict(true);
  for_each_point(buffer.box, [&](const Index& element) {
    const auto got = read_element(buffer, element).as<double>();
    const double wanted = expected(element);
    if (!verdict || got == wanted || std::abs(got - wanted) <= tolerance) return;
    verdict = failure("element ", element, " is ", Scalar(got), ", not ", Scalar(wanted));
  });
  return verdict;
}

Verdict holds(const Array& array, const ElementValues& expected, double tolerance) {
  Verdict verdict(false);
  inspect(array, [&](const Buffer& buffer) { verdict = holds(buffer, expected, tolerance); });
  return verdict;
}

Verdict holds(const Array& array, const std::vector<double>& expected) {
  const std::int64_t count = array.box().cells() * array.components().product();
  if (count != std::ssize(expected)) return failure("there are ", count, " elements, not ", expected.size());
  return holds(array, [&, next = 0](const Index&) mutable { return expected[next++]; });
}

bool in_interior(const Array& array, const Index& element) {
  const Index origin = array.origin();
  const Index shape = array.shape();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (element[axis] < origin[axis] || element[axis] >= origin[axis] + shape[axis]) return false;
  }
  return true;
}

Verdict refused(const std::string& text, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) return true;
    return failure("the message lacks ", text, ": ", error.what());
  }
  return failure("it was accepted");
}

Expr Pointwise::input(DType type, const std::vector<Scalar>& values) {
  const Field field("in" + std::to_string(arguments_.size()), 1, {.dtype = type});
  arguments_.emplace_back(
      field, array_of({cells_}, {.dtype = type}, [&](const Index& at) { return values[at[0] % values.size()]; }));
  return field();
}

std::size_t Pointwise::output(DType type, const Expr& formula) {
  outputs_.push_back({type, formula});
  return outputs_.size() - 1;
}

void Pointwise::expect(std::string name, const Expr& formula, std::vector<Scalar> values) {
  const DType type = values.front().dtype();
  outputs_.push_back({type, formula, std::move(name), std::move(values)});
}

std::vector<std::vector<Scalar>> Pointwise::run(const CreateKernelConfig& config) const {
  // The outputs of one type are the components of one field.
  std::map<DType, std::vector<std::size_t>> by_type;
  for (std::size_t i = 0; i < outputs_.size(); ++i) by_type[outputs_[i].type].push_back(i);
  std::vector<Assignment> stores;
  std::vector<Argument> arguments = arguments_;
  std::map<DType, Array> arrays;
  for (const auto& [type, members] : by_type) {
    const Field field("out_" + std::string(name_of(type)), 1, {.dtype = type, .components = {members.size()}});
    for (std::size_t c = 0; c < members.size(); ++c) stores.push_back(field()[c] = outputs_[members[c]].formula);
    arrays.emplace(type, Array({cells_}, {.dtype = type, .components = {members.size()}}));
    arguments.emplace_back(field, arrays.at(type));
  }
  const Kernel kernel = build(stores, config);
  std::erase_if(arguments, [&](const Argument& argument) { return !is_parameter(kernel.function(), argument); });
  kernel(arguments);

  std::vector<std::vector<Scalar>> results(outputs_.size());
  for (const auto& entry : by_type) {
    inspect(arrays.at(entry.first), [&](const Buffer& buffer) {
      for_each_point(buffer.box,
                     [&](const Index& at) { results[entry.second[at[1]]].push_back(read_element(buffer, at)); });
    });
  }
  return results;
}

Verdict Pointwise::check(CreateKernelConfig config) const {
  Verdict verdict(true);
  for (const bool interpreted : {false, true}) {
    if (interpreted) config.jit = interpreter_jit();
    const auto results = run(config);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const std::vector<Scalar>& expected = outputs_[i].expected;
      for (std::int64_t cell = 0; cell < cells_ && !expected.empty(); ++cell) {
        if (same_bits(results[i][cell], expected[cell % expected.size()])) continue;
        verdict = false;
        verdict.message() << "\n  " << outputs_[i].name << (interpreted ? ", interpreted," : "") << " is "
                          << results[i][cell] << " in cell " << cell << ", not " << expected[cell % expected.size()];
        break;
      }
    }
  }
  return verdict;
}

}  // namespace weft::test
