#include "weft/dsl/text/remedies.hpp"

#include <array>
#include <span>
#include <string_view>
#include <utility>

namespace weft::detail::text {
namespace {

/// `*` stands for a name of the user's, which the advice may repeat.
struct Remedy {
  std::string_view in_cpp;
  std::string_view reworded;
};

constexpr auto in_any_text = std::to_array<Remedy>({
    {"set .checked = false", "set 'option checked = false'"},
    {"set '.plan.optimize = false'", "set 'option optimize = false'"},
    {"; set .index_field", "; set 'option index_field', or in a Program a stage's '.index_field'"},
    {", or run one with 'apply'", ""},
    {"give the Simulation a larger '.ghost'", "keep to the offsets that the Program uses"},
    {"its array would need a '.ghost' of", "its array would need ghost layers, as many as"},
    {", or say where to run with .box", ""},
    {"so nothing says where it runs; pass a 'box'", "so nothing says where it runs; make it a stage with a '.box'"},
    {"or run one layer in each call with Slice::at", "or repeat a stage that runs on one layer, with Slice::at"},
    {"need compiled code, and on a GPU Weft's own Executables and a grid that one process has alone",
     "do not go with several ranks on GPUs"},
});

constexpr auto in_the_tool = std::to_array<Remedy>({
    {"give them fixed values with fill(*, value, Region::Ghosts)",
     "give the field a number or a formula, as in *=0, which also fixes its ghosts"},
    {"give it one with set(*, value)", "give *=NUMBER"},
    {"give them some with 'set'", "give them as NAME=FILE.csv or NAME=FILE.npy"},
    {"pass them in '.arrays'", "give them as NAME=FILE.csv or NAME=FILE.npy"},
    {", or pass its array in '.arrays'", ""},
    {", or pass an array for it in '.arrays'", ""},
    {"load a checkpoint, or restore the values and call 'set_step'", "start anew with ':run'"},
    {"set '.add_fields'", "add --add-fields"},
    {"set '.drop_fields'", "add --drop-fields"},
    {"call 'load_checkpoint' or 'set_step' first", "start from its checkpoint with --restart"},
    {"call 'set_step' first", "start from its checkpoint with --restart"},
    {"first save a frame of a Simulation after 'load_checkpoint' or 'set_step'",
     "start from its checkpoint with --restart"},
    {"choose one with the option 'name'", "choose one as FILE.npz:ARRAY"},
    {"without loss; ask for", "without loss; declare the field as"},
});

constexpr auto in_the_bindings = std::to_array<Remedy>({
    {"give them fixed values with fill(*, value, Region::Ghosts)",
     "bind an array to '*' whose ghosts hold fixed values"},
    {"give it one with set(*, value)", "set '*' before the run"},
    {"give them some with 'set'", "give them some with 'set_points'"},
    {"pass them in '.arrays'", "bind an array with a row for each"},
    {"pass its array in '.arrays'", "bind an array to it"},
    {", or pass an array for it in '.arrays'", ""},
    {"give the array a larger '.ghost'", "bind an array with more layers, and count them in its 'ghost'"},
    {"give arrays of one size", "give arrays of one size, and count any outer layers in their 'ghost'"},
    {"give the array that '.origin'", "bind the array with that 'origin'"},
    {"its lower corner as '.origin'", "its lower corner as 'origin'"},
    {"load a checkpoint, or restore the values and call 'set_step'", "restore the values and set the step"},
    {"pass memory that is not const", "bind one that may be written"},
});

std::string with_name(std::string_view pattern, const std::string& name) {
  std::string text(pattern);
  const std::size_t mark = text.find('*');
  return mark == std::string::npos ? text : text.replace(mark, 1, name);
}

void replace_all(std::string& message, const Remedy& remedy) {
  const std::size_t mark = remedy.in_cpp.find('*');
  const std::string_view before = remedy.in_cpp.substr(0, mark);
  const std::string_view after = mark == std::string_view::npos ? "" : remedy.in_cpp.substr(mark + 1);
  for (std::size_t at = message.find(before); at != std::string::npos; at = message.find(before, at)) {
    const std::size_t name = at + before.size();
    const std::size_t end = message.find(after, name);
    if (end == std::string::npos) return;
    const std::string advice = with_name(remedy.reworded, message.substr(name, end - name));
    message.replace(at, end + after.size() - at, advice);
    at += advice.size();
  }
}

std::string with_remedies(std::string message, std::span<const Remedy> own) {
  for (const Remedy& remedy : in_any_text) replace_all(message, remedy);
  for (const Remedy& remedy : own) replace_all(message, remedy);
  return message;
}

}  // namespace

std::string in_the_tools_words(std::string message) { return with_remedies(std::move(message), in_the_tool); }
std::string in_the_bindings_words(std::string message) { return with_remedies(std::move(message), in_the_bindings); }

}  // namespace weft::detail::text
