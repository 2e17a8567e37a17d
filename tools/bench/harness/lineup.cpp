#include "tools/bench/harness/lineup.hpp"

#include "tools/bench/gpu/rivals.hpp"
#include "tools/bench/rivals/copy.hpp"

namespace weft::bench {

void Lineup::add(Contender contender) {
  if (wants(contender.name)) contenders_.push_back(std::move(contender));
}

void Lineup::add_weft(const std::function<Contender(const CreateKernelConfig&)>& make) {
  if (!wants("weft")) return;
  for (const WeftVariant& variant : settings_.variants) {
    Contender contender = make(variant.config);
    contender.name = "weft";
    contender.variant = variant.name;
    add(std::move(contender));
  }
}

void Lineup::add_simulation(const std::function<Contender(const SimulationOptions&)>& make) {
  auto variant = settings_.variants.begin();
  add_weft([&](const CreateKernelConfig&) {
    return finished(make({.device = settings_.device, .plan = (variant++)->plan}));
  });
}

Contender Lineup::finished(const Contender& contender) const {
  return settings_.device.is_host() ? contender : gpu::waited_for(contender, detail::Gpu::of(settings_.device), 1);
}

void Lineup::add_copy() {
  if (!wants("copy")) return;
  if (!settings_.device.is_host()) {
    add(gpu::copy(detail::Gpu::of(settings_.device), report_.updates * report_.bytes_per_update));
    return;
  }
  static StreamingCopy copy;  // one for all workloads, because its buffers are slow to set up
  add({.name = "copy",
       .run = [] { copy.run(); },
       .check =
           [] {
             copy.run();
             return copy.copied() ? 0.0 : 1.0;
           },
       .time_scale = report_.updates * report_.bytes_per_update / copy.traffic()});
}

Report Lineup::run(double tolerance) {
  report_.timings = run_contest(contenders_, settings_.rounds, tolerance);
  return report_;
}

}  // namespace weft::bench
