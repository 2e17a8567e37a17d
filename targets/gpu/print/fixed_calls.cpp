#include "weft/targets/gpu/print/fixed_calls.hpp"

#include <algorithm>
#include <map>

#include "weft/targets/gpu/parameters.hpp"
#include "weft/targets/gpu/print/scalars.hpp"

namespace weft::detail {
namespace {

std::string declare_array(std::span<const FixedCall> calls, std::string_view name, int array,
                          std::string_view qualifier, bool written) {
  DType type = f64;
  for (const FixedCall& call : calls) {
    for (std::size_t field = 0; field < call.arrays.size(); ++field) {
      if (call.arrays[field] != array) continue;
      type = call.function->body().fields[field].dtype;
      written = written || call.function->body().fields[field].written;
    }
  }
  return fmt::format("{}{}* {} {}{}, ", written ? "" : "const ", Prelude::element_type(type), qualifier, name, array);
}

struct SymbolParameter {
  DType type = f64;
  bool is_resident = false;
};

std::map<int, SymbolParameter> symbols_of(std::span<const FixedCall> calls) {
  std::map<int, SymbolParameter> symbols;
  for (const FixedCall& call : calls) {
    for (const std::vector<int>& step : call.parameters) {
      for (int input = 0; input < std::ssize(step); ++input)
        symbols[step[input]] = {call.function->body().inputs[input].type, std::ranges::count(call.resident, input) > 0};
    }
  }
  return symbols;
}

}  // namespace

void open_fixed_kernel(std::span<const FixedCall> calls, const FixedArrays& arrays, const std::string& bounds,
                       Prelude& prelude, SourceWriter& out) {
  std::string list;
  const auto qualifier = [&](int array) {
    return std::ranges::count(arrays.unrestricted, array) == 0 ? prelude.dialect().restrict_keyword : "";
  };
  for (const int array : arrays.all)
    list += declare_array(calls, "array", array, qualifier(array), std::ranges::count(arrays.written, array) > 0);
  for (const int array : arrays.with_spares) list += declare_array(calls, "spare", array, qualifier(array), true);
  std::string resident;
  for (const auto& [number, symbol] : symbols_of(calls)) {
    const std::string_view type = prelude.value_type(symbol.type);
    if (!symbol.is_resident) {
      list += fmt::format("{} symbol{}, ", type, number);
      continue;
    }
    list += fmt::format("const u64* {} word{}, ", prelude.dialect().restrict_keyword, number);
    resident += fmt::format("const {} symbol{} = {};\n", type, number,
                            value_in_word(fmt::format("*word{}", number), symbol.type, prelude));
  }
  for (std::size_t number = 0; number < calls.size(); ++number) {
    if (!calls[number].function->body().checks.empty()) list += fmt::format("i64 report{}, ", number);
  }
  out.open("extern \"C\" __global__ void {} {}(\n    {})", bounds, gpu_fixed_entry, list.substr(0, list.rfind(',')));
  if (!resident.empty()) out.lines(resident.substr(0, resident.size() - 1));
}

Addressing declare_fixed_call(std::span<const FixedCall> calls, int number, int step, const ScalarPrinter& scalars,
                              SourceWriter& out) {
  const auto& [function, invocation, arrays, resident, parameters] = calls[number];
  const Body& body = function->body();
  Addressing addressing = gpu_layout(body, gpu_traits(body), invocation).addressing;
  fix_strides(invocation, addressing);
  for (int i = 0; i < std::ssize(body.inputs); ++i) {
    std::string value = scalars.literal(invocation.scalars[i]);
    if (body.inputs[i].symbol) value = fmt::format("symbol{}", parameters[step][i]);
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
