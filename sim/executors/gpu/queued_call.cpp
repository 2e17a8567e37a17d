#include "weft/sim/executors/gpu/queued_call.hpp"

namespace weft::detail {
namespace {

std::vector<std::optional<int>> words_of_symbols(const Body& body, DeviceScalars& scalars) {
  std::vector<std::optional<int>> words;
  for (const Input& input : body.inputs) {
    if (input.symbol) words.push_back(scalars.resident_word(*input.symbol, input.type));
  }
  return words;
}

std::vector<int> inputs_with_words(const std::vector<std::optional<int>>& words) {
  std::vector<int> inputs;
  for (int input = 0; input < std::ssize(words); ++input) {
    if (words[input]) inputs.push_back(input);
  }
  return inputs;
}

}  // namespace

QueuedCall::QueuedCall(const KernelTask& task, Workspace& workspace, DeviceScalars& scalars)
    : arguments_(task, workspace),
      scalars_(scalars),
      words_(words_of_symbols(task.function.body(), scalars)),
      code_(workspace.executables.variants_of(task.function, inputs_with_words(words_))),
      autotuner_(*code_.variants) {
  if (task.function.body().reductions.empty() && code_.variants->partial_bytes() > 0)
    own_partials_ = Gpu::of(workspace.arrays.placement().device).allocate(code_.variants->partial_bytes());
}

std::unique_ptr<QueuedKernel> QueuedCall::prepare(void* stream) {
  CheckedCall call = arguments_.check(arguments_.buffers(), arguments_.task().box);
  if (call.empty) return nullptr;
  code_.numbers.add_to(call.invocation);
  for (const int input : inputs_with_words(words_)) {
    call.invocation.scalars[input] = std::uint64_t{reinterpret_cast<std::uintptr_t>(scalars_.address(*words_[input]))};
  }
  const Gpu& gpu = Gpu::of(arguments_.arrays().placement().device);
  const GpuOptimConfig& options = code_.variants->options();
  return std::make_unique<QueuedKernel>(*code_.variants,
                                        options.autotune ? autotuner_.best(call.invocation, gpu, stream) : options,
                                        call.invocation, gpu);
}

void QueuedCall::enqueue(void* stream) {
  const std::vector<Scalar>& symbols = arguments_.read_symbols();
  const auto& kernel = prepared_.get(arguments_.key(), [&] { return prepare(stream); });
  if (!kernel) {
    const Body& body = arguments_.body();
    for (std::size_t i = 0; i < body.reductions.size(); ++i) {
      const Scalar identity = identity_of(body.reductions[i].combine, body[body.reductions[i].value].type);
      for (int word = first_word_of_total(body, i); word < first_word_of_total(body, i + 1); ++word)
        scalars_.set(scalars_.partials() + word, identity.bits(), stream);
    }
    return;
  }
  for (int input = 0; input < std::ssize(symbols); ++input) {
    if (!words_[input]) kernel->set_scalar(input, symbols[input]);
  }
  arguments_.arrays().claim(arguments_.task());
  kernel->enqueue(own_partials_ ? own_partials_.get() : scalars_.partials(), stream);
}

void QueuedCall::add_to_key(CallKey& key) {
  const std::vector<Scalar>& symbols = arguments_.read_symbols();
  for (std::size_t input = 0; input < symbols.size(); ++input) {
    if (!words_[input]) key.push_back(symbols[input].bits());
  }
}

}  // namespace weft::detail
