#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "weft/ir/lower/discardable.hpp"
#include "weft/ir/lower/memory_model.hpp"
#include "weft/ir/lower/typing.hpp"

namespace weft::detail {

/// Turns formulas into typed nodes. A formula is lowered once for each shift, binding and type that it is used with.
class FormulaLowering {
 public:
  FormulaLowering(const Survey& survey, const Typing& typing, const Discardable& discardable,
                  const CreateKernelConfig& config, BodyBuilder& builder, MemoryModel& memory);

  /// The value, converted to `wanted`.
  NodeId lower(const Expr& value, DType wanted);

  /// The place that a load node names, for a store.
  MemoryModel::Located locate(const Expr& target);

  void define(const Symbol& symbol, NodeId value) { captured_.emplace(symbol.identity(), value); }

  /// What a read of this place gives has changed.
  void forget_reads(int place);

 private:
  /// Where a formula is evaluated.
  struct Context {
    std::array<std::int64_t, limits::axes> shift{};
    std::vector<std::pair<const void*, NodeId>> bindings{};
    friend auto operator<=>(const Context&, const Context&) = default;
  };

  struct Task {
    const ExprNode* node;
    int context;
    DType type;            ///< in which the node is computed
    bool is_cast = false;  ///< it is made of literals, which a cast asks to be rounded
    friend bool operator==(const Task&, const Task&) = default;
  };
  struct TaskHash {
    std::size_t operator()(const Task& task) const;
  };

  struct Request {
    const ExprNode* node;
    int context;
    DType wanted;
  };

  struct Memo {
    NodeId value = no_node;
    std::vector<Memo*> users{};  ///< kept only where the value comes from a written field
    bool may_change = false;
  };

  /// A sum with one product as an operand, which becomes an fma.
  struct Contraction {
    Request product;
    int side;
    TagSet tags;
  };

  struct Frame {
    Task task;
    Memo* memo;
    std::optional<Contraction> contraction{};
    std::vector<NodeId> operands{};
  };

  int context_id(Context context);
  int shifted(int context, const Index& offsets);
  std::optional<Contraction> find_contraction(const Task& task);
  std::optional<Request> next_request(const Frame& frame);
  [[nodiscard]] DType operand_type(const Task& task, std::size_t position) const;

  NodeId build(Frame& frame);
  NodeId build_operation(const Frame& frame);
  NodeId build_fma(const Frame& frame, const Contraction& contraction);
  NodeId build_symbol(const Task& task);
  NodeId build_load(Frame& frame);
  NodeId build_lookup(const Task& task, NodeId index);
  NodeId coordinate(int axis, int context);
  NodeId loop_index(const Frame& reduce);
  std::vector<NodeId> absolute_indices(const ExprNode& load, int context, std::vector<NodeId> indices);
  void check_stored_literals(const Expr& value, DType type) const;

  const Survey& survey_;
  const Typing& typing_;
  const Discardable& discardable_;
  const CreateKernelConfig& config_;
  BodyBuilder& builder_;
  MemoryModel& memory_;

  std::vector<Context> contexts_;
  std::map<Context, int> context_ids_;
  std::unordered_map<Task, Memo, TaskHash> memos_;
  std::vector<std::map<int, std::vector<Memo*>>> reads_;  ///< by field, then place
  std::unordered_map<const void*, NodeId> captured_;
  std::map<std::pair<const void*, DType>, int> tables_;
  std::set<int> checked_tables_;  ///< those that are used without a cast
};

}  // namespace weft::detail
