// Eigen matrices of formulas, for the algebra within one cell. Users include it as <weft/eigen.hpp>.
#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <Eigen/LU>
#include <concepts>
#include <type_traits>
#include <vector>

#include "weft/dsl/assignments.hpp"
#include "weft/dsl/eigen_division.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/matrix_entries.hpp"
#include "weft/dsl/operators.hpp"

namespace weft::detail {

template <class T>
concept PlainNumber = std::is_arithmetic_v<T>;

}  // namespace weft::detail

namespace Eigen {

template <>
struct NumTraits<weft::Expr> : GenericNumTraits<double> {
  using Real = weft::Expr;
  using NonInteger = weft::Expr;
  using Nested = weft::Expr;
  using Literal = weft::Expr;
  static constexpr int RequireInitialization = 1;
};

template <weft::detail::PlainNumber Number, class Operation>
struct ScalarBinaryOpTraits<weft::Expr, Number, Operation> {
  using ReturnType = weft::Expr;
};

template <weft::detail::PlainNumber Number, class Operation>
struct ScalarBinaryOpTraits<Number, weft::Expr, Operation> {
  using ReturnType = weft::Expr;
};

/// Products of any size go entry by entry. Eigen's blocked routines cannot mix numbers with formulas.
template <class Left, class Right>
  requires weft::detail::MatrixOfFormulas<Left> || weft::detail::MatrixOfFormulas<Right>
struct internal::product_type<Left, Right> {
  static constexpr bool is_inner = traits<std::remove_cvref_t<Left>>::RowsAtCompileTime == 1 &&
                                   traits<std::remove_cvref_t<Right>>::ColsAtCompileTime == 1;
  static constexpr int value = is_inner ? InnerProduct : CoeffBasedProductMode;
  static constexpr int ret = value;
};

}  // namespace Eigen

namespace weft {

/// The components of a cell: `as_matrix<3>(velocity())`, `as_matrix<3, 3>(stress(1, 0))`.
template <int Rows, int Columns = 1>
  requires(Rows > 0 && Columns > 0)
Eigen::Matrix<Expr, Rows, Columns> as_matrix(const Access& cell) {
  const std::vector<Access> entries = detail::matrix_entries(cell, Rows, Columns);
  Eigen::Matrix<Expr, Rows, Columns> matrix;
  for (int entry = 0; entry < Rows * Columns; ++entry) matrix(entry / Columns, entry % Columns) = entries[entry];
  return matrix;
}

/// Stores all components of a cell simultaneously, so the matrix may be computed from their old values.
template <class Derived>
Assignment assign(const Access& cell, const Eigen::MatrixBase<Derived>& matrix) {
  const std::vector<Access> entries = detail::matrix_entries(cell, matrix.rows(), matrix.cols());
  const typename Derived::PlainObject values = matrix;
  std::vector<Assignment> stores;
  stores.reserve(entries.size());
  for (Eigen::Index entry = 0; entry < values.size(); ++entry) {
    stores.push_back(Access(entries[entry]) = values(entry / values.cols(), entry % values.cols()));
  }
  return simultaneous(std::move(stores));
}

}  // namespace weft
