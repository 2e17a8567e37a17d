#include "tests/tools/weft/workshop.hpp"

#include <cstdlib>
#include <filesystem>

namespace weft::test {
namespace {

std::filesystem::path binary_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

}  // namespace

Workshop::Workshop() {
  for (const char* path : {"tests/api/heat.weft", "examples/elastic.weft", "tests/tools/weft/data/ocean.weft"})
    write(std::filesystem::path(path).filename().string(), detail::read_file(source_path(path)));
}

bool Workshop::has(std::string_view name) const { return std::filesystem::exists(folder_ / name); }

std::vector<std::string> Workshop::within(const std::vector<std::string>& command) const {
  const char* path = std::getenv("PATH");
  std::vector<std::string> words{"env", "--chdir=" + folder_.path(), "HOME=" + folder_.path(),
                                 concat("PATH=", binary_folder().string(), ':', path != nullptr ? path : "")};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

detail::Outcome Workshop::shell(const std::string& line, std::string_view input) const {
  return detail::run_program(within({"sh", "-c", line}), input);
}

std::string Workshop::output_of(const std::string& line, std::string_view input) const {
  const detail::Outcome outcome = shell(line, input);
  BOOST_REQUIRE_MESSAGE(outcome.status == 0, line << " gave " << outcome.status << ": " << outcome.errors);
  return outcome.output;
}

Verdict Workshop::refuses(const std::string& line, const std::string& text) const {
  const detail::Outcome outcome = shell(line);
  Verdict verdict((outcome.status == 1 || outcome.status == 2) && outcome.output.empty() &&
                  has_part(outcome.errors, text));
  verdict.message() << line << " gave " << outcome.status << ": " << outcome.output << outcome.errors;
  return verdict;
}

Verdict has_part(const std::string& text, const std::string& part) {
  Verdict verdict(text.find(part) != std::string::npos);
  verdict.message() << "expected '" << part << "' in:\n" << text.substr(0, 3000);
  return verdict;
}

double json_number(const std::string& json, const std::string& key, std::size_t from) {
  const std::size_t at = json.find('"' + key + "\": ", from);
  BOOST_REQUIRE_MESSAGE(at != std::string::npos, key << " is not in " << json);
  return std::stod(json.substr(at + key.size() + 4));
}

Verdict has_tool(boost::unit_test::test_unit_id /*test*/) {
  Verdict verdict(std::filesystem::exists(binary_folder() / "weft"));
  verdict.message() << "the tool is not built";
  return verdict;
}

boost::unit_test::precondition needs_component(const std::string& name) {
  return boost::unit_test::precondition([name](boost::unit_test::test_unit_id) {
    Verdict verdict(std::filesystem::exists(binary_folder() / concat("../lib/libweft-tool-", name, ".so")));
    verdict.message() << "the component " << name << " is not built";
    return verdict;
  });
}

boost::unit_test::precondition needs_program(const std::string& name) {
  return boost::unit_test::precondition([name](boost::unit_test::test_unit_id) {
    Verdict verdict(detail::run_program({"sh", "-c", "command -v " + name}).status == 0);
    verdict.message() << name << " is not installed";
    return verdict;
  });
}

}  // namespace weft::test
