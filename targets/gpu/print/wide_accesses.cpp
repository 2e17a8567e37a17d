#include "weft/targets/gpu/print/wide_accesses.hpp"

#include <iterator>
#include <set>
#include <utility>

namespace weft::detail {

std::optional<std::pair<Place, std::int64_t>> WideAccesses::split(int place) const {
  Place start = tile_.places[place];
  if (variant_.rows[start.field].elements == 1) return std::nullopt;
  const int unit = variant_.addressing.unit_dimensions[start.field];
  if (!runs_along(tile_, start, unit, variant_.thread_axes.front())) return std::nullopt;
  const std::int64_t offset = std::exchange(start.subscripts[unit].offset, 0);
  return std::pair(std::move(start), offset);
}

int WideAccesses::width_at(int field, std::int64_t offset, std::int64_t available) const {
  const RowAlignment& row = variant_.rows[field];
  int width = row.elements;
  while (width > available || ((row.phase + offset) & (width - 1)) != 0) width /= 2;
  return width;
}

std::string WideAccesses::address(Place start, std::int64_t offset) const {
  start.subscripts[variant_.addressing.unit_dimensions[start.field]].offset = offset;
  return cell_.address(start);
}

std::string WideAccesses::vector_type(int field, int width) {
  const DType type = tile_.fields[field].dtype;
  std::string name = fmt::format("{}x{}", Prelude::element_type(type), width);
  prelude_.define(name, fmt::format("struct alignas({}) {} {{ {} lane[{}]; }};", width * size_of(type), name,
                                    Prelude::element_type(type), width));
  return name;
}

void WideAccesses::load(std::span<const NodeId> roots) {
  std::map<Place, Row> rows;
  for (const NodeId id : evaluation_order(tile_, roots)) {
    if (tile_[id].op != Op::load || cell_.knows(id)) continue;
    if (const auto parts = split(tile_[id].index())) rows[parts->first][parts->second] = id;
  }
  for (const auto& [start, loads] : rows) load_row(start, loads);
}

void WideAccesses::load_row(const Place& start, const Row& loads) {
  const std::int64_t end = loads.rbegin()->first + 1;
  for (auto first = loads.begin(); first != loads.end();) {
    const std::int64_t offset = first->first;
    const int width = width_at(start.field, offset, end - offset);
    const auto last = loads.lower_bound(offset + width);
    if (std::next(first) != last) {
      const std::string name = fmt::format("wide{}", first->second);
      out_.line("const {0} {1} = *(const {0}*)({2});", vector_type(start.field, width), name, address(start, offset));
      for (; first != last; ++first) {
        cell_.define(first->second,
                     cell_.loaded(first->second, fmt::format("{}.lane[{}]", name, first->first - offset)));
      }
    }
    first = last;
  }
}

void WideAccesses::store_all() {
  // Joining changes the order of a field's stores, so they must all go to different elements.
  std::set<int> keeps_order;
  std::set<int> seen;
  for (const Store& store : tile_.stores) {
    if (store.atomic_add || !split(store.place) || !seen.insert(store.place).second) {
      keeps_order.insert(tile_.places[store.place].field);
    }
  }
  std::map<Place, Row> rows;
  for (int i = 0; i < std::ssize(tile_.stores); ++i) {
    const Store& store = tile_.stores[i];
    if (keeps_order.contains(tile_.places[store.place].field)) {
      cell_.store(store);
    } else if (const auto parts = split(store.place)) {
      rows[parts->first][parts->second] = i;
    }
  }
  for (const auto& [start, stores] : rows) store_row(start, stores);
}

void WideAccesses::store_row(const Place& start, const Row& stores) {
  for (auto first = stores.begin(); first != stores.end();) {
    std::int64_t run = 1;
    while (run < gpu_widest_access && stores.contains(first->first + run)) ++run;
    const int width = width_at(start.field, first->first, run);
    if (width == 1) {
      cell_.store(tile_.stores[first->second]);
    } else {
      store_together(start, first, width);
    }
    std::advance(first, width);
  }
}

void WideAccesses::store_together(const Place& start, Row::const_iterator first, int width) {
  const auto last = std::next(first, width);
  std::string values;
  std::string all_hold;
  TagSet tags;
  for (auto entry = first; entry != last; ++entry) {
    const Store& store = tile_.stores[entry->second];
    values += (values.empty() ? "" : ", ") + cell_.value(store.value);
    tags.insert(store.tags.begin(), store.tags.end());
    if (store.condition != no_node) all_hold += (all_hold.empty() ? "" : " && ") + cell_.value(store.condition);
  }
  if (!all_hold.empty()) out_.open("if ({})", all_hold);
  out_.line("*({0}*)({1}) = {0}{{{{{2}}}}};{3}", vector_type(start.field, width), address(start, first->first), values,
            c_tag_comment(tags));
  if (all_hold.empty()) return;
  out_.open_else();
  for (; first != last; ++first) cell_.store(tile_.stores[first->second]);
  out_.close();
}

}  // namespace weft::detail
