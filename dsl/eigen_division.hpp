// Eigen takes formulas for real numbers, and divides them with `/`. Formulas of integers would truncate there, and
// wrap in the products before it. So the entries become real first, wherever Eigen divides or takes a root.
#pragma once

#include <Eigen/Core>
#include <Eigen/LU>
#include <concepts>
#include <type_traits>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"

namespace weft::detail {

template <class Matrix>
concept MatrixOfFormulas = std::same_as<typename Eigen::internal::traits<std::remove_cvref_t<Matrix>>::Scalar, Expr>;

/// An integer becomes whichever float it meets next. A float keeps its type and its bits.
struct AsReal {
  Expr operator()(const Expr& entry) const { return entry * 1.0; }
};

template <class Matrix>
inline constexpr bool has_real_entries = false;
template <class Matrix>
inline constexpr bool has_real_entries<Eigen::CwiseUnaryOp<AsReal, Matrix>> = true;

template <class Matrix>
concept MayHoldIntegers = MatrixOfFormulas<Matrix> && !has_real_entries<std::remove_cvref_t<Matrix>>;

template <class Matrix, class Result>
struct RealInverse {
  static void run(const Matrix& matrix, Result& result) {
    using Real = Eigen::CwiseUnaryOp<AsReal, const Matrix>;
    Eigen::internal::compute_inverse<Real, Result>::run(Real(matrix), result);
  }
};

/// Stands between a matrix of formulas and its MatrixBase or ArrayBase, for the members that Eigen gives no other way
/// to replace.
template <class EigenBase>
class FormulaBase : public EigenBase {
 public:
  using EigenBase::operator=;

  [[nodiscard]] Expr mean() const { return this->unaryExpr(AsReal()).mean(); }
  [[nodiscard]] Expr norm() const { return this->unaryExpr(AsReal()).norm(); }
};

}  // namespace weft::detail

namespace Eigen::internal {

template <weft::detail::MayHoldIntegers Derived>
struct dense_xpr_base<Derived, MatrixXpr> {
  using type = weft::detail::FormulaBase<MatrixBase<Derived>>;
};
template <weft::detail::MayHoldIntegers Derived>
struct dense_xpr_base<Derived, ArrayXpr> {
  using type = weft::detail::FormulaBase<ArrayBase<Derived>>;
};

template <weft::detail::MayHoldIntegers Matrix, class Result>
struct compute_inverse<Matrix, Result, 1> : weft::detail::RealInverse<Matrix, Result> {};
template <weft::detail::MayHoldIntegers Matrix, class Result>
struct compute_inverse<Matrix, Result, 2> : weft::detail::RealInverse<Matrix, Result> {};
template <weft::detail::MayHoldIntegers Matrix, class Result>
struct compute_inverse<Matrix, Result, 3> : weft::detail::RealInverse<Matrix, Result> {};
template <weft::detail::MayHoldIntegers Matrix, class Result>
struct compute_inverse<Matrix, Result, 4> : weft::detail::RealInverse<Matrix, Result> {};

template <>
struct scalar_inverse_op<weft::Expr> {
  weft::Expr operator()(const weft::Expr& entry) const { return 1.0 / entry; }
};

template <class Left, class Right>
  requires std::same_as<Left, weft::Expr> || std::same_as<Right, weft::Expr>
struct scalar_quotient_op<Left, Right> : binary_op_base<Left, Right> {
  using result_type = weft::Expr;
  weft::Expr operator()(const weft::Expr& a, const weft::Expr& b) const { return a / (b * 1.0); }
};

template <class Right>
struct div_assign_op<weft::Expr, Right> {
  void assignCoeff(weft::Expr& a, const weft::Expr& b) const { a /= b * 1.0; }  // NOLINT(readability-identifier-naming)
};

template <class Left, weft::detail::MatrixOfFormulas Right, int Mode, int Row, int Size>
  requires(!weft::detail::has_real_entries<Left>)
struct triangular_solver_unroller<Left, Right, Mode, Row, Size, false> {
  static void run(const Left& triangle, Right& values) {
    using Real = CwiseUnaryOp<weft::detail::AsReal, const Left>;
    triangular_solver_unroller<Real, Right, Mode, Row, Size>::run(Real(triangle), values);
  }
};

}  // namespace Eigen::internal
