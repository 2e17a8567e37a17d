#include "tools/bench/harness/dense.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <new>
#include <utility>

namespace weft::bench {

std::int64_t DenseLayout::stride(std::size_t axis) const {
  std::int64_t elements = 1;
  for (std::size_t faster = 0; faster < axis; ++faster) elements *= extent(faster) + 2 * layers(faster);
  return elements;
}

// SplitMix64's output function, which needs no state and so fills an array from any number of threads.
double uniform_number(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t bits = ((seed << 40U) + position + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return static_cast<double>(static_cast<std::int64_t>((bits ^ (bits >> 31U)) >> 11U)) * 0x1p-53;
}

template <typename T>
Dense<T>::Dense(DenseLayout layout, std::uint64_t seed) : layout_(std::move(layout)) {
  constexpr std::size_t cache_line = 64;
  const std::size_t lines = (static_cast<std::size_t>(layout_.elements()) * sizeof(T) + cache_line - 1) / cache_line;
  data_.reset(static_cast<T*>(std::aligned_alloc(cache_line, lines * cache_line)));
  if (!data_) throw std::bad_alloc();
  randomize(seed);
}

template <typename T>
void Dense<T>::randomize(std::uint64_t seed) {
  T* values = data();
  const std::int64_t count = layout_.elements();
#pragma omp parallel for
  for (std::int64_t i = 0; i < count; ++i) values[i] = static_cast<T>(0.5 + uniform_number(seed, i));
}

template <typename T>
double relative_difference(const Dense<T>& actual, const Dense<T>& expected) {
  const std::int64_t count = expected.layout().elements();
  double difference = 0;
  double scale = 0;
#pragma omp parallel for reduction(max : difference, scale)
  for (std::int64_t i = 0; i < count; ++i) {
    const double wanted = expected.data()[i];
    const double off = std::abs(actual.data()[i] - wanted);
    difference = std::max(difference, std::isnan(off) ? std::numeric_limits<double>::infinity() : off);
    scale = std::max(scale, std::abs(wanted));
  }
  return difference / scale;
}

template class Dense<float>;
template class Dense<double>;
template double relative_difference(const Dense<float>&, const Dense<float>&);
template double relative_difference(const Dense<double>&, const Dense<double>&);

}  // namespace weft::bench
