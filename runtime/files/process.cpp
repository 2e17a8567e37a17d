#include "weft/runtime/files/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "weft/ir/core/message.hpp"

namespace weft::detail {

ScratchFolder::ScratchFolder() {
  const char* setting = std::getenv("TMPDIR");
  const std::string parent = setting != nullptr && *setting != '\0' ? setting : "/tmp";
  path_ = parent + "/weft-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    fail("cannot make a folder in ", quote(parent), ": ", std::generic_category().message(errno), "; set 'TMPDIR'");
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::string& path) {
  const std::ifstream in(path, std::ios::binary);
  if (!in) fail("cannot read ", quote(path), ": ", std::generic_category().message(errno));
  std::ostringstream content;
  content << in.rdbuf();
  return std::move(content).str();
}

Outcome run_program(const std::vector<std::string>& command, std::string_view input) {
  const ScratchFolder folder;
  const std::array streams{folder / "input", folder / "output", folder / "errors"};
  std::ofstream(streams[0], std::ios::binary) << input;

  std::vector<std::string> words = command;
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < std::ssize(streams); ++stream) {
    posix_spawn_file_actions_addopen(&actions, stream, streams[stream].c_str(),
                                     stream == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  }
  pid_t child = 0;
  int problem = posix_spawnp(&child, words.at(0).c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  while (problem == 0 && waitpid(child, &status, 0) < 0) problem = errno == EINTR ? 0 : errno;
  if (problem != 0) fail("cannot run ", quote(command[0]), ": ", std::generic_category().message(problem));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(streams[1]),
          read_file(streams[2])};
}

}  // namespace weft::detail
