#include "weft/ir/lower/check_races.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/printer.hpp"
#include "weft/ir/lower/linear_form.hpp"

namespace weft::detail {
namespace {

/// Positions in a list of accesses to one field. Those to different fixed components need never be compared.
class ComponentIndex {
 public:
  void add(const std::optional<Index>& component) { positions_[component].push_back(count_++); }

  /// In rising order.
  std::vector<int> that_may_share(const std::optional<Index>& component) {
    std::vector<int> found(component ? 0 : count_);
    std::iota(found.begin(), found.end(), 0);
    if (component) std::ranges::merge(positions_[component], positions_[std::nullopt], std::back_inserter(found));
    return found;
  }

 private:
  std::map<std::optional<Index>, std::vector<int>> positions_;
  int count_ = 0;
};

class RaceCheck {
 public:
  RaceCheck(BodyBuilder& builder, const Survey& survey)
      : builder_(builder), body_(builder.body()), slices_(body_.slices), survey_(survey) {}

  void run() {
    std::vector<std::vector<int>> loads(body_.fields.size());
    std::vector<std::vector<const Store*>> stores(body_.fields.size());
    std::vector<ComponentIndex> loaded(body_.fields.size());
    std::vector<ComponentIndex> stored(body_.fields.size());
    for (const int place : loaded_places(body_)) {
      loads[body_.places[place].field].push_back(place);
      loaded[body_.places[place].field].add(fixed_component(body_, body_.places[place]));
    }
    for (const Store& store : body_.stores) {
      const Place& written = body_.places[store.place];
      if (!store.atomic_add && store.condition == no_node) check_moves_with_cell(written);
      stores[written.field].push_back(&store);
      const std::optional<Index> component = fixed_component(body_, written);
      stored[written.field].add(component);
      for (const int position : stored[written.field].that_may_share(component)) {
        const Store* other = stores[written.field][position];
        if (!store.atomic_add || !other->atomic_add) check_pair(written, body_.places[other->place], true);
      }
      for (const int position : loaded[written.field].that_may_share(component))
        check_pair(written, body_.places[loads[written.field][position]], false);
    }
    for (const int field : unproved_) check_reduction_target(stores[field]);
    body_.unproved_races.assign(unproved_.begin(), unproved_.end());
    for (const int axis : needs_nonnegative_start_) {
      body_.requirements.push_back(
          {builder_.apply(Op::le, builder_.integer(0), slices_[axis].start),
           concat("the start of the 'iteration_slice' on axis ", axis,
                  " is never negative, since it keeps reads and writes apart (use floor_mod for a parity)"),
           true});
    }
  }

  enum class Apart : std::uint8_t { always, not_always, unknown };

  /// Whether the slice keeps any two of its cells from lying `distance` apart.
  Apart kept_apart(const Index& distance) {
    Apart verdict = Apart::not_always;
    Varies moved = 0;
    for (int axis = 0; axis < body_.rank; ++axis) moved |= distance[axis] != 0 ? with_axis(axis) : 0;
    for (int axis = 0; axis < body_.rank; ++axis) {
      const std::int64_t step = body_.ranges[axis].step;
      if ((body_.varies(slices_[axis].start) & moved) == 0) {
        const std::optional<std::int64_t> width = slices_[axis].width;
        if (distance[axis] % step != 0 || (width && std::abs(distance[axis]) >= *width)) return Apart::always;
      } else if (step > 1 || slices_[axis].single) {
        const Apart by_start = start_keeps_apart(axis, distance, moved);
        if (by_start == Apart::unknown) verdict = by_start;
        if (by_start != Apart::always) continue;
        needs_nonnegative_start_.insert(axis);
        return by_start;
      }
    }
    return verdict;
  }

 private:
  [[nodiscard]] std::string field_of(const Place& place) const {
    return "field " + quote(body_.fields[place.field].field.name());
  }

  [[nodiscard]] bool receives_reduction(const Place& place) const {
    return survey_.reduced_fields.contains(body_.fields[place.field].field.identity());
  }

  /// Whether a store may count on the order of this axis. That of a reduced axis is for its own reduction alone.
  [[nodiscard]] bool is_ordered(const Place& written, int axis) const {
    if (!body_.reduces_into_field) return body_.is_ordered(axis);
    return receives_reduction(written) && (body_.varies(written) & with_axis(axis)) == 0;
  }

  /// A call lets the cells of one thread share an element, but a reduction would then start afresh in it.
  void check_reduction_target(std::span<const Store* const> stores) const {
    const Place& written = body_.places[stores.front()->place];
    if (!receives_reduction(written) || (stores.size() == 1 && (body_.varies(written) & body_.ordered_axes) == 0))
      return;
    fail(field_of(written), " receives a reduction at ", describe(body_, written),
         ", where several results may meet; give that reduction a kernel of its own, or use add_into");
  }

  /// Whether cells that differ on this axis may run at the same time.
  [[nodiscard]] bool is_parallel(const Place& written, int axis) const {
    return !is_ordered(written, axis) && (!slices_[axis].single || body_.range_varies(axis) != 0);
  }

  void check_moves_with_cell(const Place& written) const {
    for (int axis = 0; axis < body_.rank; ++axis) {
      const bool moves = (body_.varies(written) & with_axis(axis)) != 0;
      if (moves || is_ordered(written, axis) || slices_[axis].single) continue;
      fail(field_of(written), " is written at ", describe(body_, written), " by every cell along axis ", axis,
           "; reduce with set_sum or add_into, or pick one layer with Slice::at");
    }
  }

  /// Whether the places differ in an index that is the same for all cells.
  [[nodiscard]] bool never_meet(const Place& a, const Place& b) const {
    for (std::size_t dimension = a.subscripts.size(); dimension-- > 0;) {
      const Subscript& left = a.subscripts[dimension];
      const Subscript& right = b.subscripts[dimension];
      if (left.offset != right.offset && left.differs_by_constant(right) && body_.varies(left) == 0) return true;
    }
    return false;
  }

  /// Whether the places can only meet in cells that do not run at the same time.
  [[nodiscard]] bool meet_within_one_thread(const Place& a, const Place& b) const {
    Varies pinned = 0;
    for (std::size_t dimension = 0; dimension < a.subscripts.size(); ++dimension) {
      const Subscript& subscript = a.subscripts[dimension];
      const Varies axes = body_.varies(subscript);
      if (subscript == b.subscripts[dimension] && body_.varies(subscript.dynamic) == 0 && std::has_single_bit(axes)) {
        pinned |= axes;
      }
    }
    for (int axis = 0; axis < body_.rank; ++axis) {
      if (is_parallel(a, axis) && (pinned & with_axis(axis)) == 0) return false;
    }
    return true;
  }

  /// The same, for a start that moves with other axes, as that of a red-black order or a wavefront does.
  Apart start_keeps_apart(int axis, const Index& distance, Varies moved) {
    const std::int64_t period = slices_[axis].single ? 0 : body_.ranges[axis].step;
    const Subscript start = linear_form(builder_, slices_[axis].start, period);
    if ((body_.varies(start.dynamic) & moved) != 0) return Apart::unknown;
    __extension__ __int128 gap = distance[axis];
    for (int other = 0; other < body_.rank; ++other) gap -= decltype(gap){start.scale[other]} * distance[other];
    return (period == 0 ? gap : gap % period) != 0 ? Apart::always : Apart::not_always;
  }

  /// How far apart two cells are when one touches through `b` what the other touches through `a`, if that is fixed.
  [[nodiscard]] std::optional<Index> distance_between(const Place& a, const Place& b) const {
    const FieldUse& use = body_.fields[a.field];
    std::optional<Index> distance = fixed_offset(body_, a);
    const std::optional<Index> other = fixed_offset(body_, b);
    if (!distance || !other || !fixed_component(body_, a) || !fixed_component(body_, b)) return std::nullopt;
    if (!use.by_offset || use.field.rank() != std::ssize(body_.cell)) return std::nullopt;
    for (int axis = 0; axis < distance->size(); ++axis) (*distance)[axis] -= (*other)[axis];
    return distance;
  }

  [[nodiscard]] bool position_depends_on_data(const Place& place) const {
    const auto axes = std::span(place.subscripts).first(body_.fields[place.field].field.rank());
    return std::ranges::any_of(axes,
                               [&](const Subscript& subscript) { return (body_.varies(subscript) & with_data) != 0; });
  }

  void check_pair(const Place& written, const Place& other, bool other_is_written) {
    if (never_meet(written, other)) return;
    const auto refuse = [&](std::string_view advice) {
      const std::string clash =
          written == other ? ", where several cells may meet"
                           : concat(" and ", other_is_written ? "written" : "read", " at ", describe(body_, other));
      fail(field_of(written), " is written at ", describe(body_, written), clash,
           ", so the result would depend on the order; ", advice);
    };
    const bool on_data = ((body_.varies(written) | body_.varies(other)) & with_data) != 0;
    const bool may_clash_in_one_cell = other_is_written && relation(written, other) == Relation::unknown;
    if (!may_clash_in_one_cell && meet_within_one_thread(written, other)) return;
    if (position_depends_on_data(written) || position_depends_on_data(other) || (on_data && may_clash_in_one_cell)) {
      refuse("use add_into or a second field, or set assume_independent if the indices never meet");
    }
    const std::optional<Index> distance = distance_between(written, other);
    const bool fixed = distance && written != other;
    if (fixed && body_.index_list) {
      refuse("write to a second field, or set assume_independent if no listed cell is such a neighbour of another");
    }
    const Apart apart = fixed ? kept_apart(*distance) : Apart::unknown;
    if (apart == Apart::unknown) unproved_.insert(written.field);
    if (apart != Apart::not_always) return;
    refuse(body_.ordered_axes != 0 && !body_.reduces_into_field
               ? "a sweep orders its own axis alone, so write to a second field, or run one layer in each call with "
                 "Slice::at"
               : "write to a second field, or use a sweep, a red-black slice, or Slice::at for a single layer");
  }

  BodyBuilder& builder_;
  Body& body_;
  std::span<const SliceFacts> slices_;
  const Survey& survey_;
  std::set<int> unproved_;
  std::set<int> needs_nonnegative_start_;
};

}  // namespace

void check_races(BodyBuilder& builder, const Survey& survey) { RaceCheck(builder, survey).run(); }

bool keeps_cells_apart(Body body, const Index& distance) {
  BodyBuilder builder(body);
  return !body.index_list && RaceCheck(builder, {}).kept_apart(distance) == RaceCheck::Apart::always;
}

}  // namespace weft::detail
