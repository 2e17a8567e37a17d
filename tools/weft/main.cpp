#include <string>
#include <vector>

#include "tools/weft/command_line.hpp"
#include "tools/weft/commands.hpp"
#include "tools/weft/repl/repl.hpp"

int main(int count, char** words) {
  using namespace weft::tool;
  return status_of("weft", [&] {
    if (count < 2) {
      run_repl();
      return;
    }
    std::optional<Request> request = parse_command({words + 1, words + count}, Caller::shell);
    if (!request) return;
    if (request->file == "-") request->file = "/dev/stdin";
    perform(*request, request->command == "devices" ? Source{} : weft::detail::text::read_source(request->file));
  });
}
