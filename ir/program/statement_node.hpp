// What a Statement points to: the Program as the user wrote it, before any planning.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "weft/ir/formula/symbol.hpp"
#include "weft/ir/program/boundary.hpp"
#include "weft/ir/program/program.hpp"
#include "weft/ir/program/statement_options.hpp"

namespace weft {
class Simulation;
}

namespace weft::detail {

/// One kernel.
struct Stage {
  std::vector<Assignment> assignments;
  StageOptions options{};
};

struct FillGhosts {
  FieldPart target;
  Boundary rule;
  std::vector<Face> faces{};  ///< along the field's own axes; empty: all
};

struct PointSource {
  Expr target;  ///< an Op::load node
  std::vector<Index> points;
  Expr amount;
};

struct Receivers {
  Field traces;
  std::vector<Index> points;
  Expr value;
};

/// Each field takes the array of the next, and the last that of the first.
struct Rotate {
  std::vector<Field> fields;
};

struct SetScalar {
  Symbol symbol;
  Expr value;
};

struct HostCall {
  std::string name;
  std::function<void(Simulation&)> function;
  std::optional<CallEffects> effects{};  ///< unset: it reads and writes every field but the temporaries
};

/// A nested Program is a Repeat of one.
struct Repeat {
  std::int64_t count;  ///< with `until`, the cap
  Program body;
  std::optional<Expr> until{};
};

struct Branch {
  Expr condition;
  Program then;
  Program otherwise;
};

struct StatementNode {
  std::variant<Stage, FillGhosts, PointSource, Receivers, Rotate, SetScalar, HostCall, Repeat, Branch> action;
  TagSet tags{};
  int depth = 0;          ///< of the Programs within; set by Statement
  std::int64_t size = 1;  ///< itself and the statements within; set by Statement
};

inline constexpr std::int64_t most_statements = 100'000;

/// What `time_step()` and `point_number()` stand for.
const Symbol& time_step_symbol();
const Symbol& point_number_symbol();

/// Every component that the part stands for, in rising order.
std::vector<Index> components_of(const FieldPart& part);

/// One element of a field, at constant offsets.
Access element_of(const Field& field, const Index& offsets, const Index& component);

}  // namespace weft::detail
