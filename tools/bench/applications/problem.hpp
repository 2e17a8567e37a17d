// An application's data, from which every contender starts.
#pragma once

#include <array>
#include <map>
#include <string>

#include "tools/bench/harness/dense.hpp"

namespace weft::bench::applications {

/// By the names of Weft's fields.
template <typename T>
using NamedArrays = std::map<std::string, Dense<T>>;

template <typename T>
struct Problem {
  Extents shape;
  int steps = 0;
  NamedArrays<T> arrays{};

  /// Adds an array that holds `value(i, j, k, component)`, in its ghosts too.
  template <typename Value>
  void add(const std::string& name, const Extents& extents, const Value& value, int components = 1, int ghost = 0) {
    const DenseLayout layout{extents, Extents(extents.size(), ghost), components};
    T* origin = arrays.try_emplace(name, layout, 0).first->second.origin();
    const std::array strides{layout.stride(1), layout.stride(2), layout.stride(3)};
    const int gy = layout.layers(1), gz = layout.layers(2);
    const int nx = layout.extent(0), ny = layout.extent(1), nz = layout.extent(2);
#pragma omp parallel for collapse(3)
    for (int c = 0; c < components; ++c) {
      for (int k = -gz; k < nz + gz; ++k) {
        for (int j = -gy; j < ny + gy; ++j) {
          T* row = origin + j * strides[0] + k * strides[1] + c * strides[2];
          for (int i = -ghost; i < nx + ghost; ++i) row[i] = static_cast<T>(value(i, j, k, c));
        }
      }
    }
  }

  void add_zeros(const std::string& name, const Extents& extents, int components = 1) {
    add(name, extents, [](int, int, int, int) { return 0; }, components);
  }

  /// Adds random numbers between `-amplitude` and `amplitude` in every cell, so that a short run checks them all.
  void add_noise(const std::string& name, double amplitude, int components = 1) {
    const auto noise = [&, seed = arrays.size()](int i, int j, int k, int c) {
      return amplitude * (2 * uniform_number(seed, c + components * (i + shape[0] * (j + shape[1] * k))) - 1);
    };
    add(name, shape, noise, components);
  }
};

}  // namespace weft::bench::applications
