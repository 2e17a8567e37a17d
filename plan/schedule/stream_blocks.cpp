// Chains of kernels become skewed tiles along one axis. What no block can compute by itself runs on the CPU, where the
// arrays are.
#include <algorithm>
#include <map>

#include "weft/ir/core/message.hpp"
#include "weft/plan/schedule/chain.hpp"
#include "weft/plan/schedule/deep_halos.hpp"
#include "weft/plan/schedule/passes.hpp"
#include "weft/plan/schedule/skew_parts.hpp"
#include "weft/plan/schedule/windows.hpp"

namespace weft::detail {
namespace {

constexpr int usual_streamed_steps = 32;
/// Larger blocks copy no faster, and leave the first and the last of them longer without company.
constexpr std::int64_t usual_block_bytes = 64 << 20;

class BlockStreaming {
 public:
  BlockStreaming(Plan& plan, const PlanRequest& request)
      : plan_(plan), options_(request.options), streaming_(*request.streaming), users_(count_users(plan.step)) {}

  /// `passes` is how often the block is known to run in a row.
  void stream(Block& block, std::int64_t passes, const std::string& name) {
    const bool may_join = options_.optimize && options_.tile;
    const std::int64_t most = std::min<std::int64_t>(passes, options_.tile_steps.value_or(usual_streamed_steps));
    if (may_join && most > 1) {
      const std::string obstacle = across_steps(block, static_cast<int>(most), name);
      if (obstacle.empty()) return;
      plan_.reasons.push_back(concat(name, " streams its arrays anew each time: ", obstacle));
    }
    Block result;
    std::optional<Chain> chain(std::in_place, plan_, 1);
    const auto close = [&] {
      append_chain(chain->tasks(), result);
      chain.emplace(plan_, 1);
    };
    for (Task& task : block) {
      const auto* kernel = task.as<KernelTask>();
      const bool wraps =
          kernel != nullptr && (kernel->role == Role::exchange || kernel->role == Role::reverse_exchange);
      if (may_join && !wraps && add(*chain, task).empty()) continue;
      close();
      const std::string obstacle = wraps ? "it joins the ends of an axis" : add(*chain, task);
      if (obstacle.empty()) continue;
      if (kernel != nullptr) leave_to_host(task, obstacle);
      const auto* loop = task.as<LoopTask>();
      const std::int64_t count = loop != nullptr && !loop->until ? loop->count : 1;
      for_each_block(task, [&](Block& inner) { stream(inner, count, concat("the loop of ", count, " passes")); });
      result.push_back(std::move(task));
    }
    close();
    block = std::move(result);
  }

 private:
  std::string add(Chain& chain, const Task& task) const {
    const auto* kernel = task.as<KernelTask>();
    const std::optional<Field> list = kernel != nullptr ? kernel->function.config().index_field : std::nullopt;
    if (list && !plan_.fields[plan_.number_of(*list)].contents) return kernel->label + " runs over an index list";
    return chain.add(task);
  }

  void move_to_host(KernelTask& task) const {
    CreateKernelConfig config = task.function.config();
    config.target = Target::Cpu;
    config.jit = streaming_.host_jit;
    config.gpu_optim.reset();
    task.function = KernelFunction(task.function.assignments(), std::move(config));
  }

  void leave_to_host(Task& task, const std::string& why) {
    move_to_host(*task.as<KernelTask>());
    plan_.reasons.push_back(concat(task.as<KernelTask>()->label, " runs on the CPU: ", why));
  }

  /// The user's, or else the slowest that no sweep runs along.
  [[nodiscard]] int axis_for(const Chain& chain) const {
    if (streaming_.axis && *streaming_.axis < chain.rank() && !chain.is_swept(*streaming_.axis))
      return *streaming_.axis;
    int axis = chain.rank() - 1;
    while (chain.is_swept(axis)) --axis;
    return axis;
  }

  std::string across_steps(Block& block, int most, const std::string& name) {
    Chain chain(plan_, 1);
    for (const Task& task : block) {
      if (std::string obstacle = add(chain, task); !obstacle.empty()) return obstacle;
    }
    std::string obstacle = chain.obstacle_to_repeating();
    if (!obstacle.empty()) return obstacle;
    const int axis = axis_for(chain);
    // Other periodic axes are whole within a block, so their boundaries run on the device.
    for (int steps = most; steps > 1; steps = steps == 3 ? 2 : steps / 2) {
      TiledTask tiled{.body = block, .on_gpu = StreamedBlocks{axis}};
      obstacle = lay_out(steps, tiled);
      if (!obstacle.empty()) continue;
      plan_.reasons.push_back(concat(name, " streams its arrays once in ", steps, " steps"));
      block = {Task{std::move(tiled)}};
      return "";
    }
    return obstacle;
  }

  /// Halves a chain until its blocks fit.
  void append_chain(std::span<const Task> tasks, Block& block) {
    Chain chain(plan_, 1);
    for (const Task& task : tasks) chain.add(task);
    if (chain.rank() == 0) {
      block.insert(block.end(), tasks.begin(), tasks.end());
      return;
    }
    TiledTask tiled{.body = chain.tasks(), .on_gpu = StreamedBlocks{axis_for(chain)}};
    const std::string obstacle = lay_out(1, tiled);
    if (obstacle.empty()) {
      block.push_back({std::move(tiled)});
      return;
    }
    if (tasks.size() > 1) {
      append_chain(tasks.first(tasks.size() / 2), block);
      append_chain(tasks.subspan(tasks.size() / 2), block);
      return;
    }
    std::vector<Window> windows = windows_of(plan_, tiled, 1);
    std::erase_if(windows, [](const Window& window) { return !window.dimension; });
    if (const std::int64_t least = device_bytes(plan_, windows, 1); least > streaming_.limit) {
      fail("'device_memory_limit' is ", streaming_.limit, " bytes, but ", tasks.front().as<KernelTask>()->label,
           " needs ", least, " for blocks of one layer along axis ", axis_for(chain),
           "; raise it, or give a longer axis as 'stream_axis'");
    }
    leave_to_host(block.emplace_back(tasks.front()), "it needs whole arrays at once, which exceed the limit");
  }

  /// Completes the task, or says why it cannot.
  std::string lay_out(int steps, TiledTask& tiled) {
    const int axis = std::get<StreamedBlocks>(tiled.on_gpu).axis;
    const DeepHalos halos = lay_out_pass(plan_, {axis}, steps, tiled);
    if (!halos.obstacle.empty()) return halos.obstacle;
    skew_parts(plan_, {axis}, tiled);
    if (tiled.span.rank() == 0) tiled.span = {Index::filled(axis + 1, 0), Index::filled(axis + 1, 1)};
    if (tiled.opening.empty()) tiled.scratch = own_temporaries(plan_, tiled.body, users_);

    const std::vector<Window> windows = windows_of(plan_, tiled, steps);
    std::int64_t overlap = 0;
    std::int64_t layer_bytes = 1;
    for (const Window& window : windows) {
      if (!window.dimension) continue;
      overlap = std::max(overlap, window.above - window.below);
      layer_bytes += window.layer_bytes(plan_);
    }
    // The overlap is copied from block to block on the device, so thin blocks would do little else.
    const std::int64_t least =
        std::min(steps > 1 ? std::max<std::int64_t>(overlap / 4, 1) : 1, tiled.span.extent(axis));
    const std::int64_t spare = streaming_.limit - device_bytes(plan_, windows, least);
    if (spare < 0) return "the blocks of several steps exceed the limit";
    const bool is_given = options_.tile_shape.size() > axis && options_.tile_shape[axis] > 0;
    const std::int64_t wanted =
        is_given ? options_.tile_shape[axis] : std::max({usual_block_bytes / layer_bytes, overlap, least});
    std::int64_t layers =
        std::min({wanted, least + spare / StreamedBlocks::slots / layer_bytes, tiled.span.extent(axis)});
    while (device_bytes(plan_, windows, layers) > streaming_.limit) --layers;
    if (layers > 256 && !is_given) layers -= layers % 128;  // every block then has the alignment of the first

    tiled.shape = Index::filled(tiled.span.rank(), 0);
    tiled.shape[axis] = layers;
    for_each_task<KernelTask>(tiled.opening, [&](KernelTask& task) { move_to_host(task); });
    for (std::size_t number = 0; number < plan_.fields.size(); ++number) {
      Index& halo = plan_.fields[number].halo;
      std::ranges::transform(halo, halos.depths[number], halo.begin(), std::ranges::max);
    }
    return "";
  }

  Plan& plan_;
  const PlanOptions& options_;
  const Streaming& streaming_;
  std::map<int, int> users_;
};

}  // namespace

void stream_blocks(Plan& plan, const PlanRequest& request) {
  plan.streams = true;
  BlockStreaming(plan, request).stream(plan.step, request.outer == nullptr ? limits::coordinate : 1, "the step");
}

}  // namespace weft::detail
