#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/weft/commands/subject.hpp"

namespace weft::tool {

/// The NAME=VALUE arguments of a command, with the files read.
class Inputs {
 public:
  /// Arrays from files get `ghost` layers of zeros.
  Inputs(const Subject& subject, const std::vector<std::string>& settings, std::int64_t ghost);

  [[nodiscard]] std::optional<Array> array(const Field& field, DType expected) const;
  [[nodiscard]] std::optional<Expr> formula(const Field& field) const;

  /// The command line's, or else the text's.
  [[nodiscard]] std::optional<Scalar> value(const Symbol& symbol) const;
  [[nodiscard]] const std::vector<std::pair<Symbol, Scalar>>& values() const { return values_; }

  /// The size that --size and the files agree on, if they tell it.
  [[nodiscard]] std::optional<Index> size(const Subject& subject) const;

  /// Throws if an input is neither among the names nor used by another input.
  void check_used(std::vector<std::string> names) const;

 private:
  struct File {
    Field field;
    std::string path;
    Array array;
  };

  static std::optional<Index> size_among(const Subject& subject, const std::vector<File>& files);

  std::vector<std::string> names_;
  std::vector<File> files_;
  std::vector<std::pair<Field, Expr>> formulas_;
  std::vector<std::pair<Symbol, Scalar>> values_;
};

}  // namespace weft::tool
