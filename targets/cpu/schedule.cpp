#include "weft/targets/cpu/schedule.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/passes/unroll.hpp"
#include "weft/targets/cpu/teamwork.hpp"

namespace weft::detail {
namespace {

/// Rows are computed together when that saves this part of the second row's work.
constexpr double least_shared_work = 0.15;
constexpr std::int64_t least_span_for_three_rows = 7;

/// What all streams together keep on its way from memory.
constexpr std::int64_t prefetched_bytes = 8192;

/// How many cache lines streaming stores may leave partly written.
constexpr int most_open_lines = 4;

/// With vectors narrower than a cache line, the lines at a row's ends get both streaming and ordinary stores, which is
/// slow. Only a row of this many bytes makes up for that.
constexpr std::int64_t shortest_row_streamed_in_parts = 1024;

/// How many unbroken streams a core's own prefetcher follows well.
constexpr int hardware_streams = 8;
constexpr int distant_streams = 12;
constexpr std::int64_t most_interleaved_operations = 32;

/// In bytes. Shorter rows are mostly ends, whose lines they fill only in part.
constexpr std::int64_t shortest_streamed_row = 512;

/// In bytes. Shorter ragged rows lose more by wide masked vectors than they gain by streaming.
constexpr std::int64_t shortest_widened_row = 4096;

/// Every node may be spilled to the stack, so huge kernels get narrower vectors.
constexpr std::size_t most_spilled_bytes = 2 << 20;

/// Larger kernels have too few registers to share anything between rows.
constexpr std::int64_t most_operations_in_rows = 3000;

class Scheduler {
 public:
  Scheduler(const KernelFunction& function, const Profile& profile, const Invocation& invocation,
            const CpuProperties& machine, CpuUse use, std::span<const FieldHint> hints)
      : body_(function.body()),
        wishes_(function.config().cpu_optim.value_or(CpuOptimConfig{})),
        profile_(profile),
        invocation_(invocation),
        machine_(machine),
        use_(use),
        hints_(hints) {
    for (int axis = 0; axis < body_.rank; ++axis) cells_ *= static_cast<double>(count(axis));
    beyond_cache_ = use == CpuUse::whole_calls &&
                    cells_ * static_cast<double>(profile.bytes) > 0.75 * static_cast<double>(machine.l3_bytes);
  }

  CpuSchedule run(double usual_cell_work) {
    variant_.instruction_set = machine_.instruction_set;
    // Each choice needs those before it: lanes follow the fastest axis, and only whole aligned vectors can stream.
    choose_loop_order();
    fix_strides();
    for (std::size_t field = 0; field < hints_.size(); ++field) variant_.fields[field].cached = hints_[field].cached;
    choose_lanes();
    choose_rows();
    choose_segments();
    choose_aligned_store();
    choose_streamed_fields();
    choose_prefetch();

    const Teamwork team = plan_teamwork({.cells = cells_,
                                         .cell_work = static_cast<double>(profile_.bytes + profile_.operations),
                                         .usual_cell_work = usual_cell_work,
                                         .keeps_order = has_float_product(body_),
                                         .is_uneven = body_.has_dependent_range(),
                                         .wished_threads = wishes_.threads},
                                        machine_.threads, machine_.cores);
    const Tiling tiling(body_, profile_, variant_, invocation_.cells,
                        {.block = wishes_.block, .cache_bytes = machine_.l2_bytes / 2, .shares = team.shares});
    return {variant_, field_words(), tiling, tiling.count() > 1 ? team.threads : 1, team.threads_help};
  }

 private:
  [[nodiscard]] std::int64_t count(int axis) const {
    return (invocation_.cells.extent(axis) - 1) / body_.ranges[axis].step + 1;
  }

  /// Whether the results go into a field, and their bits follow the lanes, rows and segments. Those must then not
  /// follow the formulas that a plan inlines.
  [[nodiscard]] bool multiplies_elements() const { return body_.reduces_into_field && has_float_product(body_); }

  /// How many elements the place moves with a unit step along the axis.
  [[nodiscard]] std::int64_t pitch(const Place& place, int axis) const {
    std::uint64_t sum = 0;
    for (int dimension = 0; dimension < std::ssize(place.subscripts); ++dimension) {
      sum += static_cast<std::uint64_t>(place.subscripts[dimension].scale[axis]) *
             invocation_.buffers[place.field].strides[dimension];
    }
    return static_cast<std::int64_t>(sum);
  }

  /// The axes from the slowest in memory to the fastest, as most streams see it.
  [[nodiscard]] std::vector<int> axes_by_pitch() const {
    std::vector<int> axes(body_.rank);
    std::iota(axes.rbegin(), axes.rend(), 0);
    if (body_.has_dependent_range()) return axes;
    std::array<double, limits::axes> slowness{};
    for (const int axis : axes) {
      int moving = 0;
      for (const Stream& stream : profile_.streams) {
        const std::int64_t elements = pitch(body_.places[stream.places.front()], axis);
        slowness[axis] += std::bit_width(static_cast<std::uint64_t>(std::abs(elements)));
        moving += elements != 0 ? 1 : 0;
      }
      slowness[axis] = count(axis) == 1 ? std::numeric_limits<double>::max()
                                        : slowness[axis] / std::max(moving, 1) + (moving == 0 ? 64 : 0);
    }
    std::ranges::sort(axes, std::greater{}, [&](int axis) { return std::pair(slowness[axis], axis); });
    // Ordered axes keep their order among themselves.
    int next_ordered = body_.rank;
    for (int& axis : axes) {
      if (!body_.is_ordered(axis)) continue;
      while (!body_.is_ordered(--next_ordered)) {
      }
      axis = next_ordered;
    }
    return axes;
  }

  void choose_loop_order() {
    std::vector<int> axes = axes_by_pitch();
    if (!axes.empty() && body_.is_ordered(axes.back())) {
      variant_.march_axis = axes.back();
      axes.pop_back();
    }
    const auto free = std::find_if(axes.rbegin(), axes.rend(), [&](int axis) { return !body_.is_ordered(axis); });
    if (free != axes.rend() && (variant_.march_axis == no_axis || !body_.has_dependent_range())) {
      variant_.lane_axis = *free;
      std::erase(axes, variant_.lane_axis);
    }
    variant_.outer_axes = std::move(axes);
  }

  void fix_strides() {
    for (const Buffer& buffer : invocation_.buffers) {
      FieldVariant& field = variant_.fields.emplace_back();
      field.strides.resize(buffer.dimensions());
      if (use_ != CpuUse::whole_calls) std::ranges::copy(buffer.strides, field.strides.begin());
    }
    const int fastest = variant_.march_axis != no_axis ? variant_.march_axis : variant_.lane_axis;
    for (const Stream& stream : profile_.streams) {
      const Place& place = body_.places[stream.places.front()];
      for (int dimension = 0; fastest != no_axis && dimension < std::ssize(place.subscripts); ++dimension) {
        const std::int64_t stride = invocation_.buffers[place.field].strides[dimension];
        const bool moves = (body_.varies(place.subscripts[dimension]) & with_axis(fastest)) != 0;
        if (moves &&
            std::abs(stride) <= (body_.varies(place.subscripts[dimension].dynamic) == 0 ? widest_shuffled_stride : 1)) {
          variant_.fields[place.field].strides[dimension] = stride;
        }
      }
    }
  }

  void choose_lanes() {
    if (variant_.lane_axis == no_axis || (profile_.loop_bounds & with_axis(variant_.lane_axis)) != 0) return;
    // A vector could not wrap around a ring.
    const auto wraps = [&](const Place& place) {
      const int dimension = variant_.fields[place.field].ring_dimension();
      return dimension != no_axis && (body_.varies(place.subscripts[dimension]) & with_axis(variant_.lane_axis)) != 0;
    };
    if (std::ranges::any_of(body_.places, wraps)) return;
    std::int64_t gathers = 0;
    for (const Stream& stream : profile_.streams) {
      const std::optional<std::int64_t> stride = lane_stride(body_, variant_, body_.places[stream.places.front()]);
      if (!stride || std::abs(*stride) > widest_shuffled_stride) gathers += std::ssize(stream.places);
    }
    // A gather is slower than its scalar loads, so it must be paid for by arithmetic, or by hiding a sweep's latency.
    // Many of an index list's operations only form addresses, which in vectors is quicker only with quick gathers.
    const bool are_quick = machine_.quick_gathers && machine_.instruction_set == InstructionSet::Avx512;
    const std::int64_t price = !body_.index_list ? 8 : are_quick ? 4 : 16;
    const bool pays = variant_.march_axis != no_axis || multiplies_elements() ||
                      price * gathers <= profile_.operations + profile_.accesses;
    const auto widest = static_cast<int>(std::min<std::size_t>(
        vector_bytes(machine_.instruction_set), std::bit_floor(most_spilled_bytes / body_.nodes.size())));
    variant_.lanes = wishes_.lanes.value_or(pays ? std::max<int>(widest / profile_.widest_type, 1) : 1);
  }

  void choose_rows() {
    int best = no_axis;
    for (const int axis : variant_.outer_axes) {
      if (count(axis) == 1 || !can_unroll(body_, axis)) continue;
      // Rows of a lower ordered axis would overtake those of a higher one, which `can_unroll` rules out.
      if (best == no_axis || profile_.shared_work[axis] > profile_.shared_work[best]) best = axis;
    }
    if (best == no_axis || (multiplies_elements() && !wishes_.rows)) return;
    // More rows are more streams. For a kernel that waits for memory, those help only where it is far away.
    const bool is_light = profile_.operations + profile_.accesses < profile_.bytes;
    const bool waits = beyond_cache_ && is_light && std::ssize(profile_.streams) > 2;
    const bool pays = !waits && variant_.march_axis == no_axis && profile_.shared_work[best] >= least_shared_work &&
                      profile_.operations <= most_operations_in_rows;
    const bool is_deep =
        use_ == CpuUse::whole_calls && std::ranges::any_of(profile_.streams, [&](const Stream& stream) {
          return stream.span[best] >= least_span_for_three_rows;
        });
    const int sharing = !pays ? 1 : is_deep ? 3 : 2;
    variant_.rows = wishes_.rows.value_or(std::max(sharing, is_light ? rows_to_fetch(best) : 1));
    if (variant_.rows > 1) variant_.row_axis = best;
  }

  /// How many rows keep enough requests under way. Streaming stores have few buffers, and are better off without.
  [[nodiscard]] int rows_to_fetch(int axis) const {
    const bool may_stream = (use_ == CpuUse::whole_calls || use_ == CpuUse::last_tiles) &&
                            !std::ranges::all_of(profile_.streams, &Stream::read);
    if (!machine_.distant_l3 || !is_fetching() || may_stream || variant_.march_axis != no_axis || variant_.lanes == 1)
      return 1;
    const std::int64_t rows = distant_streams / std::max<std::int64_t>(std::ssize(profile_.streams), 1);
    return static_cast<int>(std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(std::min(rows, count(axis)), 1, 4)));
  }

  /// Whether the data comes from memory, or from a cache that is hardly nearer.
  [[nodiscard]] bool is_fetching() const {
    const bool spills = machine_.distant_l3 &&
                        2 * cells_ * static_cast<double>(profile_.bytes) > static_cast<double>(machine_.l2_bytes);
    return beyond_cache_ || use_ >= CpuUse::first_tiles || (use_ == CpuUse::tiles && spills);
  }

  [[nodiscard]] bool is_one_run() const { return body_.rank == 1 && !body_.index_list; }

  /// A core reads memory faster from several places than from one, and a pure reduction has little else to wait for.
  void choose_segments() {
    if (!beyond_cache_ || !is_one_run() || !body_.stores.empty() || variant_.lanes == 1 || body_.ranges[0].step != 1 ||
        profile_.operations > most_interleaved_operations || multiplies_elements()) {
      return;
    }
    variant_.segments = std::clamp(hardware_streams / std::max<int>(std::ssize(profile_.streams), 1), 1, 4);
  }

  /// The user's distance holds for all fields.
  [[nodiscard]] std::optional<Index> hinted_fetch(int field) const {
    return hints_.empty() || wishes_.prefetch ? std::nullopt : hints_[field].fetch;
  }

  void choose_prefetch() {
    for (int field = 0; field < std::ssize(hints_); ++field) {
      const std::optional<Index> cells = hinted_fetch(field);
      variant_.fields[field].is_fetched_elsewhere = cells && is_zero(*cells);
    }
    // What lies ahead of a group of elements in memory is another thread's.
    const bool runs_in_groups = body_.reduces_into_field && body_.ordered_axes != 0;
    // The many instructions of a binned sum keep a core from looking far ahead.
    const bool has_bins = std::ranges::count(body_.reductions, Combine::binned_sum, &Reduction::combine) > 0;
    const bool hardware_copes =
        ((is_one_run() && !has_bins) || runs_in_groups) && std::ssize(profile_.streams) <= hardware_streams;
    variant_.prefetch =
        variant_.lane_axis != no_axis && wishes_.prefetch.value_or(is_fetching() && !hardware_copes ? 1 : 0) > 0;
  }

  [[nodiscard]] bool is_dense(const Place& place) const {
    const auto is_static = [](const Subscript& subscript) { return subscript.dynamic == no_node; };
    return variant_.lanes > 1 && variant_.march_axis == no_axis && body_.ranges[variant_.lane_axis].step == 1 &&
           lane_stride(body_, variant_, place) == 1 && std::ranges::all_of(place.subscripts, is_static);
  }

  void choose_aligned_store() {
    // A product's bits would follow the address, if that decided which cells share a lane.
    if (has_float_product(body_) || body_.stores.empty()) return;
    if (is_dense(body_.places[body_.stores.front().place])) variant_.aligned_store = 0;
  }

  /// Where the place is in the first cell, in bytes from address 0.
  [[nodiscard]] std::uintptr_t first_address(const Place& place) const {
    Index element;
    for (const Subscript& subscript : place.subscripts) {
      element.push_back(std::inner_product(invocation_.cells.lower.begin(), invocation_.cells.lower.end(),
                                           subscript.scale.begin(), subscript.offset));
    }
    return std::bit_cast<std::uintptr_t>(invocation_.buffers[place.field].address(element));
  }

  /// Whether the place's whole vectors are aligned in every row.
  [[nodiscard]] bool stays_aligned(const Place& place) const {
    const Place* anchor = variant_.aligned_store ? &body_.places[body_.stores[*variant_.aligned_store].place] : nullptr;
    const auto size = [&](const Place& of) { return size_of(body_.fields[of.field].dtype); };
    if (!is_dense(place) || first_address(place) % size(place) != 0) return false;
    if (anchor == nullptr && body_.range_varies(variant_.lane_axis) != 0) return false;
    const std::uintptr_t anchor_start = anchor != nullptr ? first_address(*anchor) / size(*anchor) : 0;
    if ((first_address(place) / size(place) - anchor_start) % variant_.lanes != 0) return false;
    return std::ranges::all_of(variant_.outer_axes, [&](int axis) {
      // Rows that are computed together share one head.
      const std::int64_t followed = anchor != nullptr && axis != variant_.row_axis ? pitch(*anchor, axis) : 0;
      const bool anchor_agrees =
          anchor == nullptr || axis != variant_.row_axis || pitch(*anchor, axis) % variant_.lanes == 0;
      return anchor_agrees && (pitch(place, axis) - followed) % variant_.lanes == 0;
    });
  }

  [[nodiscard]] bool has_rows_of(std::int64_t bytes) const {
    return variant_.lane_axis != no_axis && count(variant_.lane_axis) >= bytes / profile_.widest_type;
  }

  /// Whether rows begin or end with part of a vector, which is stored through the cache.
  [[nodiscard]] bool has_ragged_rows() const {
    if (variant_.lanes == 1 || variant_.outer_axes.empty() || body_.stores.empty()) return false;
    const Place& place = body_.places[body_.stores.front().place];
    const auto is_ragged = [&](std::int64_t elements) { return elements % variant_.lanes != 0; };
    return is_ragged(count(variant_.lane_axis)) || body_.range_varies(variant_.lane_axis) != 0 ||
           first_address(place) / size_of(body_.fields[place.field].dtype) % variant_.lanes != 0 ||
           std::ranges::any_of(variant_.outer_axes, [&](int axis) { return is_ragged(pitch(place, axis)); });
  }

  void choose_streamed_fields() {
    const bool is_last = use_ == CpuUse::last_tiles;
    const bool pays = (beyond_cache_ || is_last) && has_rows_of(shortest_streamed_row);
    // Tiles start anywhere, so only a masked head aligns them. Those of a reduction into a field have none.
    const bool may_stream = use_ == CpuUse::whole_calls ? !body_.reduces_into_field : is_last && variant_.aligned_store;
    if (!may_stream || !wishes_.streaming_stores.value_or(pays)) return;
    const int natural_lanes = variant_.lanes;
    // A core combines writes to only a few lines at a time. With more streams each must fill its line at once.
    const bool is_crowded = std::ssize(body_.stores) * variant_.rows > most_open_lines;
    // A line that is streamed in part and cached in part stalls the core for as long as a whole row takes.
    const bool is_ragged = is_last || has_ragged_rows();
    // Raggedness follows addresses, and a product's bits follow the lanes.
    const bool widens = is_crowded || (is_ragged && !has_float_product(body_) && has_rows_of(shortest_widened_row));
    if (widens && !is_last && !wishes_.lanes && variant_.lanes > 1) variant_.lanes = cache_line / profile_.widest_type;
    for (std::size_t field = 0; field < body_.fields.size(); ++field)
      variant_.fields[field].streamed = body_.fields[field].written;
    for (const Stream& stream : profile_.streams) variant_.fields[stream.field].streamed &= !stream.read;
    for (const Store& store : body_.stores) {
      const Place& place = body_.places[store.place];
      bool& streamed = variant_.fields[place.field].streamed;
      const int size = size_of(body_.fields[place.field].dtype);
      streamed = streamed && store.condition == no_node && stays_aligned(place);
      if (!streamed) continue;
      const bool is_short = count(variant_.lane_axis) < shortest_row_streamed_in_parts / size;
      const bool needs_lines = is_crowded || (!wishes_.streaming_stores && (is_short || is_ragged));
      streamed = variant_.lanes * size >= (needs_lines ? cache_line : vector_bytes(InstructionSet::Sse2));
    }
    if (!variant_.streams()) variant_.lanes = natural_lanes;
  }

  [[nodiscard]] std::int64_t prefetch_distance(int field) const {
    const auto fetched = std::ranges::count_if(
        profile_.streams, [&](const Stream& stream) { return variant_.fields[stream.field].needs_fetching(); });
    const std::int64_t bytes = wishes_.prefetch.value_or(std::clamp<std::int64_t>(
        prefetched_bytes / std::max<std::int64_t>(fetched * variant_.rows * variant_.segments, 1), 256, 4096));
    const auto stream = std::ranges::find(profile_.streams, field, &Stream::field);
    if (stream == profile_.streams.end() || variant_.outer_axes.empty()) return bytes;
    if (const std::optional<Index> cells = hinted_fetch(field)) {
      std::int64_t elements = 0;
      for (int axis = 0; axis < cells->size(); ++axis)
        elements += (*cells)[axis] * pitch(body_.places[stream->places.front()], axis);
      return elements * size_of(body_.fields[field].dtype);
    }
    // Memory order does not lead to the next iteration's rows where those are skipped in groups or walked backward.
    const int axis = variant_.outer_axes.back();
    const bool backward = body_.backward && body_.is_ordered(axis);
    const std::int64_t group = pitch(body_.places[stream->places.front()], axis) * size_of(body_.fields[field].dtype) *
                               body_.ranges[axis].step * (axis == variant_.row_axis ? variant_.rows : 1) *
                               (backward ? -1 : 1);
    if (use_ != CpuUse::whole_calls) {
      // A tile's rows need not follow each other in memory at all.
      const std::int64_t row = count(variant_.lane_axis) * size_of(body_.fields[field].dtype);
      return (bytes + row - 1) / row * group;
    }
    const bool by_groups =
        (axis == variant_.row_axis || backward) && group != 0 && std::abs(group) <= machine_.l2_bytes / 32;
    return by_groups ? (bytes + std::abs(group) - 1) / std::abs(group) * group : bytes;
  }

  [[nodiscard]] std::vector<FieldWords> field_words() const {
    std::vector<FieldWords> words;
    words.reserve(invocation_.buffers.size());
    for (const Buffer& buffer : invocation_.buffers) {
      const std::int64_t distance = variant_.prefetch ? prefetch_distance(static_cast<int>(words.size())) : 0;
      FieldWords& field = words.emplace_back(FieldWords{.prefetch_distance = distance});
      point_to(buffer, variant_.fields[words.size() - 1], field);
      std::ranges::transform(buffer.strides, field.strides.begin(),
                             [&](std::int64_t stride) { return stride * size_of(buffer.dtype); });
    }
    return words;
  }

  const Body& body_;
  CpuOptimConfig wishes_;
  const Profile& profile_;
  const Invocation& invocation_;
  const CpuProperties& machine_;
  CpuUse use_;
  std::span<const FieldHint> hints_;
  double cells_ = 1;
  bool beyond_cache_ = false;
  Variant variant_;
};

}  // namespace

CpuSchedule schedule_on_cpu(const KernelFunction& function, const Profile& profile, const Invocation& invocation,
                            const CpuProperties& machine, CpuUse use, double usual_cell_work,
                            std::span<const FieldHint> hints) {
  return Scheduler(function, profile, invocation, machine, use, hints).run(usual_cell_work);
}

void point_to(const Buffer& buffer, const FieldVariant& variant, FieldWords& words) {
  Index element = Index::filled(buffer.dimensions(), 0);
  if (const int ring = variant.ring_dimension(); ring != no_axis)
    words.ring_start = element[ring] = buffer.box.lower[ring];
  words.origin = buffer.address(element);
}

Invocation usual_invocation(const KernelFunction& function) {
  const Body& body = function.body();
  const auto large = [](int rank) { return std::int64_t{1} << std::max(30 / std::max(rank, 1), 6); };
  Invocation invocation{.cells = {Index::filled(body.rank, 0), Index::filled(body.rank, large(body.rank))}};
  for (const FieldUse& use : body.fields) {
    const FieldOptions& options = use.field.options();
    Index shape = options.shape.empty() ? Index::filled(use.field.rank(), large(use.field.rank())) : options.shape;
    for (int dimension = 0; use.by_offset && !body.index_list && dimension < options.shape.size(); ++dimension) {
      invocation.cells.upper[kernel_axis(use.field, dimension)] = std::max<std::int64_t>(shape[dimension], 1);
    }
    for (const std::int64_t count : options.components) shape.push_back(count);
    const Index zeros = Index::filled(shape.size(), 0);
    Buffer buffer{.dtype = use.dtype, .box = {zeros, shape}, .strides = zeros, .ghost = zeros};
    for (int dimension = 0; dimension < shape.size(); ++dimension)
      buffer.strides[dimension] = std::int64_t{1} << (dimension == 0 ? 0 : 8 + 2 * dimension);
    invocation.buffers.push_back(buffer);
  }
  const std::vector<Slice>& slices = function.config().iteration_slice;
  for (int axis = 0; axis < std::ssize(slices); ++axis) {
    if (slices[axis].single && body.range_varies(axis) == 0) invocation.cells.upper[axis] = 1;
  }
  return invocation;
}

}  // namespace weft::detail
