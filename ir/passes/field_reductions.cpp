#include "weft/ir/passes/field_reductions.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body_builder.hpp"

namespace weft::detail {
namespace {

bool is_reducing(const Store& store) { return store.combine.has_value(); }

/// Adds the field for a reducing store's partial results, and returns the cell's element in the first piece.
Place add_partials(Body& body, const Store& store, bool written) {
  Place place{.field = static_cast<int>(body.fields.size())};
  for (int axis = 0; axis < body.rank; ++axis) {
    if ((reduced_axes(body, store) & with_axis(axis)) == 0) place.subscripts.emplace_back().scale[axis] = 1;
  }
  place.subscripts.emplace_back();
  const Field partials(concat("partials", place.field), static_cast<int>(place.subscripts.size()));
  body.fields.push_back({.field = partials, .dtype = body[store.value].type, .written = written});
  return place;
}

}  // namespace

std::vector<Store> reducing_stores(const Body& body) {
  std::vector<Store> stores;
  std::ranges::copy_if(body.stores, std::back_inserter(stores), is_reducing);
  return stores;
}

Varies reduced_axes(const Body& body, const Store& reducing) {
  return (with_axis(body.rank) - 1) & ~body.varies(body.places[reducing.place]);
}

Varies reduced_axes(const Body& body) {
  const auto first = std::ranges::find_if(body.stores, is_reducing);
  return first == body.stores.end() ? 0 : reduced_axes(body, *first);
}

std::vector<Body> reduction_passes(const Body& body) {
  std::map<Varies, std::vector<Store>> by_axes;
  for (const Store& store : reducing_stores(body)) by_axes[reduced_axes(body, store)].push_back(store);
  if (by_axes.empty()) return {body};
  std::vector<Body> passes;
  for (auto& [axes, stores] : by_axes) {
    Body& pass = passes.emplace_back(body);
    pass.ordered_axes = 0;
    pass.stores = std::move(stores);
    if (passes.size() == by_axes.size()) break;
    pass.reductions.clear();
    pass.checks.clear();
  }
  std::ranges::remove_copy_if(body.stores, std::back_inserter(passes.back().stores), is_reducing);
  return passes;
}

Body into_partials(Body pass) {
  BodyBuilder builder(pass);
  for (Store& store : pass.stores) {
    if (!store.combine) continue;
    store.place = builder.place(add_partials(pass, store, true));
    store.into_bins = store.combine == Combine::binned_sum;
  }
  return pass;
}

Body from_partials(const Body& pass) {
  Body body = pass;
  body.stores = reducing_stores(pass);
  body.reductions.clear();
  body.checks.clear();
  BodyBuilder builder(body);
  const int kept = body.rank - std::popcount(reduced_axes(pass));
  const NodeId pieces = builder.bound(Input::Kind::array_upper, kept, static_cast<int>(pass.fields.size()));
  const NodeId piece = builder.bound_index(0, builder.integer(0), pieces);
  for (Store& store : body.stores) {
    Place partial = add_partials(body, store, false);
    const bool is_joined = store.combine == Combine::binned_sum;
    if (!is_joined) partial.subscripts.back().dynamic = piece;
    NodeId joined = builder.load(builder.place(std::move(partial)));
    if (!is_joined) joined = builder.reduce(*store.combine, piece, joined);
    store.value = builder.cast(body.fields[body.places[store.place].field].dtype, joined);
    store.combine.reset();
  }
  std::erase_if(body.stores, [](const Store& store) { return store.into_bins; });
  return body;
}

Box first_layer(const Body& pass, Box cells) {
  const Varies reduced = reduced_axes(pass);
  for (int axis = 0; axis < pass.rank; ++axis) {
    if ((reduced & with_axis(axis)) != 0) cells.upper[axis] = cells.lower[axis] + 1;
  }
  return cells;
}

Invocation finishing_invocation(const Body& pass, Invocation gathering, std::int64_t pieces) {
  gathering.scalars.emplace_back(pieces);
  gathering.cells = first_layer(pass, gathering.cells);
  return gathering;
}

Body joined_in_order(Body pass) {
  pass.ordered_axes = reduced_axes(pass);
  BodyBuilder builder(pass);
  for (Store& store : pass.stores) {
    if (store.combine && !store.into_bins)
      store.value = builder.apply(op_of(*store.combine), builder.load(store.place), store.value);
    store.combine.reset();
  }
  return pass;
}

Body joined_as_symbols(Body pass) {
  for (const Store& store : reducing_stores(pass)) {
    const Symbol result(pass.fields[pass.places[store.place].field].field.name());
    pass.reductions.push_back({.combine = *store.combine,
                               .value = store.value,
                               .symbol = result,
                               .result_type = pass[store.value].type,
                               .tags = store.tags});
  }
  std::erase_if(pass.stores, is_reducing);
  return pass;
}

}  // namespace weft::detail
