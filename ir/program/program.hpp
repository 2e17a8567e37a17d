#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/ir/formula/assignment.hpp"
#include "weft/ir/kernel/config.hpp"

namespace weft {
namespace detail {
struct StatementNode;
}

class Program;

/// One thing that a Program does. Immutable; copies share it.
class [[nodiscard]] Statement {
 public:
  /// The assignment, over the interior of the field that it writes.
  Statement(const Assignment& assignment);
  Statement(const Program& nested);
  explicit Statement(detail::StatementNode node);

  Statement(const Statement&) = default;
  Statement& operator=(const Statement&) & = default;
  ~Statement() = default;

  Statement tagged(const Tag& tag) const;

  /// Its own tags and those of its assignments; and of the `propagated` kinds, also those within its formulas.
  [[nodiscard]] TagSet tags(const std::vector<std::string>& propagated = {}) const;

  [[nodiscard]] const detail::StatementNode& node() const { return *node_; }

 private:
  std::shared_ptr<const detail::StatementNode> node_;
};

/// Each member means what it does in CreateKernelConfig. What is unset is as in the enclosing Program, or else has its
/// default there.
struct ProgramConfig {
  std::optional<DType> default_dtype{};
  std::optional<DType> index_dtype{};
  std::optional<Math> math{};
  std::optional<bool> flush_denormals{};
  std::optional<bool> checked{};
};

/// Statements that run one after another: a time step, or a part of one. Immutable; copies share it.
class Program {
 public:
  Program(std::initializer_list<Statement> statements = {}) : Program(std::vector(statements)) {}
  Program(std::vector<Statement> statements, ProgramConfig config = {});

  /// From a vector of assignments or of Programs.
  template <std::convertible_to<Statement> Part>
  Program(const std::vector<Part>& parts, ProgramConfig config = {})
      : Program(std::vector<Statement>(parts.begin(), parts.end()), config) {}

  Program(const Program&) = default;
  Program& operator=(const Program&) = default;
  ~Program() = default;

  [[nodiscard]] const std::vector<Statement>& statements() const { return *statements_; }
  [[nodiscard]] const ProgramConfig& config() const { return config_; }

 private:
  std::shared_ptr<const std::vector<Statement>> statements_;
  ProgramConfig config_;
};

}  // namespace weft
