#include "tools/weft/timing/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <utility>

#include "tools/weft/execute/job.hpp"
#include "tools/weft/show/forms.hpp"
#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/runtime/machine.hpp"

namespace weft::tool {
namespace {

/// Seconds per cell of a kernel from one array into another, at its best.
double best_seconds(const KernelFunction& function, Device device, DType type, const Index& shape) {
  const Array from(shape, {.dtype = type}), to(shape, {.dtype = type});
  fill_array(from, 1 + coord(0) * 1e-6);
  std::vector<Argument> arguments;
  for (const detail::FieldUse& use : function.body().fields) arguments.emplace_back(use.field, use.written ? to : from);
  const BoundKernel bound =
      compile(function).bind(arguments, {.device = device.is_host() ? std::nullopt : std::optional(device)});
  const Stopwatch watch([&] { bound(); }, [&] { to.flush(); });
  double best = HUGE_VAL;
  for (int round = 0; round < 5; ++round) best = std::min(best, watch.seconds_per_call());
  return best / static_cast<double>(shape.product());
}

/// f32 if the subject computes in that and in nothing wider. The weights of points do not count.
DType roof_type(const std::vector<Part>& parts) {
  const auto uses = [&](DType type) {
    return std::ranges::any_of(parts, [&](const Part& part) {
      return part.cells > 0 && std::ranges::any_of(part.function.body().fields, [&](const detail::FieldUse& use) {
               return detail::loaded_type(use.dtype) == type;
             });
    });
  };
  return uses(f32) && !uses(f64) ? f32 : f64;
}

}  // namespace

Stopwatch::Stopwatch(std::function<void()> start, std::function<void()> wait)
    : start_(std::move(start)), wait_(std::move(wait)) {
  constexpr double shortest_round = 0.02;
  first = seconds_per_call();
  for (warm = seconds_per_call(); warm * static_cast<double>(calls_) < shortest_round; warm = seconds_per_call())
    calls_ *= 4;
}

double Stopwatch::seconds_per_call() const {
  const auto began = std::chrono::steady_clock::now();
  for (std::int64_t call = 0; call < calls_; ++call) start_();
  wait_();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() / static_cast<double>(calls_);
}

TimedJob::TimedJob(const Subject& its_subject, const Request& request)
    : subject(its_subject),
      job(timeable_job(its_subject, request)),
      watch([this] { job->start(); }, [this] { job->wait(); }) {}

std::unique_ptr<Job> timeable_job(const Subject& subject, const Request& request) {
  std::unique_ptr<Job> job = Job::make(subject, request, Job::Purpose::timing);
  if (job->cells() == 0)
    fail("no cell is computed at the size ", size_text(job->size()), ", so there is nothing to time");
  return job;
}

std::vector<Part> statements_of(const Subject& subject, Job& job) {
  if (job.simulation() != nullptr) return written_parts(job.simulation()->plan());
  return {{*subject.script().kernel}};
}

std::vector<Timing> time_in_turns(const std::vector<const TimedJob*>& jobs, int rounds) {
  std::vector<Timing> timings;
  for (const TimedJob* timed : jobs) {
    Job& job = *timed->job;
    const double cells = job.cells() * static_cast<double>(job.steps());
    const CostSummary cost = cost_of(statements_of(timed->subject, job));
    timings.push_back({timed->subject.device(), job.size(), job.steps(), cells, cells * cost.flops, cells * cost.bytes,
                       timed->watch.first});
  }
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < jobs.size(); ++i) timings[i].rounds.push_back(jobs[i]->watch.seconds_per_call());
  }
  for (Timing& timing : timings) std::ranges::sort(timing.rounds);
  return timings;
}

Roof measure_roof(const Subject& subject, const std::vector<Part>& statements) {
  const Device device = subject.device();
  const DType type = roof_type(statements);
  const Script& script = subject.script();
  const std::optional<CpuOptimConfig>& wishes =
      script.kernel ? script.kernel->config().cpu_optim : script.plan.cpu_optim;
  const Field from("from", 2, {.dtype = type}), to("to", 2, {.dtype = type});
  CreateKernelConfig config{.target = device.target()};
  if (device.is_host()) config.cpu_optim = {.threads = wishes ? wishes->threads : std::nullopt};

  constexpr std::int64_t row = 4096;
  const std::int64_t bytes =
      device.is_host() ? std::clamp<std::int64_t>(4 * detail::host_cpu().whole_l3_bytes, 1 << 27, 1 << 30) : 1 << 30;
  const double copy =
      best_seconds(create_kernel(to() = from(), config), device, type, {row, bytes / row / size_of(type)});

  // Enough independent chains to fill the pipelines, in few enough registers. `let` keeps them interleaved.
  constexpr int chains = 12;
  constexpr int depth = 48;
  std::vector<Assignment> steps;
  std::vector<Expr> values;
  values.reserve(chains);
  for (int chain = 0; chain < chains; ++chain) values.push_back(from() + chain);
  for (int k = 0; k < chains * depth; ++k) {
    const Symbol next(concat('x', k));
    steps.push_back(let(next, fma(values[k % chains], 0.5, 0.5)));
    values[k % chains] = next;
  }
  Expr total = values[0];
  for (int chain = 1; chain < chains; ++chain) total += values[chain];
  steps.push_back(to() = total);
  if (config.cpu_optim) {
    config.cpu_optim->rows = 1;
    config.cpu_optim->lanes = (16 << static_cast<int>(detail::host_instruction_set())) / size_of(type);
  }
  const KernelFunction busy = create_kernel(steps, config);
  const double compute = best_seconds(busy, device, type, {row, 16 * describe(device).cores});
  return {2 * size_of(type) / copy, cost_of({{busy}}).flops / compute, type};
}

std::string short_name(const Subject& subject, const Source& source) {
  const std::string file = std::filesystem::path(source.origin).stem();
  return !file.empty() ? file : subject.script().kernel ? subject.script().kernel->name() : "program";
}

std::string with_prefix(double amount, std::string_view unit) {
  constexpr std::array prefixes{"n", "µ", "m", "", "k", "M", "G", "T", "P"};
  // 999.5 would round to four digits.
  const int power = amount > 0 ? std::clamp(static_cast<int>(std::floor(std::log10(amount / 0.9995) / 3)), -3, 5) : 0;
  return fmt::format("{:.3g} {}{}", amount / std::pow(1000.0, power), prefixes.at(power + 3), unit);
}

}  // namespace weft::tool
