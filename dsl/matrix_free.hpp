// A kernel or a Program as the matrix of Eigen's iterative solvers. Users include it as <weft/matrix_free.hpp>.
#pragma once

#include <Eigen/IterativeLinearSolvers>

#include "weft/dsl/linear_map.hpp"

namespace weft {
template <std::floating_point T = double>
class MatrixFree;
}

template <class T>
struct Eigen::internal::traits<weft::MatrixFree<T>> : traits<SparseMatrix<T>> {};

namespace weft {

/// A vector is a field's interior, with axis 0 fastest and components slowest. A product copies it into `input`,
/// computes, and copies `output` back. Use it with Eigen::IdentityPreconditioner or a preconditioner of your own.
template <std::floating_point T>
class MatrixFree : public Eigen::EigenBase<MatrixFree<T>> {
 public:
  using Scalar = T;
  using RealScalar = T;
  using StorageIndex = int;
  // NOLINTNEXTLINE(readability-identifier-naming): Eigen's names
  static constexpr int ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic, IsRowMajor = 0;

  /// A product runs one step, and does not count it. The Simulation must outlive the operator.
  MatrixFree(Simulation& simulation, const Field& input, const Field& output)
      : map_(dtype_of<T>, simulation, input, output) {}

  /// The arguments hold Arrays for both fields. The input's ghosts keep their values, which as a rule are 0.
  MatrixFree(const Kernel& kernel, const Field& input, const Field& output, const std::vector<Argument>& arguments)
      : map_(dtype_of<T>, kernel, input, output, arguments) {}

  [[nodiscard]] Eigen::Index rows() const { return map_.outputs(); }
  [[nodiscard]] Eigen::Index cols() const { return map_.inputs(); }

  template <class Vector>
  Eigen::VectorX<T> operator*(const Eigen::MatrixBase<Vector>& vector) const {
    const Eigen::Ref<const Eigen::VectorX<T>> x(vector);
    Eigen::VectorX<T> y(rows());
    map_.apply(x.data(), x.size(), y.data());
    return y;
  }

 private:
  detail::LinearMap map_;
};

}  // namespace weft
