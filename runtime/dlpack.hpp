#pragma once

#include <dlpack/dlpack.h>

#include <functional>
#include <utility>

#include "weft/runtime/array.hpp"

namespace weft {

/// What a tensor does not say about itself.
struct DlpackOptions {
  int component_axes = 0;  ///< how many of its last dimensions are components
  PerAxis ghost{};         ///< how many of its outer layers are ghosts
  PerAxis origin{};
};

namespace detail {

/// A guard and its description, which points into this object.
class GuardedTensor {
 public:
  explicit GuardedTensor(Hold hold);
  GuardedTensor(const GuardedTensor&) = delete;
  GuardedTensor& operator=(const GuardedTensor&) = delete;
  ~GuardedTensor() = default;

  [[nodiscard]] DLTensor tensor();

 private:
  Hold hold_;
  Index shape_;
  Index strides_;
};

template <class Managed>
Managed* export_tensor(Hold hold) {
  struct Export {
    GuardedTensor guarded;
    Managed managed;
  };
  auto* result = new Export{GuardedTensor(std::move(hold)), {}};
  result->managed.dl_tensor = result->guarded.tensor();
  result->managed.manager_ctx = result;
  result->managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &result->managed;
}

/// `tensor` is null if its version is unknown.
Array import_tensor(const DLTensor* tensor, bool read_only, const DlpackOptions& options,
                    const std::function<void()>& deleter);

template <class Managed>
std::function<void()> deleter_of(Managed* tensor) {
  return [tensor] {
    if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
  };
}

}  // namespace detail

/// The guard's elements, ghosts included, with no copy. The guard lives until the receiver calls the tensor's deleter.
template <Element T>
[[nodiscard]] DLManagedTensor* to_dlpack(Guard<T> guard) {
  return detail::export_tensor<DLManagedTensor>(std::move(guard));
}

/// Adopts the tensor's memory. Its deleter is called after the last use, and also if this throws.
inline Array from_dlpack(DLManagedTensor* tensor, const DlpackOptions& options = {}) {
  return detail::import_tensor(tensor != nullptr ? &tensor->dl_tensor : nullptr, false, options,
                               detail::deleter_of(tensor));
}

#ifdef DLPACK_MAJOR_VERSION
/// Like `to_dlpack`, and the tensor of a `read` guard is marked read-only.
template <Element T>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(Guard<T> guard) {
  auto* tensor = detail::export_tensor<DLManagedTensorVersioned>(std::move(guard));
  tensor->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  tensor->flags = std::is_const_v<T> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return tensor;
}

inline Array from_dlpack(DLManagedTensorVersioned* tensor, const DlpackOptions& options = {}) {
  const bool known = tensor != nullptr && tensor->version.major == 1;
  const bool read_only = known && (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  return detail::import_tensor(known ? &tensor->dl_tensor : nullptr, read_only, options, detail::deleter_of(tensor));
}
#endif

}  // namespace weft
