// weft-bench: Weft beside a memory copy, plain loops and Halide on the standard workloads.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/bench/gpu/sweeps.hpp"
#include "tools/bench/rivals/halide.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench {
namespace {

struct Workload {
  std::string name;
  std::string description;
  Report (*on_cpu)(const Settings&);
  Report (*on_gpu)(const Settings&) = nullptr;
  bool is_application = false;
};

Workload application(const std::string& name, const std::string& description, Report (*run)(const Settings&)) {
  return {name, description, run, run, true};
}

const std::set<std::string> all_contenders{"weft", "unplanned", "copy",   "plain", "halide",
                                           "bare", "checked",   "kernel", "eager", "program"};

const std::vector<Workload> all_workloads{
    {"jacobi7", "the mean of a cell and its six neighbours", workloads::jacobi7, gpu::jacobi7},
    {"jacobi7-f32", "the same in f32", nullptr, gpu::jacobi7_f32},
    {"wave25", "a wave step with an order-8 Laplacian", workloads::wave25, gpu::wave25},
    {"lbm19", "D3Q19 lattice Boltzmann", workloads::lbm19, gpu::lbm19},
    {"lbm19-f16", "the same with 16-bit storage", nullptr, gpu::lbm19_f16},
    {"hdiff", "flux-limited horizontal diffusion", workloads::hdiff, gpu::hdiff},
    {"jacobi7x32", "32 steps of jacobi7 as one Program", workloads::jacobi7_steps, gpu::jacobi7_steps},
    {"jacobi7x32-periodic", "the same with periodic boundaries", workloads::jacobi7_periodic_steps,
     gpu::jacobi7_periodic_steps},
    {"wave25x32", "32 steps of wave25", workloads::wave25_steps, gpu::wave25_steps},
    {"wave25x32-source", "the same with a source and a line of receivers", workloads::wave25_source_steps,
     gpu::wave25_source_steps},
    {"wave25x32-survey", "the same with points between the cells, a log and snapshots", workloads::wave25_survey,
     workloads::wave25_survey},
    {"wave25x32-energy", "the same with a log of the energy", workloads::wave25_energy, workloads::wave25_energy},
    {"wave25-gradient", "the gradient of 1,000 wave steps, with room for 30 states", workloads::wave25_gradient,
     workloads::wave25_gradient},
    {"lbm19x32", "32 steps of lbm19", workloads::lbm19_steps, gpu::lbm19_steps},
    {"tridiagonal", "a Thomas solve in every column", workloads::tridiagonal, workloads::tridiagonal},
    {"cg", "20 iterations of conjugate gradients", workloads::cg, workloads::cg},
    {"jacobi7-tensors", "jacobi7 written with slices, beside its kernel", workloads::jacobi7_tensors,
     workloads::jacobi7_tensors},
    {"jacobi7x32-tensors", "32 steps of that as a loop, beside their Program", workloads::jacobi7_tensor_steps,
     workloads::jacobi7_tensor_steps},
    {"hdiff-tensors", "hdiff written with slices, beside its kernel", workloads::hdiff_tensors,
     workloads::hdiff_tensors},
    {"dg-tensors", "a discontinuous Galerkin operator, compiled and eager", workloads::dg_tensors,
     workloads::dg_tensors},
    application("elastic4", "elastic waves of order 4, with a free surface and a sponge", workloads::elastic4),
    application("elastic8", "the same of order 8", workloads::elastic8),
    application("fdtd", "Maxwell's equations with absorbing layers", workloads::fdtd),
    application("lbm-sphere", "lattice Boltzmann flow past a sphere, and its drag", workloads::lbm_sphere),
    application("weno-rk3", "Euler's equations by WENO5 and Runge-Kutta", workloads::weno_rk3),
    application("weno-rk3-tensors", "the same as array code", workloads::weno_rk3_tensors),
    application("swe", "the shallow water equations by Runge-Kutta", workloads::shallow_water),
    application("swe-tensors", "the same as array code", workloads::shallow_water_tensors),
    application("cloverleaf", "the CloverLeaf hydrodynamics scheme", workloads::cloverleaf),
    application("multigrid", "V-cycles for Poisson's equation", workloads::multigrid),
    {"jacobi7-compile", "from jacobi7's formulas to a bound kernel", workloads::jacobi7_compile},
    {"wave25-compile", "the same for wave25", workloads::wave25_compile},
    {"hdiff-compile", "the same for hdiff", workloads::hdiff_compile},
    {"call", "a bound kernel on a tiny grid", workloads::call},
    {"dot", "a dot product", workloads::dot},
    {"red-black", "a Gauss-Seidel sweep in place", workloads::red_black},
    {"bounce-back", "a lattice Boltzmann boundary over an index list", workloads::bounce_back},
    {"d3q27-compile", "compile time and memory of a D3Q27 kernel", workloads::d3q27_compile},
    {"d3q27x10-compile", "the same for a kernel ten times its size", workloads::d3q27x10_compile},
};

struct Request {
  std::vector<std::string> workloads;
  std::vector<std::string> sizes;
  std::vector<std::string> contenders;
  std::vector<std::string> cpu_optims;
  std::vector<std::string> gpu_optims;
  std::vector<std::string> plans;
  std::string device = "cpu";
  std::optional<int> steps;
  int rounds = 7;
  bool first_run = false;
  bool json = false;
};

void describe_options(CLI::App& app, Request& request) {
  std::vector<std::string> names;
  std::string footer = "Workloads:\n";
  for (const Workload& workload : all_workloads) {
    names.push_back(workload.name);
    footer += fmt::format("  {:<20}{}\n", workload.name, workload.description);
  }
  app.footer(footer);
  app.add_option("workloads", request.workloads, "Which to run; all if none is named")
      ->check(CLI::IsMember(names).description(""));
  app.add_option("--size", request.sizes, "Sizes in place of the standard one, such as 64,200x100x50")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--steps", request.steps, "Time steps of an application, in place of its standard number")
      ->check(CLI::Range(1, 1'000'000));
  app.add_option("--contenders", request.contenders, "Who takes part, such as weft,plain; all if not given")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(all_contenders));
  app.add_option("--cpu-optim", request.cpu_optims,
                 "Members of CpuOptimConfig, such as rows=2,block=0x32x0, or 'default'. Repeat it to compare several")
      ->allow_extra_args(false);
  app.add_option("--device", request.device, "Where to run: cpu, hip, cuda, cuda:1, ...")
      ->envname("WEFT_DEVICE")
      ->capture_default_str();
  app.add_option("--gpu-optim", request.gpu_optims, "Like --cpu-optim for GpuOptimConfig, such as block=32x4,march=16")
      ->allow_extra_args(false);
  app.add_option("--plan", request.plans, "Like --cpu-optim for PlanOptions, such as tile_steps=8,cpu.rows=2")
      ->allow_extra_args(false);
  app.add_option("--rounds", request.rounds, "Turns for each contender, of which the median counts")
      ->check(CLI::Range(5, 1000))
      ->capture_default_str();
  app.add_flag("--first-run", request.first_run,
               "Time only Weft's first run of an application, with its planning and compiling, and check nothing")
      ->excludes("--contenders", "--rounds");
  app.add_flag("--json", request.json, "Print JSON in place of the table");
}

// One for each size.
std::vector<Settings> settings_for(const Request& request) {
  Settings settings{.steps = request.steps,
                    .contenders = {request.contenders.begin(), request.contenders.end()},
                    .rounds = request.rounds,
                    .first_run = request.first_run,
                    .device = Device::parse(request.device)};
  if (settings.contenders.contains("halide") && halide::jacobi7().empty()) {
    throw std::invalid_argument("this build has no 'halide': run tools/setup bench, then build again");
  }
  if (settings.contenders.empty()) settings.contenders = all_contenders;
  for (const std::string& text : request.cpu_optims) settings.variants.push_back(parse_cpu_optim(text));
  for (const std::string& text : request.gpu_optims) settings.variants.push_back(parse_gpu_optim(text));
  for (const std::string& text : request.plans) settings.variants.push_back(parse_plan(text));
  if (settings.variants.empty()) settings.variants.emplace_back();
  for (WeftVariant& variant : settings.variants) variant.config.target = settings.device.target();

  std::vector<Settings> sized(std::max<std::size_t>(request.sizes.size(), 1), settings);
  for (std::size_t i = 0; i < request.sizes.size(); ++i) sized[i].size = parse_size(request.sizes[i]);
  return sized;
}

// A workload that fails is reported, and the others still run.
int run_request(const Request& request) {
  const std::vector<Settings> sized = settings_for(request);
  const Device device = sized.front().device;
  if (!request.json) fmt::print("{}\n\n", describe_machine(device));
  std::vector<Report> reports;
  int status = EXIT_SUCCESS;
  for (const Workload& workload : all_workloads) {
    const auto run = device.is_host() ? workload.on_cpu : workload.on_gpu;
    if (request.workloads.empty() ? run == nullptr : std::ranges::count(request.workloads, workload.name) == 0)
      continue;
    for (const Settings& settings : sized) {
      try {
        if (run == nullptr) throw std::invalid_argument(fmt::format("it does not run on '{}'", request.device));
        if (settings.steps && !workload.is_application) throw std::invalid_argument("it takes no '--steps'");
        if (settings.first_run && !workload.is_application) throw std::invalid_argument("it takes no '--first-run'");
        reports.push_back(run(settings));
        if (!request.json) fmt::print("{}\n", to_table(reports.back()));
      } catch (const std::exception& error) {
        fmt::print(stderr, "weft-bench: {}: {}\n", workload.name, error.what());
        status = EXIT_FAILURE;
      }
      std::fflush(stdout);
    }
  }
  if (request.json) fmt::print("{}", to_json(reports, device));
  return status;
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) try {
  CLI::App app("Times Weft beside a memory copy, plain loops and Halide, and checks every result.", "weft-bench");
  weft::bench::Request request;
  weft::bench::describe_options(app, request);
  CLI11_PARSE(app, argc, argv);
  return weft::bench::run_request(request);
} catch (const std::exception& error) {
  fmt::print(stderr, "weft-bench: {}\n", error.what());
  return EXIT_FAILURE;
}
