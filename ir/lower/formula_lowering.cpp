#include "weft/ir/lower/formula_lowering.hpp"

#include <algorithm>
#include <ranges>

#include "weft/ir/core/message.hpp"
#include "weft/ir/lower/constant_powers.hpp"
#include "weft/ir/lower/literals.hpp"

namespace weft::detail {
namespace {

/// In `flags & ~2` the negative literal stands for its bits, so it need only fit the signed type of that width.
DType mask_type(DType type, const ExprNode& operand) {
  const bool negative = operand.op == Op::constant && operand.as<Scalar>().as<double>() < 0;
  return negative && is_integer(type) ? integer_type(size_of(type), true) : type;
}

/// The count in the shifted value's type, with one that is out of range staying so.
NodeId shift_count(BodyBuilder& builder, DType type, NodeId count) {
  if (builder.type_of(count) == type) return count;
  const NodeId width = builder.constant(std::uint64_t{8} * size_of(type));
  return builder.cast(type, builder.apply(Op::min, builder.cast(u64, count), width));
}

}  // namespace

std::size_t FormulaLowering::TaskHash::operator()(const Task& task) const {
  return std::hash<const void*>{}(task.node) +
         0x9e3779b97f4a7c15 * (16U * task.context + static_cast<unsigned>(task.type));
}

FormulaLowering::FormulaLowering(const Survey& survey, const Typing& typing, const Discardable& discardable,
                                 const CreateKernelConfig& config, BodyBuilder& builder, MemoryModel& memory)
    : survey_(survey),
      typing_(typing),
      discardable_(discardable),
      config_(config),
      builder_(builder),
      memory_(memory),
      reads_(builder.body().fields.size()) {
  context_id({});
}

int FormulaLowering::context_id(Context context) {
  const auto [entry, is_new] = context_ids_.try_emplace(std::move(context), static_cast<int>(contexts_.size()));
  if (is_new) contexts_.push_back(entry->first);
  return entry->second;
}

int FormulaLowering::shifted(int context, const Index& offsets) {
  Context moved = contexts_[context];
  for (int axis = 0; axis < offsets.size(); ++axis) {
    if (axis >= survey_.rank && offsets[axis] != 0) {
      fail("the kernel has ", survey_.rank, " axes, but a 'shift' or difference moves along axis ", axis);
    }
    moved.shift[axis] += offsets[axis];
    if (std::abs(moved.shift[axis]) > limits::coordinate) fail("a 'shift' is past the limit of ", limits::coordinate);
  }
  return context_id(std::move(moved));
}

NodeId FormulaLowering::lower(const Expr& value, DType wanted) {
  std::vector<Frame> stack;
  std::optional<Request> request = Request{&value.node(), 0, wanted};
  while (true) {
    const bool is_cast = !stack.empty() && typing_[*request->node].weak &&
                         (stack.back().task.node->op == Op::cast || stack.back().task.is_cast);
    const Task task{request->node, request->context, typing_.computed_type(*request->node, request->wanted), is_cast};
    Memo& memo = memos_[task];
    if (memo.value == no_node) {
      check_size(memos_.size(), 2 * formula_nodes_per_node);
      stack.push_back({.task = task, .memo = &memo, .contraction = find_contraction(task)});
    } else if (stack.empty()) {
      if (loaded_type(wanted) != wanted) check_stored_literals(value, wanted);
      return builder_.cast(wanted, memo.value);
    } else {
      Frame& user = stack.back();
      user.operands.push_back(builder_.cast(request->wanted, memo.value));
      if (memo.may_change) memo.users.push_back(user.memo);
      user.memo->may_change |= memo.may_change;
    }
    // Finish the top frame if it has all its operands. Its user then asks for it again, and finds it done.
    request = next_request(stack.back());
    if (request) continue;
    Frame& frame = stack.back();
    frame.memo->value = build(frame);
    if (!frame.task.is_cast && typing_[*frame.task.node].weak)
      check_folded(builder_, frame.task.node->op, frame.operands, frame.memo->value, config_.flush_denormals);
    check_size(builder_.body().nodes.size());
    stack.pop_back();
    request = stack.empty() ? Request{&value.node(), 0, wanted} : next_request(stack.back());
  }
}

/// Formulas compute in f32 what a 16-bit float receives, so these literals meet its type only in the end.
void FormulaLowering::check_stored_literals(const Expr& value, DType type) const {
  std::unordered_set<const ExprNode*> seen;
  for (std::vector pending{&value.node()}; !pending.empty();) {
    const ExprNode& node = *pending.back();
    pending.pop_back();
    if (!seen.insert(&node).second) continue;
    if (node.op == Op::select || node.op == Op::tagged || node.op == Op::shift) {
      for (const Expr& side : std::span(node.operands).subspan(node.op == Op::select ? 1 : 0))
        pending.push_back(&side.node());
    } else if (node.op == Op::lookup) {
      for (const Scalar entry : node.as<Table>().values()) literal_in(type, entry);
    } else if (node.op == Op::constant) {
      literal_in(type, node.as<Scalar>());
    } else if (const auto memo = memos_.find({&node, 0, typing_.computed_type(node, type)});
               memo != memos_.end() && typing_[node].weak) {
      if (const auto folded = builder_.constant_value(memo->second.value)) literal_in(type, *folded);
    }
  }
}

std::optional<FormulaLowering::Contraction> FormulaLowering::find_contraction(const Task& task) {
  const Op op = task.node->op;
  if ((op != Op::add && op != Op::sub) || !is_float(task.type) || config_.math == Math::Strict) return std::nullopt;
  std::optional<Contraction> found;
  for (int side = 0; side < 2; ++side) {
    Contraction candidate{{&task.node->operands[side].node(), task.context, task.type}, side, {}};
    auto& [node, context, type] = candidate.product;
    for (; node->op == Op::tagged || node->op == Op::shift; node = &node->operands[0].node()) {
      if (node->op == Op::shift) context = shifted(context, node->as<Index>());
      if (node->op == Op::tagged) candidate.tags.insert(node->as<Tag>());
    }
    if (node->op != Op::mul || !is_float(typing_[*node].dtype)) continue;
    if (found && config_.math != Math::Fast) return std::nullopt;
    found = std::move(candidate);
  }
  return found;
}

DType FormulaLowering::operand_type(const Task& task, std::size_t position) const {
  const ExprNode& node = *task.node;
  const auto own_type = [&] { return typing_[node.operands[position].node()].dtype; };
  switch (node.op) {
    case Op::load:
    case Op::within:
    case Op::lookup: return i64;
    case Op::reduce: return position < 2 ? i64 : task.type;
    case Op::select: return position == 0 ? boolean : task.type;
    case Op::cast: return is_float(task.type) ? node.as<DType>() : own_type();
    case Op::shl:
    case Op::shr: return position == 0 ? task.type : own_type();
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return mask_type(task.type, node.operands[position].node());
    default: return info(node.op).kind == OpKind::comparison ? typing_.compared_type(node) : task.type;
  }
}

std::optional<FormulaLowering::Request> FormulaLowering::next_request(const Frame& frame) {
  const auto& [node, context, type, is_cast] = frame.task;
  const std::size_t position = frame.operands.size();
  if (frame.contraction) {
    // The operands are the two factors and the other term, in the order written.
    const auto& [product, side, tags] = *frame.contraction;
    if (position == 3) return std::nullopt;
    if (position == (side == 0 ? 2 : 0)) return Request{&node->operands[1 - side].node(), context, type};
    return Request{&product.node->operands[position - side].node(), product.context, type};
  }
  if (position == node->operands.size()) return std::nullopt;
  Request request{&node->operands[position].node(), context, operand_type(frame.task, position)};
  if (node->op == Op::shift) request.context = shifted(context, node->as<Index>());
  if (node->op == Op::reduce && position == 2) {
    Context inner = contexts_[context];
    inner.bindings.emplace_back(node->as<ReduceOver>().index.identity(), loop_index(frame));
    request.context = context_id(std::move(inner));
  }
  return request;
}

NodeId FormulaLowering::loop_index(const Frame& reduce) {
  const auto level = static_cast<int>(contexts_[reduce.task.context].bindings.size());
  if (level == limits::bound_indices) {
    fail("the reduction over ", quote(reduce.task.node->as<ReduceOver>().index.name()), " lies within ", level,
         " others, which is past the limit");
  }
  return builder_.bound_index(level, reduce.operands[0], reduce.operands[1]);
}

NodeId FormulaLowering::build(Frame& frame) {
  const auto& [node, context, type, is_cast] = frame.task;
  const std::vector<NodeId>& operands = frame.operands;
  if (frame.contraction) return build_fma(frame, *frame.contraction);
  switch (node->op) {
    case Op::constant: return builder_.constant(literal_in(type, node->as<Scalar>(), is_cast));
    case Op::input: return builder_.cast(type, build_symbol(frame.task));
    case Op::coord: return builder_.cast(type, coordinate(node->as<CoordOf>().axis, context));
    case Op::load: return builder_.cast(type, build_load(frame));
    case Op::lookup: return build_lookup(frame.task, operands[0]);
    case Op::reduce: return builder_.reduce(node->as<ReduceOver>().combine, loop_index(frame), operands[2]);
    case Op::cast: return builder_.cast(type, operands[0]);
    case Op::select: return builder_.select(operands[0], operands[1], operands[2]);
    case Op::tagged: builder_.body().tags[operands[0]].insert(node->as<Tag>()); return operands[0];
    case Op::shift: return operands[0];
    case Op::within: return memory_.index_within(operands[0], operands[1], operands[2], node->as<IndexRule>());
    default: return build_operation(frame);
  }
}

NodeId FormulaLowering::build_operation(const Frame& frame) {
  const Op op = frame.task.node->op;
  const DType type = frame.task.type;
  std::array operands{no_node, no_node, no_node};
  std::ranges::copy(frame.operands, operands.begin());
  const auto [a, b, c] = operands;
  if (op == Op::shl || op == Op::shr) return builder_.apply(op, a, shift_count(builder_, type, b));
  if (info(op).kind == OpKind::bitwise && b != no_node)
    return builder_.apply(op, builder_.cast(type, a), builder_.cast(type, b));
  if (const auto power = op == Op::pow ? constant_power(builder_, a, b, config_.math) : std::nullopt) return *power;
  if (op == Op::div && config_.math == Math::Fast && is_float(type) && builder_.body().varies(b) == 0) {
    return builder_.apply(Op::mul, a, builder_.apply(Op::div, builder_.constant(Scalar(1).cast(type)), b));
  }
  return builder_.apply(op, a, b, c);
}

NodeId FormulaLowering::build_fma(const Frame& frame, const Contraction& contraction) {
  const int side = contraction.side;
  NodeId first = frame.operands[side];
  NodeId second = frame.operands[side + 1];
  NodeId term = frame.operands[side == 0 ? 2 : 0];
  if (frame.task.node->op == Op::sub) {
    NodeId& factor = builder_.constant_value(second) ? second : first;
    NodeId& negated = side == 0 ? term : factor;
    negated = builder_.apply(Op::neg, negated);
  }
  const NodeId result = builder_.apply(Op::fma, first, second, term);
  for (const Tag& tag : contraction.tags) builder_.body().tags[result].insert(tag);
  return result;
}

NodeId FormulaLowering::build_symbol(const Task& task) {
  const auto& symbol = task.node->as<Symbol>();
  const Context& context = contexts_[task.context];
  if (survey_.bound_indices.contains(symbol.identity())) {
    for (const auto& [identity, index] : std::views::reverse(context.bindings)) {
      if (identity == symbol.identity()) return index;
    }
    fail("the bound index ", quote(symbol.name()), " is used outside its reduction");
  }
  if (!survey_.let_values.contains(symbol.identity())) {
    return builder_.input(survey_.input_positions.at(symbol.identity()));
  }
  const auto captured = captured_.find(symbol.identity());
  if (captured == captured_.end())
    fail("symbol ", quote(symbol.name()), " is read before its 'let'; move the 'let' up");
  if (context.shift != Context{}.shift && (builder_.body().varies(captured->second) & with_any_axis) != 0) {
    fail("symbol ", quote(symbol.name()),
         " was captured by 'let' in this cell, so it cannot be shifted; shift its formula");
  }
  return captured->second;
}

NodeId FormulaLowering::coordinate(int axis, int context) {
  const NodeId listed = builder_.body().cell[axis].dynamic;
  const NodeId own = listed != no_node ? listed : builder_.coord(axis);
  return builder_.apply(Op::add, own, builder_.integer(contexts_[context].shift[axis]));
}

std::vector<NodeId> FormulaLowering::absolute_indices(const ExprNode& load, int context, std::vector<NodeId> indices) {
  const auto& [field, absolute] = load.as<LoadOf>();
  const int position = survey_.field_positions.at(field.identity());
  Body& body = builder_.body();
  for (int dimension = 0; !absolute && dimension < field.rank(); ++dimension) {
    NodeId& index = indices[dimension];
    if (!body.fields[position].by_offset) {  // it lies beside the index list
      index = builder_.apply(Op::add, builder_.coord(0), index);
      continue;
    }
    const int axis = kernel_axis(field, dimension);
    body.offsets.push_back(builder_.apply(Op::add, index, builder_.integer(contexts_[context].shift[axis])));
    index = builder_.apply(Op::add, coordinate(axis, context), index);
  }
  return indices;
}

MemoryModel::Located FormulaLowering::locate(const Expr& target) {
  std::vector<NodeId> indices;
  for (const Expr& subscript : target.node().operands) indices.push_back(lower(subscript, i64));
  return memory_.locate_store(survey_.field_positions.at(target.node().as<LoadOf>().field.identity()),
                              absolute_indices(target.node(), 0, std::move(indices)));
}

NodeId FormulaLowering::build_load(Frame& frame) {
  const ExprNode& load = *frame.task.node;
  const auto& [field, absolute] = load.as<LoadOf>();
  if (survey_.reduced_fields.contains(field.identity())) {
    fail("field ", quote(field.name()), " receives a reduction, so only a later kernel can read it");
  }
  const int position = survey_.field_positions.at(field.identity());
  const std::vector<NodeId> indices = absolute_indices(load, frame.task.context, frame.operands);
  const int place = memory_.locate(position, indices);
  if (builder_.body().fields[position].written) {
    frame.memo->may_change = true;
    reads_[position][place].push_back(frame.memo);
  }
  if (!discardable_.contains(load)) return memory_.read(place, place);
  std::vector<bool> tested;
  tested.reserve(load.operands.size());
  for (const Expr& index : load.operands) tested.push_back(discardable_.is_tested(index));
  return memory_.read(place, memory_.clamp_discardable(place, indices, absolute, tested));
}

NodeId FormulaLowering::build_lookup(const Task& task, NodeId index) {
  const auto& table = task.node->as<Table>();
  std::vector<ConstantTable>& tables = builder_.body().tables;
  const auto [entry, is_new] = tables_.try_emplace({table.identity(), task.type}, static_cast<int>(tables.size()));
  if (is_new) {
    tables.push_back({table.name(), table.values()});
    for (Scalar& value : tables.back().values) value = literal_in(task.type, value, true);
  }
  if (!task.is_cast && is_float(task.type) && checked_tables_.insert(entry->second).second) {
    for (const Scalar value : table.values()) literal_in(task.type, value);
  }
  return builder_.lookup(entry->second, memory_.table_index(table.name(), std::ssize(table.values()), index));
}

void FormulaLowering::forget_reads(int place) {
  const Body& body = builder_.body();
  std::vector<Memo*> stale;
  std::erase_if(reads_[body.places[place].field], [&](const auto& read) {
    if (relation(body.places[read.first], body.places[place]) == Relation::distinct) return false;
    stale.insert(stale.end(), read.second.begin(), read.second.end());
    return true;
  });
  while (!stale.empty()) {
    Memo& memo = *stale.back();
    stale.pop_back();
    stale.insert(stale.end(), memo.users.begin(), memo.users.end());
    memo = {};
  }
}

}  // namespace weft::detail
