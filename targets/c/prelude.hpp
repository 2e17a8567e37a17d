#pragma once

#include <set>
#include <string>
#include <string_view>

#include "weft/ir/core/dtype.hpp"
#include "weft/targets/c/dialect.hpp"
#include "weft/targets/c/source_writer.hpp"

namespace weft::detail {

/// What stands before a printed kernel: the names of the types, and the helper functions that it has asked for.
class Prelude {
 public:
  explicit Prelude(const Dialect& dialect);

  [[nodiscard]] const Dialect& dialect() const { return dialect_; }

  /// The type of a value. Values of f16 and bf16 are their bits.
  [[nodiscard]] std::string_view value_type(DType type) const;

  /// The type of an element in memory, where a boolean is a byte.
  static std::string_view element_type(DType type) { return name_of(type == boolean ? u8 : type); }

  /// The unsigned type of at least 32 bits in which integers of `type` wrap.
  static std::string_view wrapping_type(DType type) { return size_of(type) == 8 ? "u64" : "u32"; }

  /// Defines a helper for this type on first use, and returns its name.
  std::string helper(std::string_view name, DType type);

  /// Adds a definition, unless one with this name is there.
  void define(const std::string& name, std::string_view text);
  [[nodiscard]] bool defines(const std::string& name) const { return defined_.contains(name); }

  [[nodiscard]] const std::string& text() const { return out_.text(); }

 private:
  void define_helpers_in(std::string_view text);

  const Dialect& dialect_;
  std::set<std::string> defined_;
  SourceWriter out_;
};

}  // namespace weft::detail
