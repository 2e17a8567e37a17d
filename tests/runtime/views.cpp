#include <Eigen/Core>
#include <span>
#include <unsupported/Eigen/CXX11/Tensor>
#include <utility>
#include <vector>

#include "tests/runtime/helpers.hpp"
#include "weft/dlpack.hpp"

BOOST_AUTO_TEST_SUITE(views)
using namespace weft;
using namespace weft::test;

namespace {

template <class... Types>
constexpr bool all_viewable = (std::is_constructible_v<View, Types> && ...);
template <class... Types>
constexpr bool none_viewable = (!std::is_constructible_v<View, Types> && ...);

using Eigen::MatrixXd;
static_assert(
    all_viewable<MatrixXd&, const MatrixXd&, Eigen::Block<MatrixXd>, Eigen::Map<MatrixXd>, Eigen::Ref<MatrixXd>,
                 Eigen::TensorMap<Eigen::Tensor<float, 2>>, std::span<int>, std::vector<int>&>);
static_assert(none_viewable<MatrixXd, const MatrixXd, Eigen::Array3f, Eigen::Tensor<float, 2>, std::vector<int>,
                            Eigen::MatrixXcd&, decltype(MatrixXd() + MatrixXd()), std::vector<bool>&, double*>);

template <class Foreign>
const void* place_in(Foreign&& object, const Index& element) {
  return View(std::forward<Foreign>(object)).buffer().address(element);
}

}  // namespace

BOOST_AUTO_TEST_CASE(start_at_the_first_ghost) {
  std::vector<float> values(6 * 5 * 2);
  const View view(values.data(), {4, 3}, {.order = Order::C, .components = {2}, .ghost = 1, .origin = {7, 0}});
  BOOST_TEST(view.buffer().address({7, 0, 1}) == &values[(1 * 5 + 1) * 2 + 1]);
  BOOST_TEST((view.dtype() == f32 && view.shape() == Index{4, 3} && !view.read_only()));
  BOOST_TEST(View(std::as_const(values)).read_only());
}

BOOST_AUTO_TEST_CASE(refuse_layouts_that_would_be_guesses) {
  double value = 0;
  CHECK_REFUSED("'order'", View(&value, {1, 1}));
  CHECK_REFUSED("'order'", View(&value, {1}, {.components = {1}}));
  CHECK_REFUSED("not both", View(&value, {1}, {.order = Order::C, .strides = {1}}));
  CHECK_REFUSED("'strides'", View(&value, {1, 1}, {.strides = {1}}));
  CHECK_REFUSED("'strides'", View(&value, {9}, {.strides = {INT64_MIN}}));
  CHECK_REFUSED("'data'", View(static_cast<double*>(nullptr), {1}));
  std::vector<double> none;
  BOOST_TEST(View(none).box().empty());
}

BOOST_AUTO_TEST_CASE(can_be_copied_whatever_their_strides) {
  std::vector<double> values(400);
  for (const Index& strides : std::vector<Index>{{1, 5}, {3, 1}, {2, 20}, {-1, 5}, {-7, -1}}) {
    const View view(&values[200], {5, 3}, {.strides = strides});
    write_labels(view);
    BOOST_TEST(has_labels(Array::copy_of(view)));
  }
}

BOOST_AUTO_TEST_CASE(see_the_elements_of_eigen_matrices) {
  MatrixXd matrix(5, 4);
  Eigen::Matrix<float, 3, 2, Eigen::RowMajor> row_major;
  BOOST_TEST(place_in(matrix, {3, 2}) == &matrix(3, 2));
  BOOST_TEST(place_in(row_major, {2, 1}) == &row_major(2, 1));
  BOOST_TEST(place_in(matrix.block(1, 2, 3, 2), {2, 1}) == &matrix(3, 3));
  BOOST_TEST(place_in(matrix.transpose(), {1, 4}) == &matrix(4, 1));
  BOOST_TEST(place_in(matrix.row(1), {2}) == &matrix(1, 2));
  BOOST_TEST(place_in(matrix.col(1), {2}) == &matrix(2, 1));
  BOOST_TEST(place_in(matrix.diagonal(), {2}) == &matrix(2, 2));
  BOOST_TEST(place_in(Eigen::Map<Eigen::VectorXd, 0, Eigen::InnerStride<2>>(matrix.data(), 9), {3}) == &matrix(1, 1));
  BOOST_TEST((View(matrix.row(1)).shape() == Index{4} && View(matrix.topRows(2)).shape() == Index{2, 4}));
  BOOST_TEST((!View(matrix.col(0)).read_only() && View(std::as_const(matrix).col(0)).read_only()));
}

BOOST_AUTO_TEST_CASE(see_the_elements_of_eigen_tensors) {
  Eigen::Tensor<int, 3> tensor(2, 3, 4);
  Eigen::TensorMap<Eigen::Tensor<const int, 3, Eigen::RowMajor>> map(tensor.data(), 2, 3, 4);
  BOOST_TEST(place_in(tensor, {1, 0, 2}) == &tensor(1, 0, 2));
  BOOST_TEST(place_in(map, {1, 0, 2}) == &map(1, 0, 2));
  BOOST_TEST(View(map).read_only());
}

BOOST_AUTO_TEST_CASE(dlpack_goes_out_and_in_without_a_copy) {
  const Array array = labelled({5, 3}, {.components = {2}, .ghost = 1});
  const Device device = default_device();
  {
    DLManagedTensor* managed = to_dlpack(array.read_write<double>(device));
    const DLTensor tensor = managed->dl_tensor;
    BOOST_TEST((tensor.ndim == 3 && tensor.shape[0] == 7 && tensor.shape[2] == 2 && tensor.strides[0] == 1));
    BOOST_TEST((tensor.dtype.code == kDLFloat && tensor.dtype.bits == 64 && tensor.dtype.lanes == 1));
    CHECK_REFUSED("guard", array.read<double>());

    const Array back = from_dlpack(managed, {.component_axes = 1, .ghost = 1});
    const auto guard = back.read<double>(device);
    BOOST_TEST(guard.data() == tensor.data);
    BOOST_TEST(has_labels(back));
  }
  BOOST_TEST(has_labels(array));
}

BOOST_AUTO_TEST_CASE(dlpack_tensors_without_strides_are_in_c_order_and_are_always_deleted) {
  std::vector<std::int32_t> values{9, 0, 1, 2, 3, 4, 5};
  Index shape{2, 3};
  int deletions = 0;
  DLManagedTensor tensor{{values.data(), {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.begin(), nullptr, 4},
                         &deletions,
                         [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  BOOST_TEST(from_dlpack(&tensor).read<std::int32_t>()(1, 0) == 3);
  CHECK_REFUSED("'ghost'", from_dlpack(&tensor, {.ghost = 2}));
  tensor.dl_tensor.dtype.code = kDLComplex;
  CHECK_REFUSED("'dtype'", from_dlpack(&tensor));
  BOOST_TEST(deletions == 3);
}

BOOST_AUTO_TEST_SUITE_END()
