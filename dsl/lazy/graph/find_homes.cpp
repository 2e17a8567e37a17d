#include "weft/dsl/lazy/graph/find_homes.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "weft/ir/access/boxes.hpp"

namespace weft::detail::graph {
namespace {

/// The elements of a node that one stage reads.
struct ReadElements {
  Box around{};
  std::optional<Index> offset{};  ///< from the cell, if each reads one element
};

ReadElements moved_by(const ReadElements& reads, const Index& offset) {
  ReadElements result{moved(reads.around, offset), reads.offset};
  for (int axis = 0; result.offset && axis < offset.size(); ++axis) (*result.offset)[axis] += offset[axis];
  return result;
}

ReadElements reads_of_operand(const Vertex& node, const Vertex& operand, const ReadElements& reads) {
  if (node.as<Apply>() != nullptr && operand.shape == node.shape) return reads;
  if (const auto* padded = node.as<Padded>()) return moved_by(reads, opposite(padded->shift));
  const auto* window = node.as<Window>();
  if (window == nullptr) return {cells_of(operand.shape)};
  if (const std::optional<Index> offset = offset_of(*window, node.shape)) return moved_by(reads, *offset);
  ReadElements result;
  for (int k = 0; k < operand.rank(); ++k) {
    const auto axis = static_cast<int>(window->axes[k]);
    const std::int64_t step = window->steps[k];
    const std::int64_t first = window->starts[k] + (step == 0 ? 0 : step * reads.around.lower[axis]);
    const std::int64_t last = window->starts[k] + (step == 0 ? 0 : step * (reads.around.upper[axis] - 1));
    result.around.lower.push_back(std::min(first, last));
    result.around.upper.push_back(std::max(first, last) + 1);
  }
  return result;
}

/// A temporary that may be inlined counts as a part of its readers, so that nothing here keeps it from that.
class HomeSearch {
 public:
  HomeSearch(const Graph& graph, const std::vector<Storage>& storage)
      : graph_(graph), storage_(storage), last_reads_(graph.size()), homes_(graph.size()) {
    std::iota(homes_.begin(), homes_.end(), 0);
    for (const int id : graph.roots()) last_reads_[id] = graph.size();
    for (int id = graph.size() - 1; id >= 0; --id) {
      const bool has_statement = is_settled(id) || graph[id].as<KernelCall>() != nullptr;
      const int statement = has_statement ? id : std::max(id, last_reads_[id]);
      for (const int operand : graph[id].operands) last_reads_[operand] = std::max(last_reads_[operand], statement);
      if (is_given_up(id)) given_up_.emplace(last_reads_[id], id);
    }
  }

  std::vector<int> run() {
    const std::set<int> outputs(graph_.outputs.begin(), graph_.outputs.end());
    for (int id = 0; id < graph_.size(); ++id) {
      const Vertex& node = graph_[id];
      const auto* assemble = node.as<Assemble>();
      if (node.as<Scatter>() != nullptr || (assemble != nullptr && assemble->in_regions)) {
        if (may_update_base(id)) homes_[id] = homes_[node.operands[0]];
      } else if (outputs.contains(id)) {
        take_an_argument(id);
      }
    }
    return homes_;
  }

 private:
  [[nodiscard]] bool is_settled(int id) const {
    return storage_[id] == Storage::required || storage_[id] == Storage::symbol;
  }

  [[nodiscard]] bool is_given_up(int id) const {
    return graph_[id].as<Given>() != nullptr && graph_[id].as<Given>()->is_given_up;
  }

  [[nodiscard]] bool may_update_base(int id) const {
    const Vertex& node = graph_[id];
    const int base = node.operands[0];
    const bool is_ours = graph_[base].as<Given>() != nullptr
                             ? is_given_up(base)
                             : storage_[base] == Storage::required && !name_tag_of(graph_[base]);
    if (!is_ours || last_reads_[base] != id) return false;
    Pending reads;
    Box written = cells_of(node.shape);
    for (const int operand : std::span(node.operands).subspan(1)) reads[operand] = {cells_of(graph_[operand].shape)};
    if (const auto* assemble = node.as<Assemble>()) {
      ReadElements& piece = reads.begin()->second;
      piece.offset = opposite(assemble->pieces[1].starts);
      written = moved(piece.around, assemble->pieces[1].starts);
    }
    return is_free_of_races(std::move(reads), base, written);
  }

  void take_an_argument(int id) {
    const Vertex& node = graph_[id];
    const Box cells = cells_of(node.shape);
    const auto fits = [&](int argument) {
      if (graph_[argument].shape != node.shape || graph_[argument].dtype != node.dtype) return false;
      Pending reads;
      add_operands(node, {cells, Index::filled(node.rank(), 0)}, reads);
      return is_free_of_races(std::move(reads), argument, cells);
    };
    // Other nodes take several stages.
    if (node.as<Apply>() == nullptr) return;
    const auto [first, end] = given_up_.equal_range(id);
    for (auto entry = first; entry != end; ++entry) {
      // In a loop, its own state spares it a swap.
      const bool is_own = std::ranges::count(graph_.carried, Carry{id, entry->second}) > 0;
      if ((is_own || homes_[id] == id) && fits(entry->second)) homes_[id] = entry->second;
    }
  }

  using Pending = std::map<int, ReadElements, std::greater<>>;

  void add_operands(const Vertex& node, const ReadElements& reads, Pending& pending) const {
    // The layers of a view are in its ghosts by now.
    const std::size_t count = node.as<Padded>() != nullptr ? 1 : node.operands.size();
    for (const int operand : std::span(node.operands).first(count)) {
      const ReadElements added = reads_of_operand(node, graph_[operand], reads);
      ReadElements& known = pending.try_emplace(operand, added).first->second;
      known = {hull(known.around, added.around), known.offset == added.offset ? added.offset : std::nullopt};
    }
  }

  [[nodiscard]] bool is_free_of_races(Pending pending, int base, const Box& written) const {
    while (!pending.empty() && pending.begin()->first > base) {
      const auto entry = pending.extract(pending.begin());
      if (!is_settled(entry.key())) add_operands(graph_[entry.key()], entry.mapped(), pending);
    }
    const auto reads = pending.find(base);
    return reads == pending.end() || !intersects(reads->second.around, written) ||
           (reads->second.offset && is_zero(*reads->second.offset));
  }

  const Graph& graph_;
  const std::vector<Storage>& storage_;
  std::vector<int> last_reads_;       // the node whose statement it is
  std::multimap<int, int> given_up_;  // by their last read
  std::vector<int> homes_;
};

}  // namespace

std::vector<int> find_homes(const Graph& graph, const std::vector<Storage>& storage) {
  return HomeSearch(graph, storage).run();
}

}  // namespace weft::detail::graph
