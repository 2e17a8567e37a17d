// Places in a text, and errors that point at them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "weft/ir/core/message.hpp"

namespace weft::detail::text {

inline constexpr std::size_t most_bytes = std::size_t{8} << 20;
inline constexpr std::int64_t most_tokens = 2'000'000;  ///< counting each pass of a loop
inline constexpr int deepest_nesting = 128;

struct Source {
  std::string origin;  ///< if empty, errors show no line number
  std::string text;
};

/// Reads no more of the file than it takes to see that it is too long.
Source read_source(const std::string& path);

struct Span {
  const Source* source = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::string_view text() const { return std::string_view(source->text).substr(begin, end - begin); }
  [[nodiscard]] Span through(const Span& last) const { return {source, begin, last.end}; }
};

/// Its message is followed by the line and a caret.
class TextError : public Error {
 public:
  TextError(const Span& where, const std::string& message);
};

/// More text could mend it.
class UnfinishedText : public TextError {
 public:
  using TextError::TextError;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail_at(const Span& where, const Parts&... parts) {
  throw TextError(where, concat(parts...));
}

/// Runs `work`, and makes the library's own errors point at `where`.
template <class Work>
auto located(const Span& where, const Work& work) {
  try {
    return work();
  } catch (const TextError&) {
    throw;
  } catch (const Error& error) {
    throw TextError(where, error.what());
  }
}

/// Quoted for a message, and cut short if it is long.
std::string excerpt(std::string_view text);

/// "; did you mean 'x'?" for the candidate that is nearest, or "" if none is near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates);

/// Like `did_you_mean`, but lists the candidates if none is near.
std::string choices(std::string_view typed, const std::vector<std::string>& candidates);

}  // namespace weft::detail::text
