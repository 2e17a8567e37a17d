#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "weft/ir/core/scalar.hpp"
#include "weft/sim/executors/field_arrays.hpp"

namespace weft::detail {

/// The arrays of tensors that are gone. New memory costs more than a sweep over it, so a time loop reuses these.
class ArrayPool {
 public:
  /// Its elements are whatever they were.
  ArraySlot take(const Box& part, DType dtype, const Index& halo);
  void give_back(const ArraySlot& slot);

  /// For an array that will not come back.
  void write_off(const Array& array);

  /// The halo for new tensors of a shape: the widest that has been `wanted`, so that one graph's result suits the next.
  Index usual_halo(const Index& shape, const Index& wanted = {});

 private:
  std::map<Index, Index> halos_;
  std::mutex mutex_;            // a tensor may die on any thread
  std::deque<ArraySlot> idle_;  // the oldest first
  std::int64_t idle_bytes_ = 0;
  std::int64_t lent_bytes_ = 0;
  std::int64_t most_lent_bytes_ = 0;
};

/// The elements of an evaluated tensor. Users never see its array. So its interior does not change while a tensor
/// refers to it, and its halo is scratch for whichever Program reads it.
class TensorValue {
 public:
  explicit TensorValue(const Array& array) : shape_(array.shape()), slot_(new_slot(array)) {}
  TensorValue(const std::shared_ptr<ArrayPool>& pool, const Index& shape, const Box& part, DType dtype,
              const Index& halo)
      : shape_(shape), slot_(pool->take(part, dtype, halo)), pool_(pool) {}
  TensorValue(const TensorValue&) = delete;
  TensorValue& operator=(const TensorValue&) = delete;
  ~TensorValue();

  /// Over all ranks.
  [[nodiscard]] const Index& shape() const { return shape_; }
  [[nodiscard]] const Array& array() const { return *slot_.array; }
  [[nodiscard]] const ArraySlot& slot() const { return slot_; }

  /// A run has left new elements in this array, which is like the old one.
  void refill(ArraySlot slot);

  /// The same elements with another halo.
  [[nodiscard]] std::shared_ptr<TensorValue> copy_with(const std::shared_ptr<ArrayPool>& pool, const Index& halo) const;
  void widen(const std::shared_ptr<ArrayPool>& pool, const Index& halo);

  /// An array with no halo, which is the caller's own. If `is_last`, nothing else may refer to this value.
  Array hand_out(bool is_last);

  /// The lowest and the highest of its integers on this rank, which must have some.
  const std::pair<Scalar, Scalar>& range();

 private:
  Index shape_;
  ArraySlot slot_;
  std::weak_ptr<ArrayPool> pool_;
  std::optional<std::pair<Scalar, Scalar>> range_;
};

}  // namespace weft::detail
