#include "tools/weft/repl/repl.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <memory>
#include <utility>

#include "tools/weft/command_line.hpp"
#include "tools/weft/commands.hpp"
#include "tools/weft/outputs.hpp"
#include "tools/weft/repl/draft.hpp"
#include "tools/weft/repl/line_editor.hpp"
#include "tools/weft/repl/processes.hpp"
#include "weft/dsl/text/document.hpp"
#include "weft/dsl/text/functions.hpp"
#include "weft/runtime/files/atomic_file.hpp"

namespace weft::tool {
namespace {

constexpr std::string_view overview = R"(Type the lines of a .weft file. Typing a line again replaces it.
  field u, next: f64[2D]
  symbol alpha = 0.125
  next() = u() + alpha * laplacian(u(), 2)
  option cpu_optim.lanes = 4
A bare formula is written out, and computed if a Simulation is alive.

  :show [FORM] [NAME]     the IR or another form, of all or of one stage; ':asm' is short for ':show asm'
  :run u=start.npy ...    run on data; --plot next shows a colour map. A Program's Simulation stays alive.
  :step [N] [dt=0.1 ...]  go on with that Simulation, under the text as it is now
  :stop                   free it
  :bench  :profile        time it, or each kernel and tag, on this machine's roofline
  :compare --with tile=false   compare the plan or the code, and the time, under other options
  :tune                   try schedules, and print the options of the fastest
  :export -o heat.c       write source or an object file
  :devices                the CPU and the GPUs
  :list  :undo  :clear    the text so far
  :load FILE  :save FILE
  :help COMMAND  :help functions  :help options
  :quit                   or Ctrl-D. Ctrl-C stops the running command.
)";

/// Writes out a `~/` that starts the word or its value.
std::string with_home_folder(std::string word) {
  const char* home = std::getenv("HOME");
  const std::size_t at = word.starts_with("~/") ? 0 : word.find('=') + 1;
  return home != nullptr && word.compare(at, 2, "~/") == 0 ? word.replace(at, 1, home) : word;
}

/// Splits at blanks. Quotes keep words together, as in a shell.
std::vector<std::string> words_in(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char c : line) {
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\r')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
      quote = c == quote ? '\0' : c;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) detail::fail("the command has a ", quote, " that is not closed");
  std::ranges::transform(words, words.begin(), with_home_folder);
  return words;
}

std::vector<std::string> files_like(const std::string& start) {
  const std::string folder = start.substr(0, start.rfind('/') + 1);
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : with_home_folder(folder), ignored)) {
    names.push_back(folder + entry.path().filename().string() + (entry.is_directory(ignored) ? "/" : ""));
  }
  return names;
}

void append(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

class Repl {
 public:
  /// Returns false once it is time to leave.
  bool take(const Line& line) {
    const bool ends = line.kind == Line::Kind::end;
    if (line.kind == Line::Kind::interrupt) unfinished_.clear();
    if (line.kind != Line::Kind::interrupt && (!ends || continues())) status_of("error", [&] { take_text(line.text); });
    return !ends && !leaving_;
  }

  [[nodiscard]] bool continues() const { return !unfinished_.empty(); }

  [[nodiscard]] Completions complete(const std::string& typed) const {
    const bool in_command = typed.starts_with(':');
    const std::size_t start = typed.find_last_of(in_command ? " =" : " \t()[]{},;+-*/%<>=!&|^~") + 1;
    Completions found{typed.substr(start), {}};
    const std::string before = typed.substr(0, start);
    const std::string command = in_command ? typed.substr(1, typed.find(' ') - 1) : "";
    if (in_command && start == 0) {
      for (const std::string& name : commands()) found.candidates.push_back(":" + name);
    } else if (before.ends_with("option ") || before.ends_with("--with ")) {
      found.candidates = detail::text::option_names();
    } else if (!in_command && found.word.empty()) {
      found.candidates = {" "};  // pasted lines are laid out with tabs
    } else if (!in_command) {
      found.candidates = draft_.names();
      append(found.candidates, detail::text::keywords());
    } else if (before.ends_with("--after ")) {
      found.candidates = pass_names();
    } else if (found.word.starts_with('-')) {
      found.candidates = command_words(is_form(command) ? "show" : command);
    } else if (before == ":show " || before.ends_with("--as ")) {
      found.candidates = form_names();
    } else if (command == "help") {
      found.candidates = topics();
    } else {
      const bool names_file = command == "load" || command == "save" || command == "export" || before.ends_with('=');
      found.candidates = names_file ? files_like(found.word) : draft_.names();
    }
    return found;
  }

 private:
  static bool is_form(const std::string& name) { return std::ranges::count(form_names(), name) > 0; }

  static std::vector<std::string> commands() {
    std::vector<std::string> names{"help", "quit", "list", "undo", "clear", "load", "save", "stop"};
    append(names, command_words());
    append(names, form_names());
    return names;
  }

  static std::vector<std::string> topics() {
    std::vector<std::string> names = command_words();
    append(names, {"functions", "options"});
    return names;
  }

  void take_text(const std::string& line) {
    const std::size_t start = line.find_first_not_of(" \t\r");
    const bool blank = start == std::string::npos;
    const bool is_command = !blank && line[start] == ':' && !continues();
    if (is_command) {
      obey(words_in(line.substr(start + 1)));
      return;
    }
    if (blank && !continues()) return;
    if (!continues() && (line == "help" || line == "quit" || line == "exit")) {
      detail::fail("commands start with a colon: ':help' lists them, and ':quit' leaves");
    }
    const std::string lines = std::exchange(unfinished_, {}) + line;
    if (const std::optional<Draft::Formula> formula = draft_.as_formula(lines)) {
      std::cout << formula->text << '\n';
      if (formula->has_value && is_live()) live_->describe(draft_.text(), lines);
      return;
    }
    try {
      for (const std::string& old : draft_.add(lines)) std::cout << "replaced: " << old << '\n';
    } catch (const detail::text::UnfinishedText&) {
      if (blank) throw;
      unfinished_ = lines + '\n';
    }
  }

  [[nodiscard]] bool is_live() const { return live_ && live_->is_alive(); }

  void carry_out(const std::vector<std::string>& words) {
    std::optional<Request> request = parse_command(words, Caller::repl);
    if (!request) return;
    request->file = edited_;
    if (is_live()) request->usual_size = live_->size();
    const Source source{"", draft_.text()};
    if (request->command == "step") {
      if (!is_live()) detail::fail("no Simulation is alive; start one with ':run' on a Program");
      live_->step(draft_.text(), edited_, words);
    } else if (request->command == "run" && draft_.is_program()) {
      if (std::unique_ptr<LiveSimulation> started = LiveSimulation::start(*request, source)) live_ = std::move(started);
    } else {
      in_child_process([&] { perform(*request, source); });
    }
  }

  void obey(std::vector<std::string> words) {
    const std::string command = words.empty() ? "help" : words[0];
    if (is_form(command)) words.insert(words.begin(), "show");
    if (!words.empty() && std::ranges::count(command_words(), words[0]) > 0) {
      carry_out(words);
      return;
    }
    if (command == "help") {
      help(words.size() > 1 ? words[1] : "");
      return;
    }
    if (command != "q" && std::ranges::count(commands(), command) == 0) {
      const std::string advice = detail::text::did_you_mean(command, commands());
      detail::fail("there is no command ", detail::text::excerpt(command), advice.empty() ? "; see ':help'" : advice);
    }
    const bool takes_file = command == "load" || command == "save";
    if (words.size() != (takes_file ? 2 : 1))
      detail::fail("':", command, takes_file ? "' takes one FILE" : "' takes nothing");
    if (command == "save") check_text_output(words[1], edited_);
    if (command == "load") draft_.replace_all(detail::text::read_source(words[1]));
    if (command == "save") detail::write_file(words[1], draft_.file_content());
    if (takes_file) edited_ = words[1];
    if (command == "list") std::cout << draft_.text();
    if (command == "undo") draft_.undo();
    if (command == "clear") draft_.replace_all({});
    if (command == "stop" || command == "clear" || command == "load") live_.reset();
    leaving_ = command == "quit" || command == "q";
  }

  static void help(std::string topic) {
    if (topic.starts_with(':')) topic.erase(0, 1);
    if (topic == "functions") {
      for (const auto& [name, function] : detail::text::functions())
        std::cout << name << '(' << function.parameters << ")\n";
    } else if (topic == "options") {
      std::cout << fmt::format("{}\n", fmt::join(detail::text::option_names(), "\n"));
    } else if (is_form(topic) || std::ranges::count(command_words(), topic) > 0) {
      parse_command({is_form(topic) ? "show" : topic, "--help"}, Caller::repl);
    } else if (topic.empty() || std::ranges::count(commands(), topic) > 0) {
      std::cout << overview;
    } else {
      detail::fail("there is no help on ", detail::text::excerpt(topic), detail::text::choices(topic, topics()));
    }
  }

  Draft draft_;
  std::unique_ptr<LiveSimulation> live_;
  std::string edited_;  // the file that was loaded or saved last
  std::string unfinished_;
  bool leaving_ = false;
};

Line read_plain_line() {
  Line line;
  // A line past the limit is cut there, and then refused.
  for (int c = std::cin.get(); c != '\n'; c = std::cin.get()) {
    if (!std::cin) return line.text.empty() ? Line{Line::Kind::end} : line;
    if (line.text.size() <= detail::text::most_bytes) line.text += static_cast<char>(c);
  }
  return line;
}

}  // namespace

void run_repl() {
  Repl repl;
  const bool typed_in = isatty(STDIN_FILENO) != 0;
  const bool edits = typed_in && isatty(STDOUT_FILENO) != 0;
  // The signal ends the editor's wait for a line. Without an editor, the terminal itself drops the line.
  struct sigaction on_interrupt{};
  on_interrupt.sa_handler = [](int) {};
  on_interrupt.sa_flags = edits ? 0 : SA_RESTART;
  if (typed_in) sigaction(SIGINT, &on_interrupt, nullptr);
  if (!edits) {
    while (repl.take(read_plain_line())) continue;
    return;
  }

  std::cout << "Weft " WEFT_VERSION ". Type a stencil, or ':help'.\n" << std::flush;
  LineEditor editor([&](const std::string& typed) { return repl.complete(typed); });
  Line line;
  do {
    line = editor.read(repl.continues() ? "  ... " : "weft> ");
    if (line.kind != Line::Kind::text) std::cout << '\n' << std::flush;
  } while (repl.take(line));
}

}  // namespace weft::tool
