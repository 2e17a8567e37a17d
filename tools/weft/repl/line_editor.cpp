#include "tools/weft/repl/line_editor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <set>
#include <utility>

#include "weft/ir/core/message.hpp"

namespace weft::tool {

LineEditor::LineEditor(Completer completer) : completer_(std::move(completer)) {
  // Texts are UTF-8 in every locale. In the C locale libedit would drop Greek letters without a word.
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));
  editor_.reset(el_init("weft", stdin, stdout, stderr));
  if (!editor_ || !history_) detail::fail("the terminal could not be set up for editing");

  constexpr int remembered_lines = 1000;
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, remembered_lines);
  history(history_.get(), &event, H_SETUNIQUE, 1);
  if (const char* home = std::getenv("HOME")) {
    history_path_ = std::string(home) + "/.weft_history";
    history(history_.get(), &event, H_LOAD, history_path_.c_str());
  }

  EditLine* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_PROMPT, +[](EditLine* from) { return owner_of(from).prompt_.data(); });
  el_set(
      editor, EL_ADDFN, "complete", "Complete a word", +[](EditLine* from, int) { return owner_of(from).complete(); });
  // While a line is edited, Ctrl-C is a key. As a signal it would be lost if it came between two reads.
  el_set(editor, EL_SETTY, "-d", "-intr", "intr=", nullptr);
  el_set(
      editor, EL_ADDFN, "interrupt", "Drop the line", +[](EditLine* from, int) { return owner_of(from).interrupt(); });
  for (const auto& [key, action] : {std::pair{"^I", "complete"},
                                    {"^C", "interrupt"},
                                    {"^R", "em-inc-search-prev"},
                                    {"^W", "ed-delete-prev-word"},
                                    {"\\e[3~", "ed-delete-next-char"}}) {
    el_set(editor, EL_BIND, key, action, nullptr);
  }
  el_source(editor, nullptr);
}

LineEditor& LineEditor::owner_of(EditLine* editor) {
  void* owner = nullptr;
  el_get(editor, EL_CLIENTDATA, &owner);
  return *static_cast<LineEditor*>(owner);
}

Line LineEditor::read(const std::string& prompt) {
  prompt_ = prompt;
  // libedit prompts before it takes the terminal over, and a key that came in between would be handled by neither.
  el_set(editor_.get(), EL_PREP_TERM, 1);
  int count = 0;
  const char* typed = el_gets(editor_.get(), &count);
  if (std::exchange(interrupted_, false) || (count < 0 && errno == EINTR)) return {Line::Kind::interrupt};
  if (typed == nullptr) return {Line::Kind::end};
  std::string text(typed);
  if (text.ends_with('\n')) text.pop_back();
  if (!text.empty()) {
    HistEvent event;
    history(history_.get(), &event, H_ENTER, text.c_str());
    if (!history_path_.empty()) history(history_.get(), &event, H_SAVE, history_path_.c_str());
  }
  return {Line::Kind::text, text};
}

unsigned char LineEditor::interrupt() {
  interrupted_ = true;
  return CC_NEWLINE;
}

unsigned char LineEditor::complete() {
  const LineInfo* line = el_line(editor_.get());
  const Completions found = completer_(std::string(line->buffer, line->cursor));
  std::set<std::string> matches;
  for (const std::string& candidate : found.candidates) {
    if (candidate.starts_with(found.word)) matches.insert(candidate);
  }
  if (matches.empty()) return CC_ERROR;
  const std::string& first = *matches.begin();
  std::size_t shared = std::ranges::mismatch(first, *matches.rbegin()).in1 - first.begin();
  while (shared > found.word.size() && (first[shared] & 0xC0) == 0x80) --shared;  // never half a character
  if (shared > found.word.size()) {
    el_insertstr(editor_.get(), first.substr(found.word.size(), shared - found.word.size()).c_str());
    return CC_REFRESH;
  }
  if (matches.size() == 1) return CC_NORM;
  std::cout << fmt::format("\n{}\n", fmt::join(matches, "  ")) << std::flush;
  return CC_REDISPLAY;
}

}  // namespace weft::tool
