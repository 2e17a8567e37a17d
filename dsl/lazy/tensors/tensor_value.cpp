#include "weft/dsl/lazy/tensors/tensor_value.hpp"

#include <algorithm>
#include <utility>

#include "weft/dsl/lazy/graph/elements.hpp"
#include "weft/ir/access/boxes.hpp"

namespace weft::detail {

ArraySlot ArrayPool::take(const Box& part, DType dtype, const Index& halo) {
  const std::scoped_lock lock(mutex_);
  const auto fits = [&](const ArraySlot& slot) {
    return slot.array->dtype() == dtype && slot.array->ghost() == halo && slot.array->box() == grown(part, halo);
  };
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(), fits);
  ArraySlot slot = found != idle_.rend()
                       ? *found
                       : new_slot(Array(part.shape(), {.dtype = dtype, .ghost = halo, .origin = part.lower}));
  if (found != idle_.rend()) {
    idle_.erase(std::next(found).base());
    idle_bytes_ -= slot.array->bytes();
  }
  lent_bytes_ += slot.array->bytes();
  most_lent_bytes_ = std::max(most_lent_bytes_, lent_bytes_);
  // The margin lets a step that uses several shapes in turn keep them all.
  for (; idle_bytes_ + lent_bytes_ > 2 * most_lent_bytes_; idle_.pop_front())
    idle_bytes_ -= idle_.front().array->bytes();
  return slot;
}

void ArrayPool::give_back(const ArraySlot& slot) {
  constexpr std::size_t most_idle_arrays = 256;
  const std::scoped_lock lock(mutex_);
  lent_bytes_ -= slot.array->bytes();
  idle_bytes_ += slot.array->bytes();
  idle_.push_back(slot);
  for (; idle_.size() > most_idle_arrays; idle_.pop_front()) idle_bytes_ -= idle_.front().array->bytes();
}

void ArrayPool::write_off(const Array& array) {
  const std::scoped_lock lock(mutex_);
  lent_bytes_ -= array.bytes();
}

Index ArrayPool::usual_halo(const Index& shape, const Index& wanted) {
  const auto known = halos_.find(shape);
  Index halo = known != halos_.end() ? known->second : Index::filled(shape.size(), 0);
  for (int axis = 0; axis < wanted.size(); ++axis) halo[axis] = std::max(halo[axis], wanted[axis]);
  if (!is_zero(halo)) halos_[shape] = halo;
  return halo;
}

TensorValue::~TensorValue() {
  if (const auto pool = pool_.lock()) pool->give_back(slot_);
}

void TensorValue::refill(ArraySlot slot) {
  slot_ = std::move(slot);
  range_.reset();
}

std::shared_ptr<TensorValue> TensorValue::copy_with(const std::shared_ptr<ArrayPool>& pool, const Index& halo) const {
  const Box part = grown(array().box(), opposite(array().ghost()));
  auto copy = std::make_shared<TensorValue>(pool, shape_, part, array().dtype(), halo);
  copy->array().copy_from(array());
  return copy;
}

void TensorValue::widen(const std::shared_ptr<ArrayPool>& pool, const Index& halo) {
  const std::shared_ptr<TensorValue> wider = copy_with(pool, halo);
  swap(slot_, wider->slot_);
  pool_.swap(wider->pool_);
}

Array TensorValue::hand_out(bool is_last) {
  if (is_last && is_zero(array().ghost())) {
    if (const auto pool = std::exchange(pool_, {}).lock()) pool->write_off(array());
    return array();
  }
  const Array copy(array().shape(), {.dtype = array().dtype(), .origin = array().origin()});
  copy.copy_from(array());
  return copy;
}

const std::pair<Scalar, Scalar>& TensorValue::range() {
  if (!range_) range_ = graph::integer_range(array());
  return *range_;
}

}  // namespace weft::detail
