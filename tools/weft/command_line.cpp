#include "tools/weft/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "tools/weft/commands.hpp"
#include "weft/dsl/text/source.hpp"

namespace weft::tool {
namespace {

class CommandLine {
 public:
  explicit CommandLine(Caller caller) : caller_(caller) {
    app.set_version_flag("--version", "weft " WEFT_VERSION);
    app.footer("With no command, weft starts a REPL.");
    add_show();
    add_run();
    add_bench();
    add_compare();
    add_export();
    add_json(*app.add_subcommand("devices", "List the CPU and the GPUs that can be used"));
  }

  CLI::App app{"Shows, runs, times and exports the stencils in a .weft file.", "weft"};
  Request request;

 private:
  static void add_list(CLI::App& command, const char* flag, std::vector<std::string>& list, const char* form,
                       const char* help) {
    command.add_option(flag, list, help)->type_name(form)->allow_extra_args(false);
  }

  /// CLI11 alone would read the 0100 of a script's padded counter as octal.
  template <class Count>
  static void add_count(CLI::App& command, const char* flag, Count& count, int least, int most, const char* help) {
    const auto in_decimal = [](std::string text) {
      while (text.size() > 1 && text.front() == '0') text.erase(0, 1);
      return text;
    };
    command.add_option(flag, count, help)->transform(in_decimal)->check(CLI::Range(least, most));
  }

  CLI::App& add_command(const char* name, const char* help) {
    CLI::App& command = *app.add_subcommand(name, help);
    if (caller_ == Caller::shell) {
      command.add_option("FILE", request.file, "The kernel or Program; - reads standard input")->required();
    }
    add_list(command, "--option", request.options, "NAME=VALUE", "Set an option, as a line 'option NAME = VALUE' does");
    return command;
  }

  void add_json(CLI::App& command) { command.add_flag("--json", request.json, "Print JSON"); }

  void add_size(CLI::App& command) {
    command.add_option("--size", request.size, "The interior: 64 for every axis, or 512,512,80")->type_name("SIZES");
  }

  void add_architecture(CLI::App& command) {
    command.add_option("--arch", request.architecture,
                       "A GPU such as gfx90a or sm_90, or a CPU level such as x86-64-v3");
  }

  void add_data(CLI::App& command, int fewest_steps) {
    command.add_option("INPUT", request.inputs, "NAME=FILE.npy, NAME=FILE.npz[:ARRAY], NAME=NUMBER or NAME=FORMULA");
    add_size(command);
    add_count(command, "--steps", request.steps, fewest_steps, 1 << 30, "How many steps a Program takes");
    command.add_option("--device", request.device, "cpu, hip, cuda, hip:1 and so on");
    add_json(command);
  }

  void add_timing(CLI::App& command) {
    add_data(command, 1);
    add_count(command, "--rounds", request.rounds, 1, 1000, "The time is the median of this many");
  }

  void add_show() {
    CLI::App& show = add_command("show", "Print the IR, the code, the plan, the footprint or the cost");
    std::string help = "What to print:";
    for (const Form& form : forms()) help += fmt::format("\n  {:<11} {}", form.name, form.help);
    show.add_option(caller_ == Caller::shell ? "--as" : "form,--as", request.form, help)->type_name("FORM");
    show.add_option("--after", request.after, fmt::format("The IR after a pass: {}", fmt::join(pass_names(), ", ")))
        ->type_name("PASS");
    show.add_option("-o,--output", request.output, "Write to a file")->type_name("FILE");
    add_architecture(show);
    add_size(show);
    add_json(show);
  }

  void add_run() {
    CLI::App& run = add_command("run", "Run on data");
    add_data(run, 0);
    add_list(run, "--save", request.saves, "NAME=FILE.npy", "Save a field afterwards");
    add_list(run, "--plot", request.plots, "NAME[SLICE]", "Show a slice as a colour map: u, or 'f[:, :, 8, 0]'");
    add_count(run, "--ghost", request.ghost, 0, 1 << 20, "Ghost layers around a kernel's arrays");
    run.add_option("--until", request.until, "End a Program's run once this holds; --steps is then the most")
        ->type_name("CONDITION")
        ->needs("--steps");
    run.add_flag("--check-finite", request.check_finite, "Stop a Program at the first value that is NaN or infinite");
  }

  void add_bench() {
    CLI::App& bench = add_command("bench", "Time it, and place it on this machine's roofline");
    add_timing(bench);
    bench.add_option("--svg", request.svg, "Draw the roofline")->type_name("FILE.svg");
  }

  void add_compare() {
    CLI::App& compare = add_command("compare", "Change options, and compare the code and the time");
    add_list(compare, "--with", request.changes, "NAME=VALUE", "An option of the second version");
    compare.get_option("--with")->required();
    compare.add_option("--as", request.form, "The form of 'show' to compare; unset: schedule")->type_name("FORM");
    add_timing(compare);
  }

  void add_export() {
    CLI::App& exported = add_command("export", "Write a kernel as source or an object file, with a C header beside it");
    exported.add_option("-o,--output", request.output, "FILE.c, FILE.hip, FILE.cu or FILE.o")->required();
    exported.add_option("--name", request.name, "The function's name; unset: the option function_name");
    exported.add_option("--compiler", request.compiler, "For an object; unset: cc, hipcc or nvcc");
    exported.add_flag("--openmp", request.openmp, "For an object: run on all cores");
    add_architecture(exported);
  }

  Caller caller_;
};

}  // namespace

std::optional<Request> parse_command(std::vector<std::string> words, Caller caller) {
  const std::string first = words.at(0);
  const bool is_command = std::ranges::count(command_words(), first) > 0;
  if (first.ends_with(".weft"))
    throw UsageError(detail::concat("a command comes before the file, as in 'weft show ", first, "'"));
  if (!is_command && !first.starts_with('-')) {
    throw UsageError(detail::concat("there is no command ", detail::text::excerpt(first),
                                    detail::text::choices(first, command_words())));
  }
  const std::vector<std::string> flags = command_words(is_command ? first : "");
  for (const std::string& word : words) {
    const std::string flag = word.substr(0, word.find('='));
    if (!is_command || !flag.starts_with("--") || flag == "--" || std::ranges::count(flags, flag) > 0) continue;
    throw UsageError(detail::concat(detail::quote(first), " takes no ", detail::text::excerpt(flag),
                                    detail::text::choices(flag, flags)));
  }

  CommandLine line(caller);
  line.app.require_subcommand(1);
  try {
    std::ranges::reverse(words);
    line.app.parse(words);
  } catch (const CLI::Success& help) {
    line.app.exit(help);
    return std::nullopt;
  } catch (const CLI::Error& error) {
    const std::string command = is_command ? " " + first : "";
    throw UsageError(detail::concat(error.what(), "; see '",
                                    caller == Caller::repl ? ":help" + command : "weft" + command + " --help", "'"));
  }
  line.request.command = line.app.get_subcommands().at(0)->get_name();
  return line.request;
}

std::vector<std::string> command_words(const std::string& command) {
  static const CommandLine line(Caller::repl);
  std::vector<std::string> words;
  for (const CLI::App* known : line.app.get_subcommands(nullptr)) {
    if (command.empty()) words.push_back(known->get_name());
    if (command != known->get_name()) continue;
    for (const CLI::Option* option : known->get_options()) {
      for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
    }
  }
  return words;
}

}  // namespace weft::tool
