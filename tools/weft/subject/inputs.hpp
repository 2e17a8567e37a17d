#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/weft/subject/subject.hpp"
#include "weft/runtime/files/npy_reader.hpp"

namespace weft::tool {

/// What the VALUE of NAME=VALUE names, if it is a file: `u.npy`, `cells.csv`, `state.npz` or `state.npz:velocity`.
struct DataFile {
  std::string path;
  std::string array{};  ///< within an archive
};
std::optional<DataFile> data_file_in(const std::string& value);

/// The NAME=VALUE arguments of a command.
class Inputs {
 public:
  /// Arrays from files get `ghost` layers of zeros.
  Inputs(const Subject& subject, const std::vector<std::string>& settings, std::int64_t ghost);

  /// Those on the command line, in its order.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool gives(const std::string& name) const { return std::ranges::count(names_, name) > 0; }

  /// The lists that were given. `usual_type` is that of fields that have none.
  [[nodiscard]] Lists lists(DType usual_type) const;
  [[nodiscard]] std::optional<DataFile> file(const Field& field) const;

  /// What was given for the field, which holds `dtype`.
  [[nodiscard]] std::optional<Array> array(const Field& field, DType dtype) const;
  [[nodiscard]] std::optional<Expr> formula(const Field& field, DType dtype) const;

  /// The command line's, or else the text's. Throws if `dtype` holds it only as 0 or infinity.
  [[nodiscard]] std::optional<Scalar> value(const Symbol& symbol, DType dtype) const;
  [[nodiscard]] const std::vector<std::pair<Symbol, Scalar>>& values() const { return values_; }

  /// The command line's, or else the text's.
  [[nodiscard]] const std::vector<std::pair<Points, Positions>>& positions() const { return positions_; }

  /// The size that --size and the files agree on, if they tell it.
  [[nodiscard]] std::optional<Index> size(const Subject& subject) const;

  /// Throws if an input is neither among the names nor used by another input.
  void check_used(std::vector<std::string> names) const;

 private:
  struct File {
    Field field;
    DataFile name;
    Index shape;
    std::shared_ptr<detail::NpyReader> reader;  ///< null for a table
    mutable std::optional<Array> array{};       ///< read once the field's type is known
  };

  struct Formula {
    Field field;
    Expr value;
    std::string text;
  };

  static File open(const Field& field, const DataFile& given, const Script& script);

  static std::optional<Index> size_among(const Subject& subject, const std::vector<File>& files);

  std::int64_t ghost_;
  std::vector<std::string> names_;
  std::vector<File> files_;
  std::vector<Formula> formulas_;
  std::vector<std::pair<Symbol, Scalar>> values_;
  std::vector<std::pair<Points, Positions>> positions_;
};

}  // namespace weft::tool
