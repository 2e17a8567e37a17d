#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "weft/ir/core/scalar.hpp"
#include "weft/runtime/array.hpp"

namespace weft::detail {

/// The arrays of tensors that are gone. New memory costs more than a sweep over it, so a time loop reuses these.
class ArrayPool {
 public:
  /// Its elements are whatever they were.
  Array take(const Index& shape, DType dtype);
  void give_back(const Array& array);

  /// For an array that will not come back.
  void write_off(const Array& array);

 private:
  std::mutex mutex_;        // a tensor may die on any thread
  std::deque<Array> idle_;  // the oldest first
  std::int64_t idle_bytes_ = 0;
  std::int64_t lent_bytes_ = 0;
  std::int64_t most_lent_bytes_ = 0;
};

/// The elements of an evaluated tensor. Users never see its array, so that does not change once it is computed.
class TensorValue {
 public:
  explicit TensorValue(const Array& array) : array_(array) {}
  TensorValue(const std::shared_ptr<ArrayPool>& pool, const Index& shape, DType dtype)
      : array_(pool->take(shape, dtype)), pool_(pool) {}
  TensorValue(const TensorValue&) = delete;
  TensorValue& operator=(const TensorValue&) = delete;
  ~TensorValue();

  [[nodiscard]] const Array& array() const { return array_; }

  /// Hands the array over for good. Nothing else may refer to this value.
  Array surrender();

  /// The lowest and the highest of its integers.
  const std::pair<Scalar, Scalar>& range();

 private:
  Array array_;
  std::weak_ptr<ArrayPool> pool_;
  std::optional<std::pair<Scalar, Scalar>> range_;
};

}  // namespace weft::detail
