#include "weft/targets/gpu/print/fixed_calls.hpp"

#include <algorithm>

#include "weft/targets/gpu/parameters.hpp"

namespace weft::detail {
namespace {

std::string declare_array(std::span<const FixedCall> calls, int array, std::string_view qualifier) {
  DType type = f64;
  bool written = false;
  for (const FixedCall& call : calls) {
    for (std::size_t field = 0; field < call.arrays.size(); ++field) {
      if (call.arrays[field] != array) continue;
      type = call.function->body().fields[field].dtype;
      written = written || call.function->body().fields[field].written;
    }
  }
  return fmt::format("{}{}* {} array{}, ", written ? "" : "const ", Prelude::element_type(type), qualifier, array);
}

}  // namespace

void open_fixed_kernel(std::span<const FixedCall> calls, std::span<const int> arrays, std::span<const int> unrestricted,
                       unsigned threads, const Prelude& prelude, SourceWriter& out) {
  std::string list;
  for (const int array : arrays) {
    const bool is_restricted = std::ranges::count(unrestricted, array) == 0;
    list += declare_array(calls, array, is_restricted ? prelude.dialect().restrict_keyword : "");
  }
  for (std::size_t number = 0; number < calls.size(); ++number) {
    const std::vector<Input>& inputs = calls[number].function->body().inputs;
    for (std::size_t i = 0; i < inputs.size() && inputs[i].symbol; ++i)
      list += fmt::format("{} symbol{}_{}, ", prelude.value_type(inputs[i].type), number, i);
    if (!calls[number].function->body().checks.empty()) list += fmt::format("i64 report{}, ", number);
  }
  out.open("extern \"C\" __global__ void __launch_bounds__({}) {}(\n    {}i64 tick)", threads, gpu_fixed_entry, list);
}

Addressing declare_fixed_call(std::span<const FixedCall> calls, int number, const ScalarPrinter& scalars,
                              SourceWriter& out) {
  const auto& [function, invocation, arrays] = calls[number];
  const Body& body = function->body();
  const Addressing addressing = gpu_layout(body, gpu_traits(body), invocation).addressing;
  for (int i = 0; i < std::ssize(body.inputs); ++i) {
    std::string value = scalars.literal(invocation.scalars[i]);
    if (body.inputs[i].symbol) value = fmt::format("symbol{}_{}", number, i);
    if (body.inputs[i].kind == Input::Kind::report_address) value = fmt::format("report{}", number);
    out.line("const {} {} = {};", scalars.prelude().value_type(body.inputs[i].type), input_name(body, i), value);
  }
  const auto declare_word = [&](const std::string& name, std::uint64_t value) {
    addressing.narrow ? out.line("const u32 {} = {}u;", name, static_cast<std::uint32_t>(value))
                      : out.line("const u64 {} = {}ull;", name, value);
  };
  for (int field = 0; field < std::ssize(body.fields); ++field) {
    const Buffer& buffer = invocation.buffers[field];
    out.line("auto* const {} = array{};", pointer_name(body, field), arrays[field]);
    declare_word(base_name(field), base_offset_of(buffer));
    for (int d = 0; d < buffer.dimensions(); ++d) declare_word(stride_name(field, d), buffer.strides[d]);
  }
  return addressing;
}

}  // namespace weft::detail
