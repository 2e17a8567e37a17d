// Other libraries' containers, recognized by their members so that none of their headers is needed.
#pragma once

#include <concepts>
#include <iterator>
#include <type_traits>

#include "weft/ir/core/dtype.hpp"

namespace weft::detail {

template <class T>
concept HasElements = requires(T& object) {
  requires std::is_pointer_v<decltype(object.data())>;
  requires Element<std::remove_pointer_t<decltype(object.data())>>;
};

/// Eigen's matrices, arrays, blocks, maps and refs.
template <class T>
concept DenseMatrix = HasElements<T> && requires(T& matrix) {
  typename T::PlainObject;
  T::IsVectorAtCompileTime;
  matrix.rowStride();
  matrix.colStride();
};

/// Eigen's Tensor, TensorFixedSize and TensorMap.
template <class T>
concept DenseTensor = HasElements<T> && requires(T& tensor) {
  T::NumIndices;
  T::Layout;
  tensor.dimension(0);
};

/// std::vector, std::array, std::span and their like.
template <class T>
concept ContiguousRange = HasElements<T> && !DenseMatrix<T> && requires(T& range) {
  { range.begin() } -> std::contiguous_iterator;
  range.size();
};

/// Whether the elements outlive the object, so that a temporary one may be viewed.
template <class T>
concept RefersToElements =
    (DenseMatrix<T> && !std::is_base_of_v<typename T::PlainObject, T>) ||
    (DenseTensor<T> && requires { typename T::StoragePointerType; }) || (ContiguousRange<T> && requires { T::extent; });

template <class T>
concept Container = DenseMatrix<T> || DenseTensor<T> || ContiguousRange<T>;

/// T is deduced from a forwarding reference.
template <class T>
concept Viewable =
    Container<std::remove_reference_t<T>> && (std::is_lvalue_reference_v<T> || RefersToElements<std::remove_cv_t<T>>);

}  // namespace weft::detail
