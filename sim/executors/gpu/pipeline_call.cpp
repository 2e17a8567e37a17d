#include "weft/sim/executors/gpu/pipeline_call.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/error.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/jit/gpu/verdicts.hpp"
#include "weft/plan/schedule/pipeline_tiles.hpp"
#include "weft/plan/tile_trials.hpp"
#include "weft/runtime/memory/layout.hpp"
#include "weft/targets/gpu/print/pipeline.hpp"

namespace weft::detail {
namespace {

/// What a trial would leave changed for the run after it.
std::set<int> arrays_updated_in_place(const Pipeline& line) {
  std::set<int> fields;
  for (const Pipeline::Value& value : line.values) {
    const int field = value.variable.field;
    if (value.is_loaded() && !value.needed.empty() && line.anchors.contains(field)) fields.insert(field);
  }
  return fields;
}

/// A rank may have nothing to store.
Pipeline pipeline_or_none(const Plan& plan, const TiledTask& task) {
  OrRefusal<Pipeline> line = pipeline_of(plan, task);
  return std::holds_alternative<Pipeline>(line) ? std::get<Pipeline>(std::move(line)) : Pipeline{};
}

}  // namespace

PipelineCall::PipelineCall(const TiledTask& task, Workspace& workspace, const DeviceScalars& scalars, Walk opening,
                           Walk apart)
    : task_(task),
      plan_(workspace.plan),
      arrays_(workspace.arrays),
      gpu_(Gpu::of(arrays_.placement().device)),
      line_(pipeline_or_none(plan_, task)),
      layouts_(layouts()),
      opening_(std::move(opening)),
      apart_(std::move(apart)),
      launches_(task, workspace, scalars, printers()) {}

std::vector<PipelineLayout> PipelineCall::layouts() const {
  const GpuProperties& card = gpu_.properties();
  if (line_.stages.empty()) return {};
  if (task_.trials->limits().measures) return layouts_to_try(plan_, line_, card);
  const Schedule& schedule = task_.schedule;
  std::optional<PipelineLayout> layout =
      schedule.is_given ? layout_in_tiles(plan_, line_, schedule.shape, card) : likely_layout(plan_, line_, card);
  return layout ? std::vector{std::move(*layout)} : std::vector<PipelineLayout>();
}

std::vector<FixedLaunches::Printer> PipelineCall::printers() const {
  std::vector<FixedLaunches::Printer> ways;
  ways.reserve(layouts_.size());
  for (const PipelineLayout& layout : layouts_) {
    ways.emplace_back([this, &layout](const std::vector<FixedCall>& calls, std::span<const int> arrays) {
      return print_pipeline(calls, arrays, line_, layout, gpu_.properties());
    });
  }
  return ways;
}

void PipelineCall::list_code(CodeWanted& wanted) {
  // A run may be too short for any time block.
  const std::optional<std::size_t> choice = steps() > 1 ? alone_choice() : known_choice();
  if (choice.value_or(alone_choice()) == alone_choice()) wanted.add_kernels(task_.alone);
  std::ranges::move(launches_.jobs(choice), std::back_inserter(wanted.jobs));
}

bool PipelineCall::add_to(LaunchQueue& queue, Clock clock) {
  try {
    launches_.rehearse(clock);
  } catch (const Error&) {
    return false;  // the single kernels get as far as that scalar, and refuse it again
  }
  if (!choice_) choose(queue);
  const char* not_chosen = layouts_.empty() ? "no tile suits these cells on this card" : "they were faster in a trial";
  task_.trials->note_obstacle(*choice_ == alone_choice() ? not_chosen : make_spares(queue));
  if (task_.trials->obstacle()) {
    if (!spares_.empty()) queue.flush_once();
    spares_.clear();
    return false;
  }
  add_layout_to(queue, *choice_);
  for (auto& [field, spare] : spares_) arrays_.trade_memory(field, spare);
  launches_.steps().advance();
  return true;
}

void PipelineCall::add_layout_to(LaunchQueue& queue, std::size_t layout) {
  std::vector<void*> addresses;
  addresses.reserve(spares_.size());
  for (const auto& [field, spare] : spares_) addresses.push_back(spare.data);
  opening_(queue);
  launches_.launch(queue, layout, addresses);
}

bool PipelineCall::has_room_for(const std::set<int>& fields) const {
  std::int64_t bytes = 0;
  for (const int field : fields) bytes += span_bytes(arrays_.buffer(field));
  return 2 * static_cast<std::size_t>(bytes) <= gpu_.free_bytes();
}

std::optional<std::string> PipelineCall::make_spares(LaunchQueue& queue) {
  const auto name = [&](int field) { return quote(plan_.fields[field].field.name()); };
  std::set<int> missing;
  for (const int field : line_.doubled) {
    const FieldPlan& entry = plan_.fields[field];
    // The kernel writes no more than the ghosts that the plan knows. A rank's deeper layers are fetched anew.
    const Box planned = grown(entry.part, plan_.grid.sharing() != nullptr ? entry.halo : entry.ghost);
    if (!entry.is_transient() && arrays_.array(field).box() != planned)
      return concat("the array of ", name(field), " has more ghost layers than a second copy would keep; give it ",
                    entry.ghost);
    if (!storage_of(arrays_.array(field)).can_trade_memory(gpu_.device())) {
      return concat(name(field), " cannot trade places with a second copy, since its memory is your own or a guard ",
                    "has given you its address; bind a new Array to it");
    }
    const auto spare = spares_.find(field);
    if (spare == spares_.end() || !spare->second.suits(arrays_.buffer(field))) missing.insert(field);
  }
  if (missing.empty()) return std::nullopt;
  if (!has_room_for(missing)) return "the card lacks the room for a second copy of " + name(*missing.begin());
  queue.flush_once();
  for (const int field : missing) spares_[field] = spare_copy(arrays_.buffer(field), gpu_, queue.stream());
  return std::nullopt;
}

TileSize PipelineCall::size_of_choice(std::size_t choice) const {
  return choice == alone_choice() ? TileSize{} : TileSize{layouts_[choice].options.tile, steps()};
}

std::string PipelineCall::key() const {
  std::string text = concat("pipeline ", WEFT_VERSION, ' ', launches_.identity());
  for (const PipelineLayout& layout : layouts_)
    text += concat(layout.options.tile, layout.options.blocks, ' ', layout.carried_registers, ' ');
  return text;
}

std::optional<std::size_t> PipelineCall::known_choice() const {
  const bool has_choice = task_.trials->limits().measures && !layouts_.empty();
  return has_choice ? find_verdict(gpu_, key(), alone_choice() + 1) : std::optional<std::size_t>(0);
}

void PipelineCall::choose(LaunchQueue& queue) {
  const std::optional<std::size_t> known = known_choice();
  const std::vector<double> seconds = known ? std::vector<double>() : measure(queue);
  const std::size_t winner = seconds.empty() ? known.value_or(0) : winner_of(seconds);
  choice_ = winner;
  if (!seconds.empty()) keep_verdict(gpu_, key(), winner);
  std::vector<TileTrials::Result> results;
  for (std::size_t choice = 0; choice < seconds.size(); ++choice) {
    const TileTrials::Result result{size_of_choice(choice), seconds[choice] / steps()};
    const auto same = std::ranges::find(results, result.size, &TileTrials::Result::size);
    if (same == results.end()) {
      results.push_back(result);
    } else {
      same->seconds_per_step = std::min(same->seconds_per_step, result.seconds_per_step);
    }
  }
  task_.trials->settle(std::move(results), size_of_choice(winner));
}

std::vector<double> PipelineCall::measure(LaunchQueue& queue) {
  const std::set<int> updated = arrays_updated_in_place(line_);
  const auto is_foreign = [&](int field) { return storage_of(arrays_.array(field)).foreign_memory().has_value(); };
  if (make_spares(queue) || std::ranges::any_of(updated, is_foreign) || !has_room_for(updated)) return {};
  queue.flush_once();  // trials run at once, on what the earlier kernels leave
  compile_in_parallel(launches_.jobs(std::nullopt));
  void* const stream = queue.stream();
  launches_.claim();
  std::vector<std::pair<void*, SpareMemory>> saved;
  saved.reserve(updated.size());
  for (const int field : updated)
    saved.emplace_back(arrays_.buffer(field).data, spare_copy(arrays_.buffer(field), gpu_, stream));
  const auto restore = [&] {
    queue.flush_once();
    for (const auto& [data, copy] : saved)
      gpu_.copy({.to = data, .from = copy.data, .bytes = static_cast<std::size_t>(copy.bytes)}, stream);
    gpu_.synchronize(stream);
  };

  std::vector<Contender> contenders;
  contenders.reserve(layouts_.size() + 1);
  for (std::size_t layout = 0; layout < layouts_.size(); ++layout) {
    contenders.emplace_back([&, layout] {
      add_layout_to(queue, layout);
      queue.flush_once();
    });
  }
  contenders.emplace_back([&] {
    apart_(queue);
    queue.flush_once();
    launches_.steps().go_back();
  });
  try {
    std::vector<double> seconds = time_contenders(contenders, gpu_, stream);
    restore();
    return seconds;
  } catch (...) {
    restore();
    throw;
  }
}

}  // namespace weft::detail
