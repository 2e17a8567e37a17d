#include "tests/dsl/lazy/numpy_results.hpp"

#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/paths.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::test {
namespace {

constexpr std::int64_t largest_listed = 200;

struct Recorded {
  DType dtype = f64;
  Index shape;
  std::vector<Scalar> elements;  // the last axis fastest, or one digest
};

Recorded read_recorded(std::istream& line) {
  const std::map<std::string, DType> types{{"bool", boolean}, {"int8", i8},    {"int16", i16},  {"int32", i32},
                                           {"int64", i64},    {"uint8", u8},   {"uint64", u64}, {"float16", f16},
                                           {"float32", f32},  {"float64", f64}};
  std::string word;
  std::getline(line, word, '\t');
  Recorded recorded{types.at(word)};
  std::getline(line, word, '\t');
  std::istringstream sizes(word);
  for (std::int64_t size = 0; sizes >> size;) recorded.shape.push_back(size);
  while (line >> word) {
    const Scalar value = is_float(recorded.dtype) ? Scalar(std::stod(word)) : Scalar(std::stoull(word));
    recorded.elements.push_back(recorded.shape.product() > largest_listed ? value : value.cast(recorded.dtype));
  }
  return recorded;
}

const Recorded& recorded_for(const std::string& expression) {
  static const auto all = [] {
    std::map<std::string, Recorded> table;
    std::ifstream file(source_path("tests/dsl/lazy/numpy_results.txt"));
    std::string text;
    std::getline(file, text);
    while (std::getline(file, text)) {
      std::istringstream line(text);
      std::string key;
      std::getline(line, key, '\t');
      table.emplace(key, read_recorded(line));
    }
    return table;
  }();
  BOOST_REQUIRE_MESSAGE(all.contains(expression), "run record_numpy.py for " << expression);
  return all.at(expression);
}

void for_each_in_c_order(const Index& shape, const std::function<void(const Index&)>& visit) {
  const auto reversed = [](Index index) {
    std::ranges::reverse(index);
    return index;
  };
  for_each_point({Index::filled(shape.size(), 0), reversed(shape)}, [&](const Index& at) { visit(reversed(at)); });
}

void compare_with_numpy(const std::string& numpy, const Array& array, double ulps) {
  const Recorded& expected = recorded_for(numpy);
  if (array.dtype() != expected.dtype || array.shape() != expected.shape) {
    BOOST_ERROR(detail::concat(numpy, " is ", array.dtype(), array.shape(), ", not ", expected.dtype, expected.shape));
    return;
  }
  std::vector<Scalar> elements;
  inspect(array, [&](const Buffer& buffer) {
    for_each_in_c_order(array.shape(), [&](const Index& at) { elements.push_back(read_element(buffer, at)); });
  });
  if (std::ssize(elements) > largest_listed) {
    std::uint64_t digest = 0;
    for (const Scalar element : elements) digest = digest * 1000003 + element.bits();
    elements = {digest};
  }
  const double epsilon = array.dtype() == f16 ? 0x1p-10 : array.dtype() == f32 ? 0x1p-23 : 0x1p-52;
  for (std::size_t k = 0; k < elements.size(); ++k) {
    const auto wanted = expected.elements[k].as<double>();
    const bool is_near = std::abs(elements[k].as<double>() - wanted) < ulps * epsilon * std::abs(wanted);
    BOOST_CHECK_MESSAGE(is_near || same_bits(elements[k], expected.elements[k]),
                        detail::concat(numpy, " has ", elements[k], " for ", expected.elements[k], " at ", k));
  }
}

}  // namespace

std::vector<ArrayContext> table_contexts() {
  return {EagerContext(Device::host(), {.jit = interpreter_jit()}), LazyContext(default_device())};
}

Array numpy_input(const std::string& name) {
  const Recorded& recorded = recorded_for(name);
  const Array array(recorded.shape, {.dtype = recorded.dtype});
  std::vector<std::uint64_t> memory(recorded.elements.size());
  const View view(memory.data(), recorded.dtype, recorded.shape, {.order = Order::C});
  auto next = recorded.elements.begin();
  for_each_in_c_order(recorded.shape, [&](const Index& at) { write_element(view.buffer(), at, *next++); });
  array.copy_from(view);
  return array;
}

void NumpyTable::equals(const std::string& numpy, const Tensor& tensor) const {
  BOOST_TEST_CHECKPOINT(numpy);
  compare_with_numpy(numpy, context.freeze(tensor), 0);
}

void NumpyTable::nearly(const std::string& numpy, const Tensor& tensor) const {
  BOOST_TEST_CHECKPOINT(numpy);
  compare_with_numpy(numpy, context.freeze(tensor), 8);
}

}  // namespace weft::test
