// Array code in contexts that ranks share.
#include "tests/sim/mpi/ranks.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/random/compare.hpp"
#include "tests/support/random/random_tensor_step.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(shared_tensors)

BOOST_AUTO_TEST_CASE(random_steps_agree_with_one_eager_context) {
  const EagerContext alone(Device::host(), {.jit = interpreter_jit()});
  for (const std::uint64_t seed : random_seeds(4)) {
    BOOST_TEST_CHECKPOINT("seed " << seed);
    const RandomTensorStep step(seed);
    const ContextOptions options{.jit = seed % 4 == 0 ? nullptr : interpreter_jit(),
                                 .grid = mpi::distribute(Grid(step.shape()), MPI_COMM_WORLD)};
    const std::vector<Array> shared =
        seed % 16 == 15 ? step.run_in(EagerContext(Device::host(), options)) : step.run_in(LazyContext({}, options));
    BOOST_CHECK_MESSAGE(std::ranges::equal(shared, step.run_in(alone), have_same_bits), "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(ranks_hold_their_parts_and_send_only_halos) {
  const Index shape{40, 30};
  const LazyContext context({},
                            {.grid = mpi::distribute(Grid(shape), MPI_COMM_WORLD, {.ranks = {1, size_of_group()}})});
  const Box part = context.part(shape);
  BOOST_TEST(part.cells() == shape.product() / size_of_group());
  const Tensor u = context.thaw_part(filled(part.shape(), {.origin = part.lower}), shape);
  const auto step = context.compile([](const Tensor& a) { return roll(a, 1, 1) - a / sum(a * a); });
  double norm = 0;
  for_each_point(Box{{0, 0}, shape}, [&](const Index& at) { norm += scattered(at) * scattered(at); });
  const auto expected = [&](const Index& at) { return scattered_at(at[0], (at[1] + 29) % 30) - scattered(at) / norm; };
  BOOST_CHECK(holds(context.freeze_part(step(u)), expected));
  const std::string plan = step.plan(u);
  // A row goes to the next rank, and the first rank's lowest also goes around the period.
  const char* const sent = part.lower[1] == 0 ? "640 bytes in 2 messages" : "320 bytes in 1 message";
  BOOST_TEST(plan.find(sent) != std::string::npos, plan);
  BOOST_TEST(plan.find("send ") == plan.rfind("send "), plan);
}

BOOST_AUTO_TEST_CASE(what_cannot_be_distributed_is_refused_by_name) {
  const LazyContext context({}, {.jit = interpreter_jit(), .grid = mpi::distribute(Grid({99, 99}), MPI_COMM_WORLD)});
  const Tensor u = context.thaw(filled({99, 99})), rows = context.arange(99);
  CHECK_REFUSED("'reshape'", context.freeze(reshape(u, {-1})));
  CHECK_REFUSED("indexing with a tensor", context.freeze(u[rows]));
  CHECK_REFUSED("'with_added'", context.freeze(u.with_added(rows, 1)));
  CHECK_REFUSED("'matmul'", context.freeze(matmul(u, u)));
  CHECK_REFUSED("this rank's part", context.thaw_part(filled({99, 99}), {99, 99}));
  CHECK_REFUSED("'mpi::distribute'", LazyContext({}, {.grid = Grid({9})}));
  BOOST_CHECK(holds(context.freeze(transpose(u)), [](const Index& at) { return scattered_at(at[1], at[0]); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
