// Indices are computed a node at a time for a batch of rows, which spreads the cost of interpreting over the batch.
#include "weft/ir/call/scan_list.hpp"

#include <algorithm>
#include <cstring>

#include "weft/ir/call/element_access.hpp"
#include "weft/ir/call/element_set.hpp"
#include "weft/ir/kernel/arithmetic.hpp"

namespace weft::detail {
namespace {

constexpr int batch_rows = 256;

/// A value for each row of a batch, as Scalar::bits.
using Column = std::array<std::uint64_t, batch_rows>;

class ListScan {
 public:
  ListScan(const Body& body, const Invocation& invocation, std::span<const NodeId> roots)
      : body_(body),
        invocation_(invocation),
        order_(reachable(body, roots)),
        slots_(body.nodes.size()),
        columns_(order_.size()) {
    for (std::size_t slot = 0; slot < order_.size(); ++slot) slots_[order_[slot]] = slot;
  }

  bool none_holds(std::span<const NodeId> conditions) {
    const auto holds_somewhere = [&](NodeId id) {
      return std::ranges::count(std::span(column(id)).first(rows_), 0U) != rows_;
    };
    return in_every_batch([&] { return std::ranges::none_of(conditions, holds_somewhere); });
  }

  bool are_apart(std::span<const ElementAccess> accesses) {
    std::vector<ElementAccess> stores, loads;
    for (const ElementAccess& access : accesses) {
      if ((body_.varies(*access.place) & with_data) != 0) return false;
      const auto is_own_store = [&](const ElementAccess& store) {
        return store.place == access.place && store.condition == no_node;
      };
      if (access.store != nullptr) stores.push_back(access);
      if (access.store == nullptr && std::ranges::none_of(stores, is_own_store)) loads.push_back(access);
    }
    const Box& box = invocation_.buffers[accesses.front().place->field].box;
    Index weights{1};
    for (int dimension = 0; dimension + 1 < box.rank(); ++dimension) {
      weights.push_back(weights[dimension] * box.extent(dimension));
    }
    ElementSet written(box.cells(), invocation_.cells.extent(0));
    const auto finds_no_mark = [&](const ElementAccess& access) {
      Column elements;
      locate(access, weights, elements);
      for (int row = 0; row < rows_; ++row) {
        if (!is_made(access, row)) continue;
        const auto element = static_cast<std::int64_t>(elements[row]);
        if (written.contains(element)) return false;
        if (access.store != nullptr) written.insert(element);
      }
      return true;
    };
    return in_every_batch([&] { return std::ranges::all_of(stores, finds_no_mark); }) &&
           (loads.empty() || in_every_batch([&] { return std::ranges::all_of(loads, finds_no_mark); }));
  }

 private:
  [[nodiscard]] const Column& column(NodeId id) const { return id == no_node ? zeros_ : columns_[slots_[id]]; }
  [[nodiscard]] bool is_made(const ElementAccess& access, int row) const {
    return access.condition == no_node || column(access.condition)[row] != 0;
  }

  template <class Test>
  bool in_every_batch(const Test& test) {
    for (first_ = invocation_.cells.lower[0]; first_ < invocation_.cells.upper[0]; first_ += batch_rows) {
      rows_ = static_cast<int>(std::min<std::int64_t>(batch_rows, invocation_.cells.upper[0] - first_));
      const bool is_first = first_ == invocation_.cells.lower[0];
      for (const NodeId id : order_) {
        if ((is_first || body_.varies(id) != 0) && !compute(body_[id], columns_[slots_[id]])) return false;
      }
      if (!test()) return false;
    }
    return true;
  }

  /// False if it would load from outside an array, or enter a loop.
  bool compute(const Node& node, Column& out) const {
    if (node.op == Op::bound_index) return false;
    if (node.op == Op::load) return load(body_.places[node.payload], out);
    const Column &a = column(node.operands[0]), &b = column(node.operands[1]), &c = column(node.operands[2]);
    const auto each = [&](const auto& value) {
      for (int row = 0; row < rows_; ++row) out[row] = value(row);
      return true;
    };
    const auto typed = [&](int which, int row) {
      const NodeId operand = node.operands[which];
      return operand == no_node ? Scalar() : Scalar::from_bits(body_[operand].type, column(operand)[row]);
    };
    switch (node.op) {
      case Op::constant: return each([&](int) { return node.payload; });
      case Op::input: return each([&](int) { return invocation_.scalars[node.payload].bits(); });
      case Op::coord: return each([&](int row) { return first_ + row; });
      case Op::lookup: return each([&](int row) { return body_.tables[node.payload].values[a[row]].bits(); });
      case Op::select: return each([&](int row) { return a[row] != 0 ? b[row] : c[row]; });
      case Op::logical_and: return each([&](int row) { return a[row] & b[row]; });
      case Op::logical_or: return each([&](int row) { return a[row] | b[row]; });
      case Op::logical_not: return each([&](int row) { return a[row] ^ 1; });
      case Op::cast:
        if (node.type == i64 && !is_float(body_[node.operands[0]].type)) return each([&](int row) { return a[row]; });
        return each([&](int row) { return typed(0, row).cast(node.type).bits(); });
      default: break;
    }
    const auto below = [&](int row) { return static_cast<std::int64_t>(a[row]) < static_cast<std::int64_t>(b[row]); };
    if (body_[node.operands[0]].type == i64) {
      if (node.op == Op::add) return each([&](int row) { return a[row] + b[row]; });
      if (node.op == Op::min) return each([&](int row) { return below(row) ? a[row] : b[row]; });
      if (node.op == Op::max) return each([&](int row) { return below(row) ? b[row] : a[row]; });
      if (node.op == Op::lt) return each(below);
      if (node.op == Op::ge) return each([&](int row) { return !below(row); });
      if (node.op == Op::le) return each([&](int row) { return below(row) || a[row] == b[row]; });
    }
    return each([&](int row) { return evaluate(node.op, typed(0, row), typed(1, row), typed(2, row)).bits(); });
  }

  /// Sums the place's distances from the array's corner times the weights. False if an access that is made leaves the
  /// array. Indices that depend on data are clamped, and count as 0.
  bool locate(const ElementAccess& access, const Index& weights, Column& sums) const {
    const Box& box = invocation_.buffers[access.place->field].box;
    sums = {};
    bool inside = !box.empty();
    for (int dimension = 0; dimension < box.rank(); ++dimension) {
      const Subscript& subscript = access.place->subscripts[dimension];
      if ((body_.varies(subscript) & with_data) != 0) continue;
      const Column& dynamic = column(subscript.dynamic);
      const auto scale = static_cast<std::uint64_t>(subscript.scale[0]);
      const auto extent = static_cast<std::uint64_t>(box.extent(dimension));
      const std::uint64_t start = scale * first_ + subscript.offset - box.lower[dimension];
      const std::int64_t weight = weights[dimension];
      for (int row = 0; row < rows_; ++row) {
        const std::uint64_t distance = start + scale * row + dynamic[row];
        if (distance >= extent && is_made(access, row)) inside = false;
        sums[row] += distance * weight;
      }
    }
    return inside;
  }

  bool load(const Place& place, Column& out) const {
    const Buffer& buffer = invocation_.buffers[place.field];
    if (!locate({&place}, buffer.strides, out)) return false;
    const auto copy_all = [&]<class T>(T value) {
      const auto* bytes = static_cast<const std::byte*>(buffer.data);
      for (int row = 0; row < rows_; ++row) {
        std::memcpy(&value, bytes + static_cast<std::int64_t>(out[row] * sizeof value), sizeof value);
        out[row] = Scalar::from_bits(buffer.dtype, value).bits();
      }
      return true;
    };
    switch (size_of(buffer.dtype)) {
      case 1: return copy_all(std::uint8_t{});
      case 2: return copy_all(std::uint16_t{});
      case 4: return copy_all(std::uint32_t{});
      default: return copy_all(std::uint64_t{});
    }
  }

  const Body& body_;
  const Invocation& invocation_;
  std::vector<NodeId> order_;
  std::vector<std::size_t> slots_;
  std::vector<Column> columns_;
  Column zeros_{};
  std::int64_t first_ = 0;
  int rows_ = 0;
};

}  // namespace

bool no_row_fails(const Body& body, const Invocation& on_host, std::span<const NodeId> failures) {
  return ListScan(body, on_host, failures).none_holds(failures);
}

bool rows_are_apart(const Body& body, const Invocation& on_host, int field) {
  const std::vector<ElementAccess> accesses = accesses_to(body, field);
  return ListScan(body, on_host, roots_of(body, accesses)).are_apart(accesses);
}

}  // namespace weft::detail
