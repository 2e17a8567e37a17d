#include "weft/dsl/lazy/graph/reads.hpp"

#include <algorithm>
#include <span>

namespace weft::detail::graph {
namespace {

/// A contraction of at most this many terms is written out, since a loop would cost as much as they do.
constexpr std::int64_t most_written_terms = 16;

std::int64_t period_of(PadMode mode, std::int64_t extent) {
  if (mode == PadMode::Wrap) return extent;
  return mode == PadMode::Symmetric ? 2 * extent : std::max<std::int64_t>(2 * extent - 2, 1);
}

struct ReadFinder {
  const Graph& graph;
  const Vertex& node;
  const Site& site;
  Subscripts& subscripts;
  Reads found{};

  [[nodiscard]] const Index& shape_of(std::size_t operand) const { return graph[node.operands[operand]].shape; }
  void add(std::size_t operand, Site at) { found.operands.push_back({node.operands[operand], std::move(at)}); }

  void add_broadcast(std::size_t operand, std::span<const Linear> over) {
    const Index& shape = shape_of(operand);
    Site at(over.end() - shape.size(), over.end());
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) at[axis] = {};
    }
    add(operand, std::move(at));
  }

  void operator()(const auto& /*elementwise*/) {
    for (std::size_t operand = 0; operand < node.operands.size(); ++operand) add_broadcast(operand, site);
  }

  void operator()(const Window& window) {
    Site at;
    for (int axis = 0; axis < window.axes.size(); ++axis) {
      const std::int64_t step = window.steps[axis];
      at.push_back((step == 0 ? Linear{} : site[window.axes[axis]] * step) + window.starts[axis]);
    }
    add(0, std::move(at));
  }

  void operator()(const Extend& extend) {
    Site at;
    for (int axis = 0; axis < node.rank(); ++axis) {
      const std::int64_t extent = shape_of(0)[axis];
      const std::int64_t period = period_of(extend.mode, extent);
      Linear subscript = site[axis] + -extend.shift[axis];
      if (extend.mode != PadMode::Edge) subscript = subscripts.residue(subscript, period);
      if (extend.mode == PadMode::Reflect) subscript = subscripts.folded(subscript, period);
      if (extend.mode == PadMode::Symmetric) subscript = subscripts.folded(subscript, period - 1);
      at.push_back(subscripts.clamped(subscript, {0, extent - 1}));
    }
    add(0, std::move(at));
  }

  /// Takes the axes in the smallest groups that hold equally many elements on both sides.
  void operator()(const Reshape& /*reshape*/) {
    const Index& shape = shape_of(0);
    Site at(shape.size());
    for (int own = 0, theirs = 0; theirs < shape.size();) {
      const int first = theirs;
      std::int64_t their_cells = shape[theirs++];
      Linear position;
      for (std::int64_t own_cells = 1; own_cells != their_cells;) {
        if (own_cells > their_cells) {
          their_cells *= shape[theirs++];
          continue;
        }
        if (node.shape[own] > 1) position = position * node.shape[own] + site[own];
        own_cells *= node.shape[own++];
      }
      for (int axis = theirs - 1; axis >= first; --axis) {
        at[axis] = subscripts.residue(position, shape[axis]);
        position = subscripts.quotient(position, shape[axis]);
      }
    }
    add(0, std::move(at));
  }

  void operator()(const Assemble& assemble) {
    for (std::size_t operand = node.operands.size(); operand-- > 0;) {
      const auto& [starts, steps] = assemble.pieces[operand];
      Site at;
      Site conditions;
      for (int axis = 0; axis < node.rank(); ++axis) {
        const Linear distance = site[axis] + -starts[axis];
        const Linear inside = subscripts.clamped(distance, {0, (shape_of(operand)[axis] - 1) * steps[axis]});
        at.push_back(subscripts.quotient(inside, steps[axis]));
        conditions.insert(conditions.end(), {inside + distance * -1, subscripts.residue(distance, steps[axis])});
      }
      const auto is_never_zero = [&](const Linear& value) {
        return subscripts.range(value).lowest > 0 || subscripts.range(value).highest < 0;
      };
      if (std::ranges::any_of(conditions, is_never_zero)) continue;
      std::erase_if(conditions, [&](const Linear& value) {
        return subscripts.range(value).lowest == subscripts.range(value).highest;
      });
      add(operand, std::move(at));
      found.conditions.push_back(conditions);
      if (conditions.empty()) return;
    }
  }

  void operator()(const Gather& gather) {
    const Index& shape = shape_of(0);
    const int picked_rank = node.rank() - (shape.size() - gather.axes.size());
    Site at = site;
    at.erase(at.begin() + gather.position, at.begin() + gather.position + picked_rank);
    for (int k = 0; k < gather.axes.size(); ++k) {
      add_broadcast(k + 1, std::span(site).subspan(gather.position, picked_rank));
      const Read& subscript = found.operands.back();
      const std::int64_t axis = gather.axes[k];
      at.insert(at.begin() + axis,
                subscripts.element(subscript.node, subscript.site, shape[static_cast<int>(axis)] - 1));
    }
    add(0, std::move(at));
  }

  void operator()(const Contract& contract) {
    if (std::ssize(site) > node.rank()) {
      add_term(contract, site);
      return;
    }
    const std::int64_t terms = contract.lengths.product();
    if (terms > most_written_terms) {
      Site joint = site;
      for (const std::int64_t length : contract.lengths) joint.push_back(subscripts.loop(length));
      found.loops.assign(joint.rbegin(), joint.rbegin() + contract.lengths.size());
      add_term(contract, joint);
      return;
    }
    for (std::int64_t term = 0; term < terms; ++term) {
      Site joint = site;
      for (const std::int64_t index : element_at(contract.lengths, term)) joint.push_back({index});
      add_term(contract, joint);
    }
  }

  void add_term(const Contract& contract, const Site& joint) {
    for (std::size_t operand = 0; operand < node.operands.size(); ++operand) {
      Site at;
      for (const std::int64_t label : contract.labels[operand]) at.push_back(joint[label]);
      add_broadcast(operand, at);
    }
  }
};

void narrow_to_operand(const Extend& extend, const Index& shape, const Site& site, Subscripts& subscripts) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Linear subscript = site[axis] + -extend.shift[axis];
    const auto [lowest, highest] = subscripts.range(subscript);
    const std::int64_t periods = extend.mode == PadMode::Wrap ? floor_quotient((lowest + highest) / 2, shape[axis]) : 0;
    const std::optional<Box> part = subscripts.where_within(subscripts.cells(), subscript,
                                                            {periods * shape[axis], (periods + 1) * shape[axis] - 1});
    if (part && 3 * part->cells() >= subscripts.cells().cells()) subscripts.narrow(*part);
  }
}

/// Keeps the cells within the piece, or the most that lie to one side of it. Returns whether they are within.
bool narrow_around(const Piece& piece, const Index& shape, const Site& site, Subscripts& subscripts) {
  const Box all = subscripts.cells();
  std::optional<Box> inside = all;
  std::optional<Box> beside;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t first = piece.starts[axis];
    const std::int64_t last = first + (shape[axis] - 1) * piece.steps[axis];
    if (inside) inside = subscripts.where_within(*inside, site[axis], {first, last});
    for (const Range side : {Range{-1, first - 1}, Range{last + 1, limits::coordinate}}) {
      const std::optional<Box> part = subscripts.where_within(all, site[axis], side);
      if (part && part->cells() > (beside ? beside->cells() : 0)) beside = part;
    }
  }
  const bool goes_inside = inside && inside->cells() > (beside ? beside->cells() : 0);
  if (goes_inside || beside) subscripts.narrow(goes_inside ? *inside : *beside);
  return goes_inside && piece.steps.product() == 1;
}

}  // namespace

Reads reads_of(const Graph& graph, const Read& read, Subscripts& subscripts) {
  ReadFinder finder{graph, graph[read.node], read.site, subscripts};
  std::visit(finder, graph[read.node].action);
  return std::move(finder.found);
}

void narrow_to_one_piece(const Graph& graph, const Read& read, Subscripts& subscripts) {
  const Vertex& node = graph[read.node];
  if (const auto* extend = node.as<Extend>())
    narrow_to_operand(*extend, graph[node.operands[0]].shape, read.site, subscripts);
  if (const auto* assemble = node.as<Assemble>()) {
    for (std::size_t operand = node.operands.size() - 1; operand > 0; --operand) {
      if (narrow_around(assemble->pieces[operand], graph[node.operands[operand]].shape, read.site, subscripts)) return;
    }
  }
}

Index element_at(const Index& shape, std::int64_t position) {
  Index element;
  for (const std::int64_t extent : shape) {
    element.push_back(position % extent);
    position /= extent;
  }
  return element;
}

}  // namespace weft::detail::graph
