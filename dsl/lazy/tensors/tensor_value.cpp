#include "weft/dsl/lazy/tensors/tensor_value.hpp"

#include <algorithm>
#include <utility>

#include "weft/dsl/lazy/graph/elements.hpp"

namespace weft::detail {

Array ArrayPool::take(const Index& shape, DType dtype) {
  const std::scoped_lock lock(mutex_);
  const auto fits = [&](const Array& array) { return array.dtype() == dtype && array.shape() == shape; };
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(), fits);
  const Array array = found != idle_.rend() ? *found : Array(shape, {.dtype = dtype});
  if (found != idle_.rend()) {
    idle_.erase(std::next(found).base());
    idle_bytes_ -= array.bytes();
  }
  lent_bytes_ += array.bytes();
  most_lent_bytes_ = std::max(most_lent_bytes_, lent_bytes_);
  // The margin lets a step that uses several shapes in turn keep them all.
  for (; idle_bytes_ + lent_bytes_ > 2 * most_lent_bytes_; idle_.pop_front()) idle_bytes_ -= idle_.front().bytes();
  return array;
}

void ArrayPool::give_back(const Array& array) {
  constexpr std::size_t most_idle_arrays = 256;
  const std::scoped_lock lock(mutex_);
  lent_bytes_ -= array.bytes();
  idle_bytes_ += array.bytes();
  idle_.push_back(array);
  for (; idle_.size() > most_idle_arrays; idle_.pop_front()) idle_bytes_ -= idle_.front().bytes();
}

void ArrayPool::write_off(const Array& array) {
  const std::scoped_lock lock(mutex_);
  lent_bytes_ -= array.bytes();
}

TensorValue::~TensorValue() {
  if (const auto pool = pool_.lock()) pool->give_back(array_);
}

Array TensorValue::surrender() {
  if (const auto pool = std::exchange(pool_, {}).lock()) pool->write_off(array_);
  return array_;
}

const std::pair<Scalar, Scalar>& TensorValue::range() {
  if (!range_) range_ = graph::integer_range(array_);
  return *range_;
}

}  // namespace weft::detail
