#pragma once

#include <histedit.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace weft::tool {

struct Line {
  enum class Kind : std::uint8_t { text, interrupt, end };
  Kind kind = Kind::text;
  std::string text{};
};

/// The word that ends the text before the cursor, and all that could stand in its place.
struct Completions {
  std::string word;
  std::vector<std::string> candidates;
};

/// Reads from a terminal, with editing, completion, and a history that is kept in ~/.weft_history.
class LineEditor {
 public:
  using Completer = std::function<Completions(const std::string& before_cursor)>;

  explicit LineEditor(Completer completer);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor() = default;

  Line read(const std::string& prompt);

 private:
  static LineEditor& owner_of(EditLine* editor);
  unsigned char interrupt();
  unsigned char complete();

  Completer completer_;
  std::string prompt_;
  bool interrupted_ = false;
  std::string history_path_;
  std::unique_ptr<History, decltype(&history_end)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, decltype(&el_end)> editor_{nullptr, el_end};
};

}  // namespace weft::tool
