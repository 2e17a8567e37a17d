#include "weft/eigen.hpp"

#include "tests/support/kernels.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(eigen)

BOOST_AUTO_TEST_CASE(matrices_of_formulas_agree_with_matrices_of_numbers) {
  const Field m("m", 1, {.components = {3, 3}}), v("v", 1, {.components = {3}}), s("s", 1);
  const Symbol scale("scale");
  const auto a = as_matrix<3, 3>(m());
  const auto b = as_matrix<3>(v());
  const Array matrices = filled({9}, {.components = {3, 3}}), vectors = filled({9}, {.components = {3}}), scalars({9});
  build({simultaneous({assign(v(), a.inverse() * b * 2.0 + scale * b.cross(Eigen::Vector3d(1, 2, 3))),
                       assign(m(), a.transpose() * a / 4), s() = a.determinant() + b.norm() + b.dot(b) + a.trace()})})(
      {{m, matrices}, {v, vectors}, {s, scalars}, {scale, 0.5}});

  const auto matrix = [](std::int64_t x) -> Eigen::Matrix3d {
    return Eigen::Matrix3d::NullaryExpr([x](Eigen::Index i, Eigen::Index j) { return scattered_at(x, i, j); });
  };
  const auto vector = [](std::int64_t x) {
    return Eigen::Vector3d(scattered_at(x, 0), scattered_at(x, 1), scattered_at(x, 2));
  };
  const auto solved = [&](const Index& at) {
    const Eigen::Vector3d u = vector(at[0]);
    return Eigen::Vector3d(matrix(at[0]).inverse() * u * 2 + 0.5 * u.cross(Eigen::Vector3d(1, 2, 3)))[at[1]];
  };
  const auto summed = [&](const Index& at) {
    return matrix(at[0]).determinant() + vector(at[0]).norm() + vector(at[0]).squaredNorm() + matrix(at[0]).trace();
  };
  WEFT_CHECK(holds(vectors, solved, 1e-10));
  WEFT_CHECK(holds(scalars, summed, 1e-9));
  WEFT_CHECK(
      holds(matrices, [&](const Index& at) { return matrix(at[0]).col(at[1]).dot(matrix(at[0]).col(at[2])) / 4; }));
  WEFT_CHECK_REFUSED("'m'", as_matrix<3>(m()));
}

BOOST_AUTO_TEST_CASE(a_large_matrix_of_numbers_multiplies_a_vector_of_formulas) {
  const Field f("f", 1, {.dtype = f32, .components = {9}});
  Eigen::Matrix<double, 9, 9> running_sum;
  for (int i = 0; i < 81; ++i) running_sum(i / 9, i % 9) = i % 9 <= i / 9 ? 1 : 0;
  const Array values = filled({5}, {.dtype = f32, .components = {9}}, [](const Index& at) { return at[0]; });
  build({assign(f(), running_sum * as_matrix<9>(f()))})({{f, values}});
  WEFT_CHECK(holds(values, [](const Index& at) { return at[0] * (at[1] + 1); }));
}

BOOST_AUTO_TEST_CASE(eigen_objects_are_arguments, *boost::unit_test::precondition(on_cpu)) {
  const Field in("in", 2), out("out", 2);
  const Kernel kernel = build({out() = in() + 10 * coord(0) + coord(1)});
  const Eigen::Matrix<double, 2, 3, Eigen::RowMajor> rows{{100, 200, 300}, {400, 500, 600}};
  Eigen::MatrixXd large = Eigen::MatrixXd::Zero(4, 5);
  kernel({{in, rows}, {out, large.block(1, 2, 2, 3)}});
  WEFT_CHECK(large(2, 4) == 612 && large(1, 3) == 201 && large.sum() == 2136);
  std::array<double, 6> memory{};
  kernel({{in, rows}, {out, Eigen::Map<Eigen::MatrixXd>(memory.data(), 2, 3)}});
  WEFT_CHECK(memory[1] == 410);
  WEFT_CHECK_REFUSED("'out'", kernel({{in, large.block(0, 0, 2, 3)}, {out, rows}}));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
