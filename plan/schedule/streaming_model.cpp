// Blocks along one axis, for arrays that exceed a card. What no block can compute by itself runs on the CPU, where the
// arrays are.
#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/schedule/tile_model.hpp"
#include "weft/plan/schedule/windows.hpp"

namespace weft::detail {
namespace {

constexpr int usual_streamed_steps = 32;
/// Larger blocks copy no faster, and leave the first and the last of them longer without company.
constexpr std::int64_t usual_block_bytes = 64 << 20;

class StreamingModel final : public TileModel {
 public:
  using TileModel::TileModel;

  [[nodiscard]] std::optional<Refusal> refusal_to_add(const Chain& /*chain*/, const Task& task,
                                                      bool repeats) const override {
    const auto* kernel = task.as<KernelTask>();
    if (kernel != nullptr && has_users_list(plan, *kernel))
      return Refusal{kernel->label + " runs over an index list", "use a mask in its place"};
    // A deep halo for one step would not pay.
    if (repeats || kernel == nullptr || !kernel->joins_ends()) return std::nullopt;
    return Refusal{kernel->label + " joins the ends of an axis",
                   "only a time block of several steps can do without it"};
  }

  [[nodiscard]] bool misses_tiles(const Chain& chain) const override { return chain.rank() > 0; }
  [[nodiscard]] std::size_t shorter(std::size_t tasks) const override { return tasks / 2; }

  std::optional<std::string> leave_out(KernelTask& task, const Refusal& why) const override {
    move_to_host(task);
    return concat(task.label, " runs on the CPU: ", why.text());
  }

  /// Periodic axes other than the streamed one are whole within a block, so their boundaries run on the device.
  [[nodiscard]] OrRefusal<TileProposal> propose(const Chain& chain, std::int64_t repetitions,
                                                const std::vector<int>& temporaries) const override {
    auto steps =
        static_cast<int>(std::min<std::int64_t>(repetitions, options.tile_steps.value_or(usual_streamed_steps)));
    for (;; steps = steps == 3 ? 2 : steps / 2) {
      OrRefusal<TileLayout> verdict = lay_out(plan, chain, {TileMemory::device, {axis_for(chain)}, steps, temporaries});
      auto* layout = std::get_if<TileLayout>(&verdict);
      const std::optional<Refusal> refusal =
          layout != nullptr ? size_blocks(axis_for(chain), layout->task) : std::get<Refusal>(verdict);
      if (refusal && steps <= 2) return *refusal;
      if (refusal) continue;
      for_each_task<KernelTask>(layout->task.opening, [&](KernelTask& task) { move_to_host(task); });
      return TileProposal{std::move(*layout), steps > 1 ? concat(" streams its arrays once in ", steps, " steps")
                                                        : " streams its arrays in each step"};
    }
  }

 private:
  void move_to_host(KernelTask& task) const {
    CreateKernelConfig config = task.function.config();
    config.target = Target::Cpu;
    config.jit = request.streaming->host_jit;
    config.gpu_optim.reset();
    task.function = KernelFunction(task.function.assignments(), std::move(config));
  }

  /// The user's, or else the slowest that no sweep runs along.
  [[nodiscard]] int axis_for(const Chain& chain) const {
    const std::optional<int> given = request.streaming->axis;
    if (given && *given < chain.rank() && !chain.is_swept(*given)) return *given;
    const Index order = plan.axis_order_for(chain.rank());
    int level = chain.rank() - 1;
    while (chain.is_swept(static_cast<int>(order[level]))) --level;
    return static_cast<int>(order[level]);
  }

  /// Gives the task the thickest blocks that are worth their memory, or says why not even thin ones fit.
  std::optional<Refusal> size_blocks(int axis, TiledTask& tiled) const {
    Schedule& schedule = tiled.schedule;
    const std::int64_t limit = request.streaming->limit;
    if (schedule.span.rank() == 0) schedule.span = {Index::filled(axis + 1, 0), Index::filled(axis + 1, 1)};
    schedule.shape = on_axis(schedule.span.rank(), axis, 1);
    std::vector<Window> windows = windows_of(plan, tiled, schedule.steps());
    std::int64_t overlap = 0;
    std::int64_t layer_bytes = 1;
    for (const Window& window : windows) {
      if (!window.dimension) continue;
      overlap = std::max(overlap, window.above - window.below);
      layer_bytes += window.layer_bytes(plan);
    }
    // The overlap is copied from block to block on the device, so thin blocks would do little else.
    const std::int64_t extent = schedule.span.extent(axis);
    const std::int64_t least = std::min(schedule.steps() > 1 ? std::max<std::int64_t>(overlap / 4, 1) : 1, extent);
    const std::int64_t spare = limit - device_bytes(plan, windows, least);
    if (spare < 0) return refusal_by_limit(axis, tiled, std::move(windows));
    const bool is_given = options.tile_shape.size() > axis && options.tile_shape[axis] > 0;
    const std::int64_t wanted =
        is_given ? options.tile_shape[axis] : std::max({usual_block_bytes / layer_bytes, overlap, least});
    std::int64_t layers = std::min({wanted, least + spare / streamed_slots / layer_bytes, extent});
    while (device_bytes(plan, windows, layers) > limit) --layers;
    if (layers > 256 && !is_given) layers -= layers % 128;  // every block then has the alignment of the first
    schedule.shape[axis] = layers;
    return std::nullopt;
  }

  /// Throws if not even one layer of one kernel fits.
  [[nodiscard]] Refusal refusal_by_limit(int axis, const TiledTask& tiled, std::vector<Window> windows) const {
    const std::string remedy = "raise 'device_memory_limit'";
    if (tiled.body.size() > 1 || tiled.schedule.steps() > 1) return {"its blocks would exceed the limit", remedy, true};
    std::erase_if(windows, [](const Window& window) { return !window.dimension; });
    if (const std::int64_t least = device_bytes(plan, windows, 1); least > request.streaming->limit) {
      fail("'device_memory_limit' is ", request.streaming->limit, " bytes, but ",
           tiled.body.front().as<KernelTask>()->label, " needs ", least, " for blocks of one layer along axis ", axis,
           "; raise it, or give a longer axis as 'stream_axis'");
    }
    return {"it needs whole arrays at once, which exceed the limit", remedy, true};
  }
};

}  // namespace

std::unique_ptr<TileModel> streaming_model(const Plan& plan, const PlanRequest& request) {
  return std::make_unique<StreamingModel>(plan, request);
}

}  // namespace weft::detail
