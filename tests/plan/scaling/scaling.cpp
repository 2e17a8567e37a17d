// Planning must grow with the Program. Allocations count its work, and are the same on every machine.
#include <atomic>
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <functional>
#include <new>
#include <weft/weft.hpp>

#include "weft/plan/make_plan.hpp"

namespace {
std::atomic<std::int64_t> allocations = 0;
}

// NOLINTBEGIN(*-no-malloc,*-inconsistent-declaration-parameter-name)
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(std::max<std::size_t>(bytes, 1));
}
void* operator new(std::size_t bytes) {
  void* memory = operator new(bytes, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
// NOLINTEND(*-no-malloc,*-inconsistent-declaration-parameter-name)

namespace weft::test {
namespace {

/// How many times the work of planning `write(size)`, and of following its ghosts, that of four times the size takes.
double growth(const std::function<Program(int)>& write, int size) {
  const auto work = [](const Program& program) {
    const std::int64_t before = allocations;
    // Which tiles are weighed follows the machine, so that is a described one.
    const detail::CpuProperties cpu{.threads = 2, .cores = 2, .l2_bytes = 1 << 20, .l3_bytes = 32 << 20};
    const Grid grid({1024, 4096});
    detail::make_plan({.program = program, .grid = grid, .machine = {.cpu = cpu}, .runs_own_code = true});
    Simulation(program, grid, {.plan = {.tile = false}}).run(0);
    return static_cast<double>(allocations - before);
  };
  work(write(1));
  return work(write(4 * size)) / work(write(size));
}

Program chain_of(int length, const std::function<Expr(const Field&)>& formula) {
  const Field u("u", 2), v("v", 2);
  std::vector<Field> fields{u};
  std::vector<Statement> step{fill_ghosts(u, Neumann{})};
  for (int k = 0; k < length; ++k) {
    const Field from = fields.back();
    fields.push_back(k + 1 == length ? v : Field::temporary("t" + std::to_string(k), 2));
    step.emplace_back(fields.back()() = formula(from));
  }
  return step;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(planning_cost)

BOOST_AUTO_TEST_CASE(a_chain_of_pointwise_temporaries) {
  BOOST_TEST(growth([](int n) { return chain_of(n, [](const Field& f) { return 0.5 * f() + sin(f()); }); }, 50) < 5);
}

BOOST_AUTO_TEST_CASE(a_chain_of_stencils) {
  BOOST_TEST(growth([](int n) { return chain_of(n, [](const Field& f) { return exp(f(0, 1) + f(0, -1)); }); }, 25) < 5);
}

BOOST_AUTO_TEST_CASE(a_chain_of_recurring_values) {
  const auto flux = [](const Field& f, int k) { return tanh(exp(f(k, 0)) - exp(f(k + 1, 0))); };
  BOOST_TEST(growth([&](int n) { return chain_of(n, [&](const Field& f) { return flux(f, 0) - flux(f, -1); }); }, 8) <
             5);
}

BOOST_AUTO_TEST_CASE(nested_loops) {
  const auto nest = [](int depth) {
    const Field u("u", 2), next("next", 2), t = Field::temporary("t", 2);
    const Symbol total("total");
    Program body{t() = t() + 1};
    for (int level = 0; level < depth; ++level) {
      body = {repeat(3, {fill_ghosts(u, Neumann{}), next() = u(1, 0) + t(), set_sum(total, next()), body,
                         swap_buffers(u, next), u() = u() / total})};
    }
    return Program{t() = 0, body};
  };
  // Each level looks at those within it.
  BOOST_TEST(growth(nest, 4) < 16);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
