#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

namespace weft::bench {

using Extents = std::vector<std::int64_t>;

/// The geometry of an unpadded array of up to three axes: axis 0 is fastest and components are slowest.
struct DenseLayout {
  Extents shape;  ///< the interior
  Extents ghost;  ///< layers on each side, per axis
  int components = 1;

  std::size_t rank() const { return shape.size(); }
  /// The interior's length along an axis, which is 1 past the rank.
  std::int64_t extent(std::size_t axis) const { return axis < rank() ? shape[axis] : 1; }
  std::int64_t layers(std::size_t axis) const { return axis < rank() ? ghost[axis] : 0; }
  /// Elements between neighbours along an axis, or between components for axis 3.
  std::int64_t stride(std::size_t axis) const;
  /// The position of the cell whose coordinates are all zero.
  std::int64_t origin() const { return layers(0) + layers(1) * stride(1) + layers(2) * stride(2); }
  std::int64_t cells() const { return extent(0) * extent(1) * extent(2); }
  std::int64_t elements() const { return stride(3) * components; }
};

/// An array as a hand-written code keeps it: one allocation from the C library, with no padding.
template <typename T>
class Dense {
 public:
  /// Holds the random numbers that `randomize(seed)` gives.
  Dense(DenseLayout layout, std::uint64_t seed);

  /// Fills every element, ghosts included, with a number in [0.5, 1.5) that depends only on its position and the seed.
  void randomize(std::uint64_t seed);

  const DenseLayout& layout() const { return layout_; }
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  /// The address of the cell whose coordinates are all zero.
  T* origin() { return data() + layout_.origin(); }
  const T* origin() const { return data() + layout_.origin(); }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(memory); }
  };

  DenseLayout layout_;
  std::unique_ptr<T, Free> data_;
};

/// The largest difference between two arrays of one layout, ghosts included, relative to the largest expected value.
/// A NaN counts as an infinite difference.
template <typename T>
double relative_difference(const Dense<T>& actual, const Dense<T>& expected);

/// A number in [0, 1) that depends only on the arguments.
double uniform_number(std::uint64_t seed, std::uint64_t position);

}  // namespace weft::bench
