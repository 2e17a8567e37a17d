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
    : builder_(builder), guards_(builder, checked), published_(builder.body().fields.size()) {}

NodeId MemoryModel::clamp_to_array(int field, int dimension, NodeId index) {
  const Field handle = builder_.body().fields[field].field;
  const auto [lower, upper] = builder_.array_bounds(field, dimension);
  return guards_.clamped(index, {lower,
                                 upper,
                                 {handle.name()},
                                 concat("every index of ", quote(handle.name()), " that is used lies in its array")});
}

int MemoryModel::locate(int field, std::span<const NodeId> indices) {
  const Body& body = builder_.body();
  Place place{.field = field};
  for (int dimension = 0; dimension < std::ssize(indices); ++dimension) {
    Subscript subscript = linear_form(builder_, indices[dimension]);
    check_constants(body.fields[field].field, dimension, subscript);
    if ((body.varies(subscript) & with_data) != 0)
      subscript = {.dynamic = clamp_to_array(field, dimension, indices[dimension])};
    place.subscripts.push_back(subscript);
  }
  const int number = builder_.place(std::move(place));
  guards_.note_place(number, indices);
  return number;
}

MemoryModel::Located MemoryModel::locate_store(int field, std::span<const NodeId> indices) {
  const int place = locate(field, indices);
  std::vector<NodeId> clamped;
  for_each_input(builder_.body().places[place], [&](NodeId index) { clamped.push_back(index); });
  return {place, guards_.all_inside(clamped)};
}

int MemoryModel::clamp_discardable(int meant, std::span<const NodeId> indices, bool absolute,
                                   const std::vector<bool>& tested) {
  Body& body = builder_.body();
  Place place = body.places[meant];
  const FieldUse& use = body.fields[place.field];
  const Index& shape = use.field.options().shape;
  for (int dimension = 0; dimension < std::ssize(indices); ++dimension) {
    Subscript& subscript = place.subscripts[dimension];
    const Varies varies = body.varies(subscript);
    if (subscript.is_constant() || (varies & with_data) != 0) continue;
    // Which cells meet in a written field is judged by the indices as they are meant.
    if (use.written && (varies & with_any_axis) != 0) continue;
    const bool is_row = (varies & with_any_axis & ~body.varies(subscript.dynamic)) != 0;
    const bool fits = dimension < shape.size() && guards_.always_lies(indices[dimension], 0, shape[dimension]);
    const bool is_free = (absolute || dimension >= use.field.rank()) && !fits && (!is_row || tested[dimension]);
    if (!is_free && !guards_.is_watched(indices[dimension])) continue;
    const NodeId clamped = clamp_to_array(place.field, dimension, indices[dimension]);
    if (clamped != indices[dimension]) subscript = {.dynamic = clamped};
  }
  const int source = builder_.place(std::move(place));
  if (source == meant) return meant;
  body.meant_places.emplace(source, meant);
  guards_.note_place(source, indices);
  return source;
}

NodeId MemoryModel::table_index(const std::string& name, std::int64_t size, NodeId index) {
  return guards_.clamped(index, {builder_.integer(0),
                                 builder_.integer(size),
                                 {name},
                                 concat("every index of table ", quote(name), " lies from 0 to ", size - 1)});
}

NodeId MemoryModel::index_within(NodeId index, NodeId lower, NodeId upper, const IndexRule& owner) {
  const IndexGuards::Range range{lower, upper, owner, concat("every index of ", quote(owner.name), " is in range")};
  return (builder_.body().varies(index) & with_data) != 0 ? guards_.clamped(index, range)
                                                          : guards_.watched(index, range);
}

NodeId MemoryModel::read(int place, int source) {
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
  if (value == no_node) value = builder_.load(source);
  for (Published* entry : std::views::reverse(conditional)) {
    value = entry->merged = builder_.select(entry->store.condition, entry->store.value, value);
  }
  return value;
}

void MemoryModel::publish(const Store& store, bool ambiguous) {
  published_[builder_.body().places[store.place].field].push_back({store, ambiguous});
}

}  // namespace weft::detail
