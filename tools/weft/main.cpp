#include <iostream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "tools/weft/command_line.hpp"
#include "tools/weft/commands.hpp"
#include "tools/weft/modules/modules.hpp"
#include "tools/weft/repl/repl.hpp"
#include "weft/ir/core/message.hpp"

namespace {

using namespace weft::tool;

void obey(const std::vector<std::string>& words) {
  if (words.empty()) {
    run_repl();
    return;
  }
  std::optional<Request> request = parse_command(words, Caller::shell);
  if (!request) return;
  if (request->file == "-" && is_shared()) weft::detail::fail("only one rank gets the standard input; name a file");
  if (request->file == "-") request->file = "/dev/stdin";
  perform(*request, request->command == "devices" ? Source{} : weft::detail::text::read_source(request->file));
}

/// The first rank speaks for all.
int obey_among_ranks(const std::vector<std::string>& words) {
  const bool is_silent = ranks()->number() > 0;
  std::stringbuf unheard;
  std::streambuf* const out = std::cout.rdbuf(is_silent ? &unheard : std::cout.rdbuf());
  std::streambuf* const errors = std::cerr.rdbuf(is_silent ? &unheard : std::cerr.rdbuf());
  std::ostringstream failure;
  const int status = status_of("weft", [&] { obey(words); }, is_silent ? failure : std::cerr);
  std::cout.rdbuf(out);
  std::cerr.rdbuf(errors);
  ranks()->leave(status, failure.str());
  return status;
}

}  // namespace

int main(int count, char** given) {
  const std::vector<std::string> words(given + 1, given + count);
  if (!words.empty() && words[0] == "run") {
    if (const int status = status_of("weft", join_ranks); status != 0) return status;
  }
  return ranks() != nullptr ? obey_among_ranks(words) : status_of("weft", [&] { obey(words); });
}
