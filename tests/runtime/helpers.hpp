#pragma once

#include <boost/test/unit_test.hpp>
#include <string>

#include "weft/ir/core/error.hpp"
#include "weft/runtime/array.hpp"

namespace weft::test {

/// Whether `action` throws an Error whose message holds `part`.
template <class Action>
boost::test_tools::predicate_result is_refused(const std::string& part, const Action& action) {
  boost::test_tools::predicate_result result(false);
  try {
    action();
    result.message() << "nothing was thrown";
  } catch (const Error& error) {
    result = std::string(error.what()).find(part) != std::string::npos;
    result.message() << error.what();
  }
  return result;
}

/// Calls `visit` with every element of a box.
template <class Visit>
void for_each_element(const Box& box, const Visit& visit) {
  Index element = box.lower;
  for (std::int64_t left = box.cells(); left > 0; --left) {
    visit(element);
    for (int axis = 0; axis < box.rank() && ++element[axis] == box.upper[axis]; ++axis) element[axis] = box.lower[axis];
  }
}

/// A number that tells small coordinates apart.
inline double label_of(const Index& element) {
  double label = 1;
  for (const std::int64_t coordinate : element) label = 100 * label + static_cast<double>(coordinate);
  return label;
}

/// Gives each element of a host view of f64, ghosts included, its label.
inline void write_labels(const View& view) {
  const Buffer& buffer = view.buffer();
  for_each_element(buffer.box, [&](const Index& at) { *static_cast<double*>(buffer.address(at)) = label_of(at); });
}

inline Array labelled(const Index& shape, const ArrayOptions& options = {}) {
  const Array array(shape, options);
  const auto guard = array.overwrite<double>();
  write_labels(guard.view());
  return array;
}

inline bool has_labels(const View& view) {
  const Buffer& buffer = view.buffer();
  bool right = true;
  for_each_element(buffer.box,
                   [&](const Index& at) { right &= *static_cast<double*>(buffer.address(at)) == label_of(at); });
  return right;
}

inline bool has_labels(const Array& array) {
  const auto guard = array.read<double>();
  return has_labels(guard.view());
}

/// The precondition of suites that need WEFT_DEVICE to name a GPU.
inline boost::test_tools::assertion_result uses_gpu(boost::unit_test::test_unit_id /*unit*/) {
  boost::test_tools::assertion_result result(!default_device().is_host());
  result.message() << "WEFT_DEVICE names no GPU";
  return result;
}

}  // namespace weft::test

#define CHECK_REFUSED(part, ...) BOOST_TEST(weft::test::is_refused(part, [&] { static_cast<void>(__VA_ARGS__); }))
