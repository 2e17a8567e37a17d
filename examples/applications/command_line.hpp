// Every application takes `[--plan] [cells]`.
#pragma once

#include <weft/weft.hpp>

#include <bit>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <string_view>

struct CommandLine {
  int cells = 0;  ///< along each axis
  bool wants_plan = false;

  void show_plan(const weft::Simulation& simulation) const {
    if (wants_plan) std::cout << simulation.plan() << std::flush;
  }
};

struct Sizes {
  int usual;
  int least;  ///< a coarser grid does not resolve the problem
  int most;
  bool powers_of_two = false;
};

/// Ends the program with its usage if an argument is not understood.
inline CommandLine read_command_line(int argc, char** argv, const Sizes& sizes) {
  CommandLine result{.cells = sizes.usual};
  for (int position = 1; position < argc; ++position) {
    const std::string_view argument = argv[position];
    if (argument == "--plan") {
      result.wants_plan = true;
      continue;
    }
    const auto [end, error] = std::from_chars(argument.begin(), argument.end(), result.cells);
    if (error == std::errc{} && end == argument.end() && result.cells >= sizes.least && result.cells <= sizes.most &&
        (!sizes.powers_of_two || std::has_single_bit(static_cast<unsigned>(result.cells)))) {
      continue;
    }
    const bool wants_help = argument == "--help";
    if (!wants_help) std::cerr << "cannot use '" << argument << "'\n";
    (wants_help ? std::cout : std::cerr) << "usage: " << argv[0] << " [--plan] [cells]\n"
                                         << "  --plan  print what runs in each step, and why\n"
                                         << "  cells   along each axis: "
                                         << (sizes.powers_of_two ? "a power of two from " : "from ") << sizes.least
                                         << " to " << sizes.most << " (default " << sizes.usual << ")\n";
    std::exit(wants_help ? EXIT_SUCCESS : 2);
  }
  return result;
}
