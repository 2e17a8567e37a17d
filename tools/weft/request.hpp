#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/ir/core/index.hpp"

namespace weft::tool {

/// One command with its arguments, from the shell or from the REPL.
struct Request {
  std::string command{};
  std::string file{};
  std::vector<std::string> options{};  ///< NAME=VALUE, over those of the text
  std::vector<std::string> inputs{};   ///< NAME=FILE.npy, NAME=NUMBER or NAME=FORMULA
  std::string size{};
  Index usual_size{};   ///< of the REPL's Simulation, for where nothing else gives one
  std::string stage{};  ///< the name or number of the kernel, or the name of the stage, to look at
  std::string device{};
  std::string architecture{};
  std::string form{};
  std::string after{};
  std::string output{};
  std::optional<std::int64_t> steps{};
  bool json = false;

  // run
  std::vector<std::string> saves{};
  std::vector<std::string> plots{};
  std::optional<std::int64_t> ghost{};
  std::string until{};
  bool check_finite = false;
  std::vector<std::string> series{};
  std::vector<std::string> pictures{};
  std::string checkpoint{};
  std::optional<std::int64_t> every{};
  std::string restart{};
  bool add_fields = false;
  bool drop_fields = false;
  bool progress = false;

  // bench, profile, compare and tune
  int rounds = 5;
  std::string svg{};
  std::vector<std::string> changes{};
  std::string other_file{};
  int seconds = 60;

  // export
  std::string name{};
  std::string compiler{};
  bool openmp = false;
};

}  // namespace weft::tool
