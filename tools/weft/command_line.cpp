#include "tools/weft/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <utility>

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
    if (caller == Caller::repl) add_step();
    add_bench();
    add_profile();
    add_compare();
    add_tune();
    add_export();
    add_json(*app.add_subcommand("devices", "List the CPU and the GPUs that can be used"));
  }

  CLI::App app{"Shows, runs, times, tunes and exports the stencils in a .weft file.", "weft"};
  Request request;

 private:
  static constexpr const char* input_help =
      "NAME=FILE.npy, NAME=FILE.npz[:ARRAY], NAME=NUMBER or NAME=FORMULA; for points and lists also NAME=FILE.csv";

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
    command.add_option("INPUT", request.inputs, input_help);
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
    show.add_option("NAME", request.inputs, "A stage or kernel, or a kernel's number; and inputs as for 'run'");
    show.add_option("--as", request.form, help)->type_name("FORM");
    show.add_option("--after", request.after, fmt::format("The IR after a pass: {}", fmt::join(pass_names(), ", ")))
        ->type_name("PASS");
    show.add_option("-o,--output", request.output, "Write to a file")->type_name("FILE");
    add_architecture(show);
    add_size(show);
    add_json(show);
  }

  void add_records(CLI::App& run) {
    add_list(run, "--save", request.saves, "NAME=FILE.npy", "Save a field afterwards");
    add_list(run, "--plot", request.plots, "NAME[SLICE]", "Show a slice as a colour map: u, or 'f[:, :, 8, 0]'");
    run.get_option("--plot")->excludes("--json");
    add_list(run, "--picture", request.pictures, "NAME[SLICE]=FILE.png", "Draw a slice afterwards");
    add_list(run, "--series", request.series, "[NAME,NAME=]FILE.pvd", "Write frames for ParaView");
    run.add_option("--checkpoint", request.checkpoint, "Save the whole state afterwards")->type_name("FILE.h5");
    add_count(run, "--every", request.every, 1, 1 << 30,
              "Write pictures, frames and the checkpoint every so many steps");
    run.add_option("--until", request.until, "End a Program's run once this holds; the steps are then the most")
        ->type_name("CONDITION");
    run.add_flag("--check-finite", request.check_finite, "Stop a Program at the first value that is NaN or infinite");
    run.add_flag("--progress", request.progress, "Print the step, the rate and the time left, once a second");
  }

  void add_run() {
    CLI::App& run = add_command("run", "Run on data, also under mpirun");
    add_data(run, 0);
    add_records(run);
    run.get_option("--until")->needs("--steps");
    add_count(run, "--ghost", request.ghost, 0, 1 << 20, "Ghost layers around a kernel's arrays");
    run.add_option("--restart", request.restart, "Go on from a checkpoint")->type_name("FILE.h5");
    run.add_flag("--add-fields", request.add_fields, "What the checkpoint lacks starts anew")->needs("--restart");
    run.add_flag("--drop-fields", request.drop_fields, "What the Program lacks is skipped")->needs("--restart");
  }

  void add_step() {
    CLI::App& step = *app.add_subcommand("step", "Go on with the Simulation of the last ':run'");
    step.add_option("INPUT", request.inputs, "The number of steps, and NAME=VALUE to set before them");
    add_count(step, "--steps", request.steps, 0, 1 << 30, "The same as a bare number");
    add_json(step);
    add_records(step);
    step.get_option("--until")->needs("--steps");
  }

  void add_bench() {
    CLI::App& bench = add_command("bench", "Time it, and place it on this machine's roofline");
    add_timing(bench);
    bench.add_option("--svg", request.svg, "Draw the roofline")->type_name("FILE.svg");
  }

  void add_profile() {
    CLI::App& profile = add_command("profile", "Time each kernel and tag, and place them on the roofline");
    add_data(profile, 1);
    add_count(profile, "--rounds", request.rounds, 1, 1000, "The times are the means of this many runs");
    profile.add_option("--svg", request.svg, "Draw the roofline")->type_name("FILE.svg");
  }

  void add_compare() {
    CLI::App& compare =
        add_command("compare", "Set the plan or the code beside that under other options, and time both");
    add_list(compare, "--with", request.changes, "NAME=VALUE", "An option of the second version");
    compare.add_option("--as", request.form, "The form of 'show' to compare; unset: plan, or for a kernel schedule")
        ->type_name("FORM");
    add_timing(compare);
    compare.get_option("INPUT")->description("Inputs as for 'run'; OTHER.weft as the second version; a stage's name");
  }

  void add_tune() {
    CLI::App& tune = add_command("tune", "Try schedules, and print the options of the fastest");
    add_timing(tune);
    add_count(tune, "--seconds", request.seconds, 1, 1 << 20, "Start no further trial after this time; unset: 60");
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

/// Words without a `=` are no inputs.
void sort_bare_words(Request& request, Caller caller) {
  const bool takes_name = request.command == "show" || request.command == "compare";
  for (const std::string& word : std::exchange(request.inputs, {})) {
    const bool is_form = caller == Caller::repl && request.command == "show" && request.form.empty() &&
                         std::ranges::count(form_names(), word) > 0;
    const bool is_file = request.command == "compare" && word.ends_with(".weft");
    std::string& place = is_form ? request.form : is_file ? request.other_file : request.stage;
    if (!takes_name || word.find('=') != std::string::npos) {
      request.inputs.push_back(word);
    } else if (place.empty()) {
      place = word;
    } else {
      throw UsageError(detail::concat(detail::quote(request.command), " takes one ", is_file ? "other file" : "name",
                                      ", but was given ", detail::text::excerpt(place), " and ",
                                      detail::text::excerpt(word)));
    }
  }
  if (request.command == "compare" && request.changes.empty() && request.other_file.empty())
    throw UsageError("'compare' needs a second version: --with NAME=VALUE, or another .weft file");
}

}  // namespace

std::optional<Request> parse_command(std::vector<std::string> words, Caller caller) {
  const std::string first = words.at(0);
  const bool is_command = std::ranges::count(command_words(), first) > 0 && (first != "step" || caller == Caller::repl);
  if (first == "step" && !is_command)
    throw UsageError("'step' is for the REPL; use 'weft run' with --checkpoint and --restart");
  if (first == "step" && words.size() > 1 && words[1].find_first_not_of("-0123456789") == std::string::npos)
    words.insert(words.begin() + 1, "--steps");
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
  sort_bare_words(line.request, caller);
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
