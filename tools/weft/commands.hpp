#pragma once

#include <functional>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/weft/request.hpp"
#include "weft/dsl/text/source.hpp"

namespace weft::tool {

using detail::text::Source;

/// Carries out the command on the text. Results go to standard output, and notes to standard error.
void perform(const Request& request, const Source& source);

/// Runs `work`, and gives an exit status. An error is printed after `speaker`.
int status_of(std::string_view speaker, const std::function<void()>& work, std::ostream& errors = std::cerr);

/// What `show` can print.
struct Form {
  std::string_view name;
  std::string_view help;
};
std::span<const Form> forms();
std::vector<std::string> form_names();
std::vector<std::string> pass_names();

/// What `show` prints, and likewise for each of the other commands.
std::string show(const Request& request, const Source& source);
std::string run(const Request& request, const Source& source);
std::string bench(const Request& request, const Source& source);
std::string profile(const Request& request, const Source& source);
std::string compare(const Request& request, const Source& source);
std::string tune(const Request& request, const Source& source);

}  // namespace weft::tool
