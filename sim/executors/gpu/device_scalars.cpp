#include "weft/sim/executors/gpu/device_scalars.hpp"

#include <algorithm>
#include <span>

#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/float_mode.hpp"
#include "weft/jit/gpu/queued_kernel.hpp"

namespace weft::detail {

DeviceScalars::DeviceScalars(const QueuedTask& task, Workspace& workspace)
    : symbols_(workspace.symbols),
      gpu_(Gpu::of(workspace.arrays.placement().device)),
      stream_(workspace.arrays.placement().stream),
      written_(static_cast<int>(task.symbols.size())) {
  for (const SymbolPlan& entry : task.symbols) words_.push_back({&symbols_.slot(entry.symbol), entry.dtype});
}

int DeviceScalars::word_for(const Symbol& symbol, DType type) {
  SymbolSlot* slot = &symbols_.slot(symbol);
  const auto found =
      std::ranges::find_if(words_, [&](const Word& word) { return word.slot == slot && word.type == type; });
  const auto number = static_cast<int>(found - words_.begin());
  if (found == words_.end()) words_.push_back({slot, type});
  if (symbol.same_as(time_step_symbol())) time_ = number;
  return number;
}

std::optional<int> DeviceScalars::resident_word(const Symbol& symbol, DType type) {
  const bool is_written =
      std::ranges::count(std::span(words_).first(written_), &symbols_.slot(symbol), &Word::slot) > 0;
  return is_written || symbol.same_as(time_step_symbol()) ? std::optional(word_for(symbol, type)) : std::nullopt;
}

int DeviceScalars::add_group(const KernelFunction* reducer) {
  ScalarGroup& group = groups_.emplace_back(ScalarGroup{.reducer = reducer});
  if (reducer != nullptr) {
    partial_bytes_ = std::max(partial_bytes_, gpu_partial_bytes(reducer->body()));
    for (const Reduction& reduction : reducer->body().reductions)
      group.reduced.push_back(word_for(*reduction.symbol, reduction.result_type));
  }
  return static_cast<int>(groups_.size()) - 1;
}

void DeviceScalars::add_to_group(int group, const ScalarTask& task) {
  const Body& body = task.function.body();
  ScalarGroup::Formula formula{.function = &task.function, .result = word_for(task.symbol, body.fields.front().dtype)};
  for (const Input& input : body.inputs) formula.inputs.push_back(word_for(*input.symbol, input.type));
  groups_[group].formulas.push_back(std::move(formula));
}

void DeviceScalars::load() {
  if (words_.empty()) return;
  memory_ = gpu_.allocate(words_.size() * sizeof(std::uint64_t) + partial_bytes_);
  module_ = load_source(gpu_, print_scalar_kernels(groups_, gpu_.device().target()));
  set_word_ = gpu_.function(module_, gpu_set_word_entry);
  count_up_ = gpu_.function(module_, gpu_count_up_entry);
  for (int group = 0; group < std::ssize(groups_); ++group)
    entries_.push_back(gpu_.function(module_, gpu_scalars_entry(group)));
}

void DeviceScalars::upload() {
  const FloatModeScope mode(false);
  uploaded_step_ = symbols_.step();
  for (int number = 0; number < std::ssize(words_); ++number) {
    Word& word = words_[number];
    const auto& [symbol, value, total] = *word.slot;
    if (!value && number >= written_) refuse_unset(symbol);
    if (!value) continue;
    const std::uint64_t bits = (value->dtype() == word.type ? *value : symbol_value(symbol, word.type, *value)).bits();
    if (word.bits != bits) set(address(number), bits, stream_);
    word.bits = bits;
    word.defined = true;
  }
  // The checks of a call want a value for each symbol, although they do not depend on these.
  for (Word& word : std::span(words_).first(written_)) {
    if (!word.slot->value) word.slot->value = Scalar::from_bits(word.type, 0);
    word.bits.reset();
  }
}

void DeviceScalars::download() {
  if (time_ && symbols_.step() != uploaded_step_) words_[*time_].bits = symbols_.step();
  if (written_ == 0) return;
  std::vector<std::uint64_t> bits(written_);
  gpu_.copy({CopyKind::download, bits.data(), memory_.get(), bits.size() * sizeof(std::uint64_t)}, stream_);
  gpu_.synchronize(stream_);
  for (int number = 0; number < written_; ++number) {
    Word& word = words_[number];
    word.slot->value.reset();
    if (!word.defined) continue;
    word.slot->value = Scalar::from_bits(word.type, bits[number]);
    word.bits = word.slot->value->bits();
  }
}

void DeviceScalars::set(std::uint64_t* word, std::uint64_t bits, void* stream) const {
  std::array<void*, 2> arguments{static_cast<void*>(&word), &bits};
  gpu_.launch(set_word_, {}, arguments.data(), stream);
}

void DeviceScalars::run_group(int group, void* stream) {
  std::array<void*, 2> values{address(0), partials()};
  std::array<void*, 2> arguments{static_cast<void*>(&values.front()), static_cast<void*>(&values.back())};
  gpu_.launch(entries_[group], {}, arguments.data(), stream);
  for (const int word : groups_[group].reduced) words_[word].defined = true;
  for (const ScalarGroup::Formula& formula : groups_[group].formulas) words_[formula.result].defined = true;
}

void DeviceScalars::count_step(void* stream) const {
  if (!time_) return;
  void* word = address(*time_);
  void* argument = static_cast<void*>(&word);
  gpu_.launch(count_up_, {}, &argument, stream);
}

}  // namespace weft::detail
