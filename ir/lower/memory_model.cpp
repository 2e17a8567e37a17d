#include "weft/ir/lower/memory_model.hpp"

#include <algorithm>
#include <ranges>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/printer.hpp"
#include "weft/ir/lower/linear_form.hpp"

namespace weft::detail {
namespace {

void check_constants(const Field& field, int dimension, const Subscript& subscript) {
  const auto too_far = [](std::int64_t value) { return value > limits::coordinate || value < -limits::coordinate; };
  if (too_far(subscript.offset) || std::ranges::any_of(subscript.scale, too_far)) {
    fail("an index of ", quote(field.name()), " is past the limit of ", limits::coordinate);
  }
  if (dimension < field.rank() || !subscript.is_constant()) return;
  const std::int64_t count = field.options().components[dimension - field.rank()];
  if (subscript.offset < 0 || subscript.offset >= count) {
    fail("field ", quote(field.name()), " has the components 0 to ", count - 1, ", but was given ", subscript.offset);
  }
}

[[noreturn]] void refuse_read(const Body& body, const Place& place, const Store& earlier) {
  const std::string start = concat("field ", quote(body.fields[place.field].field.name()), " is read at ",
                                   describe(body, place), " after an earlier assignment ");
  const Place& written = body.places[earlier.place];
  if (earlier.atomic_add) fail(start, "added into it; read the sum in a later kernel");
  if (written != place) {
    fail(start, "wrote ", describe(body, written),
         ", which may or may not be the same place; wrap them in simultaneous({...}) to read the old value");
  }
  fail(start, "wrote it; wrap them in in_order({...}) to read the new value, or simultaneous({...}) for the old");
}

}  // namespace

MemoryModel::MemoryModel(BodyBuilder& builder, bool checked)
    : builder_(builder), checked_(checked), published_(builder.body().fields.size()) {}

NodeId MemoryModel::clamp(NodeId index, NodeId lower, NodeId upper, NodeId& inside) {
  const NodeId last = builder_.apply(Op::sub, upper, builder_.integer(1));
  const NodeId clamped = builder_.apply(Op::min, builder_.apply(Op::max, index, lower), last);
  inside = builder_.both(inside, builder_.apply(Op::eq, clamped, index));
  return clamped;
}

void MemoryModel::watch(const std::string& name, NodeId inside, NodeId used) {
  if (!checked_ || inside == no_node) return;
  NodeId stray = builder_.both(used, builder_.apply(Op::logical_not, inside));
  const std::vector<NodeId> indices = free_indices(builder_.body(), std::array{stray});
  for (const NodeId index : std::views::reverse(indices)) stray = builder_.reduce(Combine::any, index, stray);
  const auto [entry, is_new] = strays_.try_emplace(name, stray);
  if (!is_new) entry->second = builder_.apply(Op::logical_or, entry->second, stray);
}

MemoryModel::Located MemoryModel::locate(int field, std::span<const NodeId> indices, NodeId used) {
  const Body& body = builder_.body();
  const Field& handle = body.fields[field].field;
  Place place{.field = field};
  NodeId inside = no_node;
  for (int dimension = 0; dimension < std::ssize(indices); ++dimension) {
    Subscript subscript = linear_form(builder_, indices[dimension]);
    check_constants(handle, dimension, subscript);
    if ((body.varies(subscript) & with_data) != 0) {
      const NodeId lower = builder_.bound(Input::Kind::array_lower, dimension, field);
      const NodeId upper = builder_.bound(Input::Kind::array_upper, dimension, field);
      subscript = {.dynamic = clamp(indices[dimension], lower, upper, inside)};
    }
    place.subscripts.push_back(subscript);
  }
  watch(handle.name(), inside, used);
  return {builder_.place(std::move(place)), inside};
}

NodeId MemoryModel::table_index(const std::string& name, std::int64_t size, NodeId index) {
  NodeId inside = no_node;
  const NodeId zero = builder_.integer(0);
  const NodeId clamped = clamp(index, zero, builder_.integer(size), inside);
  const auto rule = [&] { return concat("every index of table ", quote(name), " lies from 0 to ", size - 1); };
  if (const auto known = builder_.constant_value(index)) {
    if (clamped != index) fail("expected that ", rule(), ", but one is ", *known);
  } else if ((builder_.body().varies(index) & with_data) != 0) {
    watch(name, inside, no_node);
  } else {
    const NodeId not_below = builder_.apply(Op::le, zero, index);
    const NodeId holds = builder_.both(not_below, builder_.apply(Op::lt, index, builder_.integer(size)));
    std::vector<Requirement>& requirements = builder_.body().requirements;
    if (requirements.empty() || requirements.back().holds != holds) requirements.push_back({holds, rule()});
  }
  return clamped;
}

NodeId MemoryModel::read(int place) {
  const Body& body = builder_.body();
  const Place& wanted = body.places[place];
  std::vector<Published>& earlier = published_[wanted.field];
  std::vector<Published*> conditional;
  NodeId value = no_node;
  for (auto entry = earlier.rbegin(); entry != earlier.rend() && value == no_node; ++entry) {
    const Store& store = entry->store;
    const Relation how = relation(wanted, body.places[store.place]);
    if (how == Relation::distinct) continue;
    if (how == Relation::unknown || entry->ambiguous || store.atomic_add) refuse_read(body, wanted, store);
    value = store.condition == no_node ? store.value : entry->merged;
    if (value == no_node) conditional.push_back(&*entry);
  }
  if (value == no_node) value = builder_.load(place);
  for (Published* entry : std::views::reverse(conditional)) {
    value = entry->merged = builder_.select(entry->store.condition, entry->store.value, value);
  }
  return value;
}

void MemoryModel::publish(const Store& store, bool ambiguous) {
  published_[builder_.body().places[store.place].field].push_back({store, ambiguous});
}

void MemoryModel::add_checks() {
  if (strays_.empty()) return;
  Body& body = builder_.body();
  // The cell's number within the frame, axis 0 fastest; report_failed_checks takes it apart again.
  NodeId number = builder_.integer(0);
  for (int axis = body.rank - 1; axis >= 0; --axis) {
    const NodeId lower = builder_.bound(Input::Kind::frame_lower, axis);
    const NodeId extent = builder_.apply(Op::sub, builder_.bound(Input::Kind::frame_upper, axis), lower);
    const NodeId within = builder_.apply(Op::sub, builder_.coord(axis), lower);
    number = builder_.apply(Op::add, builder_.apply(Op::mul, number, extent), within);
  }
  const NodeId none = builder_.constant(identity_of(Combine::min, i64));
  for (const auto& [name, stray] : strays_) {
    body.reductions.push_back({.combine = Combine::min,
                               .value = builder_.select(stray, number, none),
                               .result_type = i64,
                               .checked_name = name});
  }
}

}  // namespace weft::detail
