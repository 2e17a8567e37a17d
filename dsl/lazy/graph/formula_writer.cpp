#include "weft/dsl/lazy/graph/formula_writer.hpp"

#include <algorithm>
#include <ranges>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/ir/core/storage_tags.hpp"
#include "weft/ir/formula/expr_node.hpp"

namespace weft::detail::graph {
namespace {

Expr typed_literal(Scalar value) {
  if (is_float(value.dtype())) return cast(value.dtype(), value.as<double>());
  return cast(value.dtype(), value.dtype() == u64 ? Expr(value.bits()) : Expr(value.as<std::int64_t>()));
}

/// Formulas compute 16-bit floats in f32, but each operation on tensors rounds.
Expr rounded(DType type, const Expr& value) { return loaded_type(type) == type ? value : cast(type, value); }

class FormulaWriter {
 public:
  FormulaWriter(const Graph& graph, Handles& handles, const Job& job, const Box& cells, bool may_narrow)
      : graph_(graph), handles_(handles), job_(job), subscripts_(cells), may_narrow_(may_narrow) {}

  Formulas run() {
    std::vector<Expr> values;
    values.reserve(job_.roots.size());
    for (const Root& root : job_.roots) values.push_back(value_of(root.read));
    return {subscripts_.cells(), std::move(values), std::move(tags_)};
  }

 private:
  struct Visit {
    Read read;
    Reads reads;
    std::vector<Expr> operands{};
  };

  [[nodiscard]] bool is_loaded(int id) const { return handles_.is_stored(id) && (id != job_.node); }

  Expr value_of(const Read& root) {
    std::vector<Visit> stack;
    const auto enter = [&](const Read& read) {
      if (is_loaded(read.node)) {
        values_.emplace(read, load(read));
        return;
      }
      if (may_narrow_) narrow_to_one_piece(graph_, read, subscripts_);
      stack.push_back({read, reads_of(graph_, read, subscripts_)});
    };
    enter(root);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      if (visit.operands.size() == visit.reads.operands.size()) {
        const Vertex& node = graph_[visit.read.node];
        const Expr value = std::visit([&](const auto& action) { return write(action, node, visit); }, node.action);
        values_.emplace(std::move(visit.read), with_tags_of(node, value));
        tags_.insert(node.tags.begin(), node.tags.end());
        stack.pop_back();
      } else if (const auto known = values_.find(visit.reads.operands[visit.operands.size()]); known != values_.end()) {
        visit.operands.push_back(known->second);
      } else {
        enter(visit.reads.operands[visit.operands.size()]);
      }
    }
    return values_.at(root);
  }

  Expr load(const Read& read) {
    const Field& field = handles_.field(read.node);
    const Box& cells = subscripts_.cells();
    Index offsets;
    for (int axis = 0; field.rank() == cells.rank() && axis < field.rank(); ++axis) {
      if (read.site[axis].terms == Linear::of_atom(axis).terms) offsets.push_back(read.site[axis].offset);
    }
    if (offsets.size() == field.rank()) return field(offsets);
    std::vector<Expr> coordinates;
    coordinates.reserve(read.site.size());
    for (const Linear& subscript : read.site) coordinates.push_back(formula_of(subscript));
    return field.at(std::move(coordinates));
  }

  Expr formula_of(const Linear& value) {
    std::optional<Expr> sum;
    for (const auto& [id, factor] : value.terms) {
      auto known = atoms_.find(id);
      if (known == atoms_.end()) known = atoms_.emplace(id, formula_of_atom(id)).first;
      const Expr term = factor == 1 ? known->second : known->second * factor;
      sum = sum ? *sum + term : term;
    }
    if (!sum) return value.offset;
    return value.offset == 0 ? *sum : *sum + value.offset;
  }

  Expr formula_of_atom(int id) {
    const auto& [kind, of, a, b] = subscripts_.atom(id);
    switch (kind) {
      case Atom::Kind::coordinate: return coord(id);
      case Atom::Kind::loop: return index_of_loop(id);
      case Atom::Kind::quotient: return formula_of(of[0]) / a;
      case Atom::Kind::residue: return formula_of(of[0]) % a;
      case Atom::Kind::clamped: return clamp(formula_of(of[0]), a, b);
      case Atom::Kind::folded: return min(formula_of(of[0]), a - formula_of(of[0]));
      case Atom::Kind::element: break;
    }
    return values_.at({static_cast<int>(a), of});
  }

  const Symbol& index_of_loop(int id) {
    auto known = loop_indices_.find(id);
    if (known == loop_indices_.end()) known = loop_indices_.emplace(id, Symbol(handles_.unused_name("k"), i64)).first;
    return known->second;
  }

  /// These nodes are the element that they read last.
  static Expr write(const auto& /*moves*/, const Vertex& /*node*/, const Visit& visit) { return visit.operands.back(); }

  Expr write(const Number& /*number*/, const Vertex& /*node*/, const Visit& visit) {
    return handles_.symbol(visit.read.node);
  }

  static Expr write(const Constant& constant, const Vertex& node, const Visit& /*visit*/) {
    return typed_literal(Scalar::from_bits(node.dtype, constant.bits));
  }

  Expr write(const Ramp& /*ramp*/, const Vertex& /*node*/, const Visit& visit) {
    return cast(i64, formula_of(visit.read.site[0]));
  }

  static Expr write(const Apply& apply, const Vertex& node, const Visit& visit) {
    if (apply.op == Op::cast) return cast(node.dtype, visit.operands[0]);
    std::vector<Expr> operands = visit.operands;
    // Without the cast, comparing two masks would look like the slip a < b < c.
    if (info(apply.op).kind == OpKind::comparison && info(operands[0].node().op).kind == OpKind::comparison) {
      operands[0] = cast(boolean, operands[0]);
    }
    return rounded(node.dtype, make_expr(apply.op, std::move(operands)));
  }

  static Expr write(const Bounded& bounds, const Vertex& node, const Visit& visit) {
    const Expr value = cast(node.dtype, visit.operands[0]);
    if (bounds.use != Bounded::Use::subscript) return value;
    return clamp(where(value < 0, value + (bounds.highest + 1), value), 0, bounds.highest);
  }

  Expr write(const Assemble& /*assemble*/, const Vertex& /*node*/, const Visit& visit) {
    Expr value = visit.operands.back();
    for (std::size_t piece = visit.operands.size() - 1; piece-- > 0;) {
      Expr counts = true;
      for (const Linear& condition : visit.reads.conditions[piece]) counts = counts && formula_of(condition) == 0;
      value = where(counts, visit.operands[piece], value);
    }
    return value;
  }

  Expr write(const Contract& contract, const Vertex& node, const Visit& visit) {
    const Op multiply = node.dtype == boolean ? Op::logical_and : Op::mul;
    std::optional<Expr> joined;
    for (auto factor = visit.operands.begin(); factor != visit.operands.end();) {
      Expr term = *factor++;
      for (std::size_t k = 1; k < node.operands.size(); ++k) term = make_expr(multiply, {term, *factor++});
      joined = joined ? make_expr(op_of(contract.combine), {*joined, term}) : term;
    }
    for (const Linear& loop : std::views::reverse(visit.reads.loops)) {
      if (loop.terms.empty()) continue;  // it has one pass
      const int id = loop.terms[0].first;
      joined = make_expr(Op::reduce, {0, subscripts_.atom(id).b + 1, *joined},
                         ReduceOver{contract.combine, index_of_loop(id)});
    }
    return *joined;
  }

  const Graph& graph_;
  Handles& handles_;
  const Job& job_;
  Subscripts subscripts_;
  bool may_narrow_;
  std::map<Read, Expr> values_;
  std::map<int, Expr> atoms_;
  std::map<int, Symbol> loop_indices_;
  TagSet tags_;
};

}  // namespace

Handles::Handles(const Graph& graph, std::vector<bool> stored)
    : graph_(graph), stored_(std::move(stored)), outputs_(graph.outputs.begin(), graph.outputs.end()) {
  // The user's names are taken first, and of those the outputs'.
  const auto choose_name = [&](int id) {
    const auto name = std::ranges::find(graph[id].tags, tags::named("").kind, &Tag::kind);
    if (name == graph[id].tags.end() || name->value.empty() || chosen_names_.contains(id)) return;
    chosen_names_.emplace(id, unused_name(name->value));
  };
  for (const int id : graph.outputs) choose_name(id);
  for (int id = 0; id < graph.size(); ++id) choose_name(id);
}

std::string Handles::unused_name(const std::string& wanted) {
  std::string name = wanted;
  while (!name_counts_.try_emplace(name, 1).second) name = wanted + std::to_string(++name_counts_[wanted]);
  return name;
}

const Field& Handles::field(int id) {
  if (const auto known = fields_.find(id); known != fields_.end()) return known->second;
  const Vertex& node = graph_[id];
  const bool is_given = node.as<Given>() != nullptr;
  const bool lasts = is_given || outputs_.contains(id);
  const auto chosen = chosen_names_.find(id);
  const std::string name = chosen != chosen_names_.end() ? chosen->second
                                                         : unused_name(is_given ? "input"
                                                                       : lasts  ? "output"
                                                                                : "stored");
  const FieldOptions options{.dtype = node.dtype, .shape = node.shape, .tags = node.tags};
  return fields_.emplace(id, lasts ? Field(name, node.rank(), options) : Field::temporary(name, node.rank(), options))
      .first->second;
}

const Symbol& Handles::symbol(int id) {
  if (const auto known = symbols_.find(id); known != symbols_.end()) return known->second;
  return symbols_.emplace(id, Symbol(unused_name("number"), loaded_type(graph_[id].dtype))).first->second;
}

Formulas write_formulas(const Graph& graph, Handles& handles, const Job& job, const Box& cells, bool may_narrow) {
  return FormulaWriter(graph, handles, job, cells, may_narrow).run();
}

Expr with_tags_of(const Vertex& node, Expr value) {
  // A view has its operand's formula. A tag ends at the next one of its kind, so it must not join that of the operand.
  std::set<std::string> left_out{tags::stored.kind};
  for (const ExprNode* inner = &value.node(); !node.tags.empty() && inner->op == Op::tagged;
       inner = &inner->operands[0].node()) {
    left_out.insert(inner->as<Tag>().kind);
  }
  for (const Tag& tag : node.tags) {
    if (!left_out.contains(tag.kind)) value = value.tagged(tag);
  }
  return value;
}

}  // namespace weft::detail::graph
