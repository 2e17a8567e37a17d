#include "weft/dsl/lazy/graph/formulas.hpp"

#include <algorithm>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/lazy/graph/elements.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/ir/core/storage_tags.hpp"
#include "weft/ir/formula/expr_node.hpp"
#include "weft/plan/field_tags.hpp"
#include "weft/plan/optimize/simplify_subscripts.hpp"

namespace weft::detail::graph {
namespace {

bool is_users_tag(const Tag& tag) { return tag.kind != tags::stored.kind && tag.kind != held_whole.kind; }

/// The homes of the arrays that get concatenated layers as their ghosts, and of those that such layers are read from.
std::set<int> homes_used_by_layers(const LoweredGraph& lowered) {
  std::set<int> homes;
  std::vector<bool> is_used(lowered.graph.size());
  for (int id = lowered.graph.size() - 1; id >= 0; --id) {
    const Vertex& node = lowered.graph[id];
    if (is_used[id]) homes.insert(lowered.homes[id]);
    const bool has_layers = node.as<Padded>() != nullptr && !node.as<Padded>()->layers.empty();
    if (!has_layers && (!is_used[id] || lowered.storage[id] == Storage::required)) continue;
    for (const int operand : node.operands) is_used[operand] = true;
  }
  return homes;
}

}  // namespace

struct Formulas::Translation {
  /// A contraction of at most this many terms is written out, since a loop would cost as much as they do.
  static constexpr std::int64_t most_written_terms = 16;

  Formulas& all;
  int id;
  const Vertex& node = all.graph_[id];
  Site site = cell_site(node.rank());

  [[nodiscard]] const Index& shape_of(std::size_t operand) const { return all.graph_[node.operands[operand]].shape; }
  [[nodiscard]] Expr read(std::size_t operand, const Site& at) const { return all.element(node.operands[operand], at); }

  /// These have fields, or no value.
  Expr operator()(const auto& /*given*/) const { return {}; }

  Expr operator()(const Number& /*number*/) const { return all.symbol(id); }

  Expr operator()(const Constant& constant) const {
    const Scalar value = Scalar::from_bits(node.dtype, constant.bits);
    if (is_float(node.dtype)) return cast(node.dtype, value.as<double>());
    return cast(node.dtype, node.dtype == u64 ? Expr(value.bits()) : Expr(value.as<std::int64_t>()));
  }

  Expr operator()(const Ramp& /*ramp*/) const { return cast(i64, site[0]); }

  Expr operator()(const Apply& apply) const {
    std::vector<Expr> operands;
    operands.reserve(node.operands.size());
    for (const int operand : node.operands) operands.push_back(all.broadcast_element(operand, site));
    if (apply.op == Op::cast) return cast(node.dtype, operands[0]);
    // Without the cast, comparing two masks would look like the slip a < b < c.
    if (info(apply.op).kind == OpKind::comparison && all.graph_[node.operands[0]].dtype == boolean)
      operands[0] = cast(boolean, operands[0]);
    // Formulas compute 16-bit floats in f32, but each operation on tensors rounds.
    const Expr value = make_expr(apply.op, std::move(operands));
    return loaded_type(node.dtype) == node.dtype ? value : cast(node.dtype, value);
  }

  Expr operator()(const Bounded& bounds) const {
    const Expr value = cast(node.dtype, read(0, site));
    if (bounds.use != Bounded::Use::subscript) return value;
    return clamp(where(value < 0, value + (bounds.highest + 1), value), 0, bounds.highest);
  }

  Expr operator()(const Window& window) const { return read(0, window_site(window, site)); }

  Expr operator()(const Padded& padded) const {
    Site at = site;
    for (int axis = 0; axis < node.rank(); ++axis) at[axis] = at[axis] - padded.shift[axis];
    return read(0, at);
  }

  Expr operator()(const Extend& extend) const {
    Site at;
    for (int axis = 0; axis < node.rank(); ++axis) {
      const std::int64_t extent = shape_of(0)[axis];
      const std::int64_t twins = extend.mode == PadMode::Symmetric ? 1 : 0;
      const std::int64_t period =
          extend.mode == PadMode::Wrap ? extent : std::max<std::int64_t>(2 * (extent - 1 + twins), 1);
      Expr subscript = site[axis] - extend.shift[axis];
      if (extend.mode != PadMode::Edge) subscript = floor_mod(subscript, period);
      if (extend.mode == PadMode::Reflect || extend.mode == PadMode::Symmetric)
        subscript = min(subscript, period - twins - subscript);
      at.push_back(clamp(subscript, 0, extent - 1));
    }
    return read(0, at);
  }

  /// Takes the axes in the smallest groups that hold equally many elements on both sides.
  Expr operator()(const Reshape& /*reshape*/) const {
    const Index& shape = shape_of(0);
    Site at(shape.size());
    for (int own = 0, theirs = 0; theirs < shape.size();) {
      const int first = theirs;
      std::int64_t their_cells = shape[theirs++];
      std::optional<Expr> position;
      for (std::int64_t own_cells = 1; own_cells != their_cells;) {
        if (own_cells > their_cells) {
          their_cells *= shape[theirs++];
          continue;
        }
        if (node.shape[own] > 1) position = position ? *position * node.shape[own] + site[own] : site[own];
        own_cells *= node.shape[own++];
      }
      for (int axis = theirs - 1; position && axis >= first; --axis) {
        at[axis] = floor_mod(*position, shape[axis]);
        position = floor_div(*position, shape[axis]);
      }
    }
    return read(0, at);
  }

  Expr operator()(const Assemble& assemble) const {
    Expr value;
    for (std::size_t operand = 0; operand < node.operands.size(); ++operand) {
      const auto& [starts, steps] = assemble.pieces[operand];
      Site at;
      Expr counts = true;
      for (int axis = 0; axis < node.rank(); ++axis) {
        const Expr distance = site[axis] - starts[axis];
        const std::int64_t last = (shape_of(operand)[axis] - 1) * steps[axis];
        at.push_back(floor_div(clamp(distance, 0, last), steps[axis]));
        counts = counts && distance >= 0 && distance <= last && floor_mod(distance, steps[axis]) <= 0;
      }
      const Expr piece = read(operand, at);
      value = operand == 0 ? piece : where(counts, cast(node.dtype, piece), cast(node.dtype, value));
    }
    return value;
  }

  Expr operator()(const Gather& gather) const {
    const int picked_rank = node.rank() - (shape_of(0).size() - gather.axes.size());
    return read(0, all.picked_site(gather, std::span(node.operands).subspan(1), site, picked_rank));
  }

  Expr operator()(const Contract& contract) const {
    Expr joined;
    const std::int64_t terms = contract.lengths.product();
    if (terms <= most_written_terms) {
      for (std::int64_t position = 0; position < terms; ++position) {
        Site joint = site;
        std::ranges::copy(element_at(contract.lengths, position), std::back_inserter(joint));
        const Expr term = all.term(node, joint);
        joined = position == 0 ? term : make_expr(op_of(contract.combine), {joined, term});
      }
      return joined;
    }
    Site joint = site;
    for (const std::int64_t length : contract.lengths) joint.push_back(length > 1 ? Expr(Symbol("k", i64)) : Expr(0));
    joined = all.term(node, joint);
    for (int k = 0; k < contract.lengths.size(); ++k) {
      if (contract.lengths[k] == 1) continue;
      const ReduceOver loop{contract.combine, joint[node.rank() + k].node().as<Symbol>()};
      joined = make_expr(Op::reduce, {0, contract.lengths[k], joined}, loop);
    }
    return joined;
  }
};

Formulas::Formulas(const LoweredGraph& lowered)
    : graph_(lowered.graph),
      storage_(lowered.storage),
      homes_(lowered.homes),
      lasting_tags_(lowered.lasting_tags),
      outputs_(graph_.outputs.begin(), graph_.outputs.end()),
      used_by_layers_(homes_used_by_layers(lowered)) {
  // The user's names are taken first, and of those the outputs'.
  const auto choose_name = [&](int id) {
    const std::string name = name_tag_of(graph_[id]).value_or(graph_[id].name);
    if (!name.empty() && !chosen_names_.contains(id)) chosen_names_.emplace(id, unused_name(name));
  };
  for (const int id : graph_.outputs) choose_name(id);
  for (int id = 0; id < graph_.size(); ++id) {
    choose_name(id);
    if (homes_[id] != id) heirs_[homes_[id]] = id;
  }
  for (int id = 0; id < graph_.size(); ++id)
    formulas_.push_back(with_tags_of(graph_[id], std::visit(Translation{*this, id}, graph_[id].action)));
}

Expr Formulas::element(int id, const Site& site) {
  if (storage_[id] == Storage::symbol) return symbol(id);
  return storage_[id] != Storage::none ? Expr(field(id).at(site)) : read_at(formulas_[id], site);
}

Site Formulas::picked_site(const Gather& picks, std::span<const int> subscripts, const Site& site, int picked_rank) {
  Site at = site;
  at.erase(at.begin() + picks.position, at.begin() + picks.position + picked_rank);
  const std::span picked = std::span(site).subspan(picks.position, picked_rank);
  for (int k = 0; k < picks.axes.size(); ++k)
    at.insert(at.begin() + picks.axes[k], broadcast_element(subscripts[k], picked));
  return at;
}

Expr Formulas::broadcast_element(int id, std::span<const Expr> over) {
  const Index& shape = graph_[id].shape;
  Site at(over.end() - shape.size(), over.end());
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) at[axis] = 0;
  }
  return element(id, at);
}

Expr Formulas::term(const Vertex& node, const Site& site) {
  Expr product;
  for (std::size_t operand = 0; operand < node.operands.size(); ++operand) {
    Site at;
    for (const std::int64_t label : node.as<Contract>()->labels[operand]) at.push_back(site[label]);
    const Expr factor = broadcast_element(node.operands[operand], at);
    product = operand == 0 ? factor : make_expr(node.dtype == boolean ? Op::logical_and : Op::mul, {product, factor});
  }
  return product;
}

std::string Formulas::unused_name(const std::string& wanted) {
  std::string name = wanted;
  while (!name_counts_.try_emplace(name, 1).second) name = wanted + std::to_string(++name_counts_[wanted]);
  return name;
}

const Symbol& Formulas::symbol(int id) {
  if (const auto known = symbols_.find(id); known != symbols_.end()) return known->second;
  const auto chosen = chosen_names_.find(id);
  const bool is_named = chosen != chosen_names_.end() && storage_[id] != Storage::required;
  const std::string name = is_named ? chosen->second : unused_name("number");
  return symbols_.emplace(id, Symbol(name, loaded_type(graph_[id].dtype))).first->second;
}

const Field& Formulas::field(int id) {
  const int home = homes_[id];
  if (!fields_.contains(home)) fields_.emplace(home, new_field(home));
  return fields_.try_emplace(id, fields_.at(home)).first->second;
}

Field Formulas::new_field(int home) {
  const auto heir = heirs_.find(home);
  const bool is_given = graph_[home].as<Given>() != nullptr;
  const int id = is_given || heir == heirs_.end() ? home : heir->second;
  const Vertex& node = graph_[id];
  const bool lasts = is_given || outputs_.contains(id);
  const auto chosen = chosen_names_.find(id);
  const std::string name = chosen != chosen_names_.end() ? chosen->second
                                                         : unused_name(is_given ? "input"
                                                                       : lasts  ? "output"
                                                                                : "stored");
  FieldOptions options{.dtype = node.dtype, .shape = node.shape, .tags = node.tags};
  // A field's tags would claim what the other nodes store in it.
  if (heir != heirs_.end()) std::erase_if(options.tags, is_users_tag);
  options.tags.insert(as_written);
  if (!lasts && used_by_layers_.contains(home)) options.tags.insert(used_by_layers);
  if (lasts) options.tags.insert(lasting_tags_.begin(), lasting_tags_.end());
  if (!lasts && storage_[id] == Storage::required) options.tags.insert(tags::stored);
  return lasts ? Field(name, node.rank(), options) : Field::temporary(name, node.rank(), options);
}

Site window_site(const Window& window, const Site& site) {
  Site at;
  for (int axis = 0; axis < window.axes.size(); ++axis) {
    const std::int64_t step = window.steps[axis];
    at.push_back(step == 0 ? Expr(window.starts[axis]) : site[window.axes[axis]] * step + window.starts[axis]);
  }
  return at;
}

Site cell_site(int rank) {
  Site site(rank);
  for (int axis = 0; axis < rank; ++axis) site[axis] = coord(axis);
  return site;
}

Expr with_tags_of(const Vertex& node, Expr value) {
  for (const Tag& tag : node.tags) {
    if (is_users_tag(tag)) value = value.tagged(tag);
  }
  return value;
}

}  // namespace weft::detail::graph
