#include "weft/eigen.hpp"

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

/// The entries are literals, or bytes whose products would wrap.
template <int Size>
void check_matrix_of_integers(DType type, bool from_field) {
  const auto entry = [](std::int64_t i, std::int64_t j) { return i == j ? 200 - i : 10 * i + 7 * j; };
  const auto numbers = Eigen::Matrix<double, Size, Size>::NullaryExpr(entry).eval();
  const Field m("m", 1, {.dtype = u8, .components = {Size, Size}});
  const Field out("out", 1, {.dtype = type, .components = {Size, Size}}),
      rest("rest", 1, {.dtype = type, .components = {4}});
  const auto a = from_field ? as_matrix<Size, Size>(m()) : Eigen::Matrix<Expr, Size, Size>::NullaryExpr(entry).eval();
  const Array inverse({1}, {.dtype = type, .components = {Size, Size}}),
      others({1}, {.dtype = type, .components = {4}});
  build({assign(out(), a.inverse()), rest()[0] = a.mean() + 0 * m()[0][0], rest()[1] = a.norm(),
         rest()[2] = (a / 7)(0, 0),
         rest()[3] = a.template triangularView<Eigen::Upper>().solve(a.row(0).transpose()).eval()(0)})(
      {{m,
        filled({1}, {.dtype = u8, .components = {Size, Size}}, [&](const Index& at) { return entry(at[1], at[2]); })},
       {out, inverse},
       {rest, others}});
  const double solved = numbers.template triangularView<Eigen::Upper>().solve(numbers.row(0).transpose()).eval()(0);
  WEFT_CHECK(holds(inverse, [&](const Index& at) { return numbers.inverse().eval()(at[1], at[2]); }, 1e-8));
  WEFT_CHECK(holds(
      others, [&](const Index& at) { return std::array{numbers.mean(), numbers.norm(), 200.0 / 7, solved}[at[1]]; },
      1e-4));
}

}  // namespace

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

BOOST_AUTO_TEST_CASE(matrices_of_integers_divide_as_real_numbers) {
  for (const bool from_field : {false, true}) {
    check_matrix_of_integers<1>(f64, from_field);
    check_matrix_of_integers<2>(f32, from_field);
    check_matrix_of_integers<3>(f64, from_field);
    check_matrix_of_integers<4>(f32, from_field);
  }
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
