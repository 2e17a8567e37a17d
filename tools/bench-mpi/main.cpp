// weft-bench-mpi: n ranks of one thread beside one rank of n threads, and what a rank sends in a step.
#include <fmt/core.h>
#include <fmt/format.h>
#include <omp.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <iostream>
#include <optional>
#include <thread>
#include <weft/mpi.hpp>

#include "tools/bench-mpi/meter.hpp"
#include "tools/bench-mpi/rank_workloads.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/make_plan.hpp"
#include "weft/plan/ranks/traffic.hpp"
#include "weft/runtime/array_storage.hpp"
#include "weft/runtime/memory/copy.hpp"
#include "weft/sim/engine/shared_fields.hpp"

namespace weft::bench {
namespace {

struct Request {
  std::string workload;
  std::string mode = "tiles";
  Settings settings{.rounds = 5};
  Extents split;
  bool shows_plan = false;
};

/// Unlike MPI_Barrier, this leaves the core to those who work.
void sleep_until_all_are_here() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; done == 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

double seconds_for(Simulation& sim, int steps) {
  sim.set_step(0);  // sources and traces last for one round
  const double start = MPI_Wtime();
  sim.run(steps);
  return MPI_Wtime() - start;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Only the first rank has `threaded`.
void check_same_bits(Simulation& shared, std::optional<Simulation>& threaded) {
  using namespace detail;
  on_all_ranks(shared, "check_same_bits", {}, [&](Peers& peers) {
    for (const Field& field : shared.fields()) {
      const SharedArray array = shared_array(shared, field);
      const auto compare = [&](const Box& block, std::span<char> bytes) {
        const Hold hold = hold_of(threaded->array(field), Intent::read);
        if (std::memcmp(packed_elements(hold.view(), block).data(), bytes.data(), bytes.size()) != 0)
          fail("ranks and threads disagree on ", quote(field.name()), " in ", block);
      };
      stream_out(peers, array, array.elements(array.whole), StreamOrder::fortran, compare);
    }
  });
}

/// The time that a rank takes to learn one number of every other.
double seconds_to_gather(detail::Peers& peers) {
  std::vector<double> seconds(9);
  peers.together([&] {
    for (double& taken : seconds) {
      const double start = MPI_Wtime();
      static_cast<void>(peers.gather(start));
      taken = MPI_Wtime() - start;
    }
  });
  return median_of(seconds);
}

void compare(const Request& request, int rank, int ranks) {
  const RankWorkload workload = rank_workloads().at(request.workload)(request.settings);
  const auto started = [&](const Grid& grid) {
    Simulation sim(workload.program, grid, {.plan = {.tile = request.mode == "tiles"}});
    workload.start(sim);
    sim.run(workload.steps);  // compiles
    return sim;
  };
  const Grid grid(workload.shape);
  omp_set_num_threads(1);
  Simulation shared = started(mpi::distribute(grid, MPI_COMM_WORLD, {.ranks = request.split}));
  omp_set_num_threads(ranks);
  std::optional<Simulation> threaded;
  if (rank == 0) threaded = started(grid);
  sleep_until_all_are_here();

  std::vector<double> with_threads, with_ranks, waiting;
  for (int round = 0; round < request.settings.rounds; ++round) {
    omp_set_num_threads(ranks);
    with_threads.push_back(threaded ? seconds_for(*threaded, workload.steps) : 0);
    sleep_until_all_are_here();
    omp_set_num_threads(1);
    meter() = {};
    with_ranks.push_back(seconds_for(shared, workload.steps));
    waiting.push_back(meter().waiting);
  }
  std::array most{meter().sent.messages, meter().sent.bytes};
  MPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  double waited = median_of(waiting) / ranks;
  MPI_Allreduce(MPI_IN_PLACE, &waited, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  const double gather = seconds_to_gather(detail::peers_of(shared.grid()));
  check_same_bits(shared, threaded);
  if (rank != 0) return;

  if (request.shows_plan) std::cout << "threads:\n" << threaded->plan() << "\nrank 0:\n" << shared.plan() << std::flush;
  const double steps = workload.steps, updates = static_cast<double>(grid.whole().cells()) * steps;
  const double on_threads = median_of(with_threads), on_ranks = median_of(with_ranks);
  fmt::print("{} on {}, split {}: the same bits\n", request.workload, fmt::join(workload.shape, "x"),
             fmt::join(shared.grid().sharing()->decomposition.slabs(), "x"));
  fmt::print("  threads {:.1f}, ranks {:.1f} million cells/s, ratio {:.2f}\n", updates / on_threads / 1e6,
             updates / on_ranks / 1e6, on_threads / on_ranks);
  fmt::print("  a step takes {:.3f} ms, of which a rank waits {:.3f} ms; a bare gather takes {:.3f} ms\n",
             1e3 * on_ranks / steps, 1e3 * waited / steps, 1e3 * gather);
  fmt::print("  a rank gives MPI at most {:.0f} bytes and {:.3g} messages per step\n", most[1] / steps,
             most[0] / steps);
}

/// The exchanges of so many runs of a block. Each side of a branch counts half.
void add_planned(const detail::Plan& plan, const detail::Block& block, double runs, Sent& sent) {
  using namespace detail;
  for (const Task& task : block) {
    if (const auto* exchange = task.as<RankTask>(); exchange != nullptr && exchange->kind == RankTask::Kind::send) {
      const auto [messages, bytes] = traffic_of(plan, *exchange->exchange);
      sent = {sent.messages + runs * static_cast<double>(messages), sent.bytes + runs * static_cast<double>(bytes)};
    } else {
      const auto* loop = task.as<LoopTask>();
      const double times = loop != nullptr                    ? static_cast<double>(loop->count)
                           : task.as<BranchTask>() != nullptr ? 0.5
                                                              : 1;
      for_each_block(task, [&](const Block& inner) { add_planned(plan, inner, runs * times, sent); });
    }
  }
}

/// Plans without tiles, so that the counts hold for any machine. The size is that of one rank's part.
void count_messages(const Request& request) {
  const auto make = rank_workloads().at(request.workload);
  const Index part = make(request.settings).shape;
  const Index thousand = part.size() == 3 ? Index{10, 10, 10} : Index{25, 40};
  const Index slabs = request.split.empty() ? thousand : Index(request.split);
  if (slabs.size() != part.size()) detail::fail("'--split' needs a count for each of the ", part.size(), " axes");
  int inner_rank = 0;
  for (const std::int64_t count : slabs) inner_rank = static_cast<int>(inner_rank * count + (count - 1) / 2);
  Settings whole{.steps = request.settings.steps};
  for (int axis = 0; axis < part.size(); ++axis) whole.size.push_back(part[axis] * slabs[axis]);
  const RankWorkload workload = make(whole);
  const double start = MPI_Wtime();
  const detail::Plan plan =
      detail::make_plan({.program = workload.program,
                         .grid = Grid(workload.shape).shared_by({{workload.shape, slabs}, inner_rank, slabs})});
  const double seconds = MPI_Wtime() - start;
  if (request.shows_plan) std::cout << plan << std::flush;
  Sent sent;
  add_planned(plan, plan.step, 1, sent);
  fmt::print(
      "{} with {} on each of {} ranks: an inner one exchanges {:.0f} bytes in {:.3g} messages per step; planned in "
      "{:.2f} s\n",
      request.workload, fmt::join(part, "x"), fmt::join(slabs, "x"), sent.bytes, sent.messages, seconds);
}

void add_options(CLI::App& app, Request& request) {
  Settings& settings = request.settings;
  app.add_option("workload", request.workload)->required()->check(CLI::IsMember(rank_workloads()));
  app.add_option("mode", request.mode, "'sweeps' turns tiles off, and 'count' only plans, for 1,000 ranks or the split")
      ->check(CLI::IsMember({"tiles", "sweeps", "count"}))
      ->capture_default_str();
  app.add_option_function<std::string>(
      "--size", [&](const std::string& text) { settings.size = parse_size(text); },
      "Cells, such as 384 or 512x512x80; with 'count', those of one rank");
  app.add_option_function<std::string>(
      "--split", [&](const std::string& text) { request.split = parse_size(text); }, "Ranks per axis, such as 1x4x4");
  app.add_option("--steps", settings.steps, "Steps in a round")->check(CLI::Range(1, 1'000'000));
  app.add_option("--rounds", settings.rounds, "Turns that each side takes")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_flag("--plan", request.shows_plan, "Print the plans");
}

int run_command(int argc, char** argv, int rank, int ranks) {
  CLI::App app("Sets n ranks of one thread against one rank of n threads. Start it with: mpirun -n N --bind-to none");
  Request request;
  add_options(app, request);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return rank == 0 ? app.exit(error) : error.get_exit_code();
  }
  if (request.mode != "count") compare(request, rank, ranks);
  if (request.mode == "count" && rank == 0) count_messages(request);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  int level = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int status = EXIT_FAILURE;
  try {
    status = weft::bench::run_command(argc, argv, rank, ranks);
  } catch (const std::exception& error) {
    if (rank == 0) {
      fmt::print(stderr, "weft-bench-mpi: {}\n", error.what());
      MPI_Abort(MPI_COMM_WORLD, status);  // the others may be waiting for what this rank does alone
    }
  }
  MPI_Finalize();
  return status;
}
