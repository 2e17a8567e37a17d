// The running total of a reduction in C: see ir/kernel/total.hpp. A binned sum is a struct, and any other a number.
#pragma once

#include <string>

#include "weft/ir/kernel/total.hpp"
#include "weft/targets/c/scalar_printer.hpp"

namespace weft::detail {

/// The struct, and its name in the Prelude. It needs none of the Prelude's types.
inline constexpr const char* c_bins_type = "weft_bins";
inline constexpr const char* c_bins_definition = R"(/* A sum that does not depend on the order of its terms. Bin k holds
   low[k] + 2^40 * high[k] units of 2^(shift + 40 * k - 1074). */
typedef struct { long long low[3], high[3]; int shift, infinities, uncarried; } weft_bins;
)";

/// Each `total` is something that can be assigned to, and may be repeated.
class TotalPrinter {
 public:
  /// `type` is the one that the reduction accumulates in.
  TotalPrinter(Combine combine, DType type, const ScalarPrinter& scalars)
      : combine_(combine), type_(type), scalars_(scalars) {}
  TotalPrinter(const Body& body, const Reduction& reduction, const ScalarPrinter& scalars)
      : TotalPrinter(reduction.combine, body[reduction.value].type, scalars) {}

  [[nodiscard]] bool is_binned() const { return combine_ == Combine::binned_sum; }
  [[nodiscard]] int words() const { return words_of_total(combine_); }

  // Expressions. `first` points to a u64, and the next words follow `stride` apart.
  [[nodiscard]] std::string type() const;
  [[nodiscard]] std::string empty() const;
  [[nodiscard]] std::string result(const std::string& total) const;
  [[nodiscard]] std::string load(const std::string& first, const std::string& stride = "1") const;

  // Statements.
  [[nodiscard]] std::string add(const std::string& total, const std::string& term) const;
  [[nodiscard]] std::string join(const std::string& total, const std::string& other) const;
  [[nodiscard]] std::string store(const std::string& total, const std::string& first,
                                  const std::string& stride = "1") const;

 private:
  Combine combine_;
  DType type_;
  const ScalarPrinter& scalars_;
};

/// A number in the low bytes of a u64, and back.
std::string word_of(const std::string& value, DType type, Prelude& prelude);
std::string value_in_word(const std::string& word, DType type, Prelude& prelude);

}  // namespace weft::detail
