#include <algorithm>
#include <map>
#include <string>

#include "weft/dsl/lazy/tensors/contraction.hpp"
#include "weft/dsl/lazy/tensors/promotion.hpp"
#include "weft/dsl/lazy/tensors/reductions.hpp"
#include "weft/ir/core/message.hpp"

namespace weft {
namespace detail {
namespace {

constexpr std::size_t most_einsum_operands = 64;
constexpr std::string_view dots = "...";

/// An operand with a letter for each axis. The axes behind "..." have digits, which end at '9'.
struct Factor {
  Tensor value;
  std::string letters;
};

class Einsum {
 public:
  Einsum(std::string_view subscripts, const std::vector<Tensor>& operands)
      : subscripts_(subscripts), type_(promoted_type(operands)) {
    std::string text(subscripts);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string inputs = text.substr(0, arrow);
    const auto terms = static_cast<std::size_t>(std::ranges::count(inputs, ',') + 1);
    if (terms != operands.size()) refuse("names ", terms, " operands, but was given ", operands.size());
    if (terms > most_einsum_operands) refuse("is past the limit of ", most_einsum_operands, " operands");
    std::size_t start = 0;
    for (const Tensor& operand : operands) {
      const std::size_t end = std::min(inputs.find(',', start), inputs.size());
      add_factor(inputs.substr(start, end - start), operand);
      start = end + 1;
    }
    arrow == std::string::npos ? infer_result(inputs) : read_result(text.substr(arrow + 2));
  }

  /// Pairs are contracted first where that saves work.
  Tensor run() {
    while (factors_.size() > 2 && contract_best_pair()) {
    }
    return contract(factors_, result_);
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail("einsum ", quote(subscripts_), " ", parts...);
  }

  [[nodiscard]] std::string with_digits(std::string term, int count) const {
    const std::size_t position = term.find(dots);
    if (position != std::string::npos) term.erase(position, dots.size());
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    if (!std::ranges::all_of(term, is_letter))
      refuse("may hold only letters, commas, one '->' and one '...' in each term");
    if (position != std::string::npos) term.insert(position, std::string("0123456789").substr(10 - count));
    return term;
  }

  void add_factor(const std::string& term, const Tensor& operand) {
    const int hidden = std::max(operand.rank() - static_cast<int>(with_digits(term, 0).size()), 0);
    const std::string letters = with_digits(term, hidden);
    if (std::ssize(letters) != operand.rank())
      refuse("has ", quote(term), " for an operand of shape ", operand.shape());
    hidden_ = std::max(hidden_, hidden);
    for (int axis = 0; axis < operand.rank(); ++axis) {
      const std::int64_t extent = operand.shape()[axis];
      std::int64_t& known = extents_.try_emplace(letters[axis], extent).first->second;
      const bool is_diagonal = letters.find(letters[axis]) != static_cast<std::size_t>(axis);
      const std::int64_t other = is_diagonal ? operand.shape()[static_cast<int>(letters.find(letters[axis]))] : known;
      if (extent != other && (is_diagonal || (extent != 1 && other != 1))) {
        refuse("has the sizes ", other, " and ", extent, " for ",
               quote(letters[axis] <= '9' ? dots : std::string_view(letters).substr(axis, 1)), "; they must agree");
      }
      if (known == 1) known = extent;
    }
    factors_.push_back({operand, letters});
  }

  void infer_result(const std::string& inputs) {
    for (const auto& [letter, extent] : extents_) {
      if (letter <= '9' || std::ranges::count(inputs, letter) == 1) result_ += letter;
    }
  }

  void read_result(const std::string& term) {
    result_ = with_digits(term, hidden_);
    if (hidden_ > 0 && term.find(dots) == std::string::npos) refuse("needs '...' in its result too");
    for (const char letter : result_) {
      if (!extents_.contains(letter)) refuse("has '", letter, "' in its result, but in no operand");
      if (std::ranges::count(result_, letter) > 1) refuse("has '", letter, "' twice in its result");
    }
  }

  static std::string letters_of(const std::vector<Factor>& factors) {
    std::string letters;
    for (const Factor& factor : factors) {
      std::ranges::copy_if(factor.letters, std::back_inserter(letters),
                           [&](char c) { return letters.find(c) == std::string::npos; });
    }
    return letters;
  }

  [[nodiscard]] double work_of(const std::vector<Factor>& factors) const {
    auto work = static_cast<double>(factors.size());
    for (const char letter : letters_of(factors)) work *= static_cast<double>(extents_.at(letter));
    return work;
  }

  bool contract_best_pair() {
    struct Choice {
      double work;
      std::vector<Factor> pair{};
      std::vector<Factor> rest{};  // ends with the pair's result
    };
    Choice best{work_of(factors_)};
    for (std::size_t second = 1; second < factors_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        Choice choice{0, {factors_[first], factors_[second]}};
        for (std::size_t k = 0; k < factors_.size(); ++k) {
          if (k != first && k != second) choice.rest.push_back(factors_[k]);
        }
        const std::string needed = result_ + letters_of(choice.rest);
        std::string kept = letters_of(choice.pair);
        std::erase_if(kept, [&](char letter) { return needed.find(letter) == std::string::npos; });
        // In the result's order, so that the axis that is fastest there is so here too.
        std::ranges::sort(kept, {}, [&](char letter) { return needed.find(letter); });
        choice.rest.push_back({{}, kept});
        choice.work = work_of(choice.pair) + work_of(choice.rest);
        if (std::ssize(kept) <= limits::axes && choice.work < best.work) best = std::move(choice);
      }
    }
    if (best.pair.empty()) return false;
    best.rest.back().value = contract(best.pair, best.rest.back().letters);
    factors_ = std::move(best.rest);
    return true;
  }

  [[nodiscard]] Tensor contract(const std::vector<Factor>& factors, const std::string& result) const {
    graph::Contract plan;
    std::string order = result;
    for (const char letter : letters_of(factors)) {
      if (order.find(letter) == std::string::npos) order += letter;
    }
    if (std::ssize(result) > limits::axes || order.size() - result.size() > Index::capacity) {
      refuse("is past the limit of ", limits::axes, " axes in a result and ", Index::capacity, " in a sum");
    }
    Index shape;
    for (std::size_t k = 0; k < order.size(); ++k)
      (k < result.size() ? shape : plan.lengths).push_back(extents_.at(order[k]));
    std::vector<Tensor> operands;
    for (const Factor& factor : factors) {
      Index& labels = plan.labels.emplace_back();
      for (const char letter : factor.letters) labels.push_back(static_cast<std::int64_t>(order.find(letter)));
      operands.push_back(factor.value);
    }
    return contracted(std::move(plan), shape, type_, std::move(operands));
  }

  std::string_view subscripts_;
  DType type_;
  std::vector<Factor> factors_;
  std::map<char, std::int64_t> extents_;
  int hidden_ = 0;  // the most axes behind any "..."
  std::string result_;
};

}  // namespace
}  // namespace detail

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  return detail::finished(detail::Einsum(subscripts, operands).run());
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0 || a.shape()[a.rank() - 1] != b.shape()[std::max(b.rank() - 2, 0)]) {
    detail::fail("'matmul' needs as many columns on the left as rows on the right, but was given the shapes ",
                 a.shape(), " and ", b.shape());
  }
  for (int back = 3; back <= std::min(a.rank(), b.rank()); ++back) {
    const std::int64_t left = a.shape()[a.rank() - back];
    const std::int64_t right = b.shape()[b.rank() - back];
    if (left == right || left == 1 || right == 1) continue;
    detail::fail("'matmul' cannot broadcast the stacks of matrices ", a.shape(), " and ", b.shape(),
                 "; before the last two axes, their sizes must be equal or 1");
  }
  const std::string row = a.rank() > 1 ? "i" : "";
  const std::string column = b.rank() > 1 ? "j" : "";
  return einsum("..." + row + "k,...k" + column + "->..." + row + column, a, b);
}

}  // namespace weft
