#include "tests/tools/weft/exported_kernel.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "tests/tools/weft/workshop.hpp"
#include "weft/export.hpp"
#include "weft/ir/kernel/body.hpp"

namespace weft::test {
namespace {

/// A weft_array, and the memory that holds its elements.
struct PassedArray {
  void* data = nullptr;
  std::int32_t dtype = 0;
  std::int32_t dimensions = 0;
  std::array<std::int64_t, 10> shape{}, stride{}, ghost{}, origin{};
  void* memory = nullptr;
  std::size_t bytes = 0;
};

using PassedBox = std::array<std::array<std::int64_t, 6>, 2>;
using Trampoline = const char*(PassedArray* arrays, std::uint64_t* scalars, const PassedBox* box);

/// The exported function's parameters, each kind sorted by name.
struct Signature {
  std::map<std::string, DType> fields, symbols, results;

  explicit Signature(const KernelFunction& function) {
    for (const Parameter& parameter : function.parameters()) {
      (std::holds_alternative<Field>(parameter.handle) ? fields : symbols)[parameter.name] = parameter.dtype;
    }
    for (const detail::Reduction& reduction : function.body().reductions) {
      if (reduction.symbol) results[reduction.symbol->name()] = reduction.result_type;
    }
  }
};

std::string c_type_of(DType type) {
  if (type == boolean) return "bool";
  if (is_float(type)) return type == f64 ? "double" : "float";
  return concat(is_signed_integer(type) ? "int" : "uint", 8 * size_of(type), "_t");
}

/// Gives every kernel one signature, and on a GPU copies the arrays there and back.
std::string trampoline_source(const KernelFunction& function) {
  const Signature signature(function);
  std::string arguments;
  for (std::size_t i = 0; i < signature.fields.size(); ++i) arguments += concat("&a[", i, "].array, ");
  int scalars = 0;
  for (const auto& [name, type] : signature.symbols)
    arguments += concat("*(", c_type_of(type), "*)(s + ", 8 * scalars++, "), ");
  for (const auto& [name, type] : signature.results)
    arguments += concat('(', c_type_of(type), "*)(s + ", 8 * scalars++, "), ");

  constexpr std::string_view on_cpu = R"(
    const char* trampoline(passed* a, char* s, const weft_box* box) {{
      const int status = {name}({arguments}box);
      return status ? {name}_error(status) : NULL;
    }})";
  constexpr std::string_view on_gpu = R"(
    extern "C" const char* trampoline(passed* a, char* s, const weft_box* box) {{
      char* mirror[{fields} + 1];
      for (int i = 0; i < {fields}; ++i) {{
        if ({api}Malloc((void**)&mirror[i], a[i].bytes) ||
            {api}Memcpy(mirror[i], a[i].memory, a[i].bytes, {api}MemcpyHostToDevice)) abort();
        a[i].array.data = mirror[i] + ((char*)a[i].array.data - a[i].memory);
      }}
      const int status = {name}({arguments}box, NULL);
      for (int i = 0; i < {fields}; ++i) {{
        if ({api}Memcpy(a[i].memory, mirror[i], a[i].bytes, {api}MemcpyDeviceToHost) || {api}Free(mirror[i])) abort();
      }}
      return status ? {name}_error(status) : NULL;
    }})";
  return "typedef struct { weft_array array; char* memory; size_t bytes; } passed;" +
         fmt::format(fmt::runtime(function.target() == Target::Cpu ? on_cpu : on_gpu),
                     fmt::arg("name", function.name()), fmt::arg("arguments", arguments),
                     fmt::arg("fields", signature.fields.size()), fmt::arg("api", concat(function.target())));
}

PassedArray passed_array(const GuardedArray& array, const Buffer& buffer) {
  PassedArray passed{.data = buffer.data,
                     .dtype = static_cast<std::int32_t>(buffer.dtype) + 1,
                     .dimensions = buffer.dimensions(),
                     .memory = array.bytes().data(),
                     .bytes = array.bytes().size()};
  std::ranges::copy(buffer.interior().shape(), passed.shape.begin());
  std::ranges::copy(buffer.strides, passed.stride.begin());
  std::ranges::copy(buffer.ghost, passed.ghost.begin());
  std::ranges::copy(buffer.interior().lower, passed.origin.begin());
  return passed;
}

}  // namespace

ExportedKernel::ExportedKernel(const KernelFunction& function, const std::string& compiler) : function_(function) {
  const Workshop shop;
  const std::string file = std::array{"kernel.c", "kernel.hip", "kernel.cu"}.at(static_cast<int>(function.target()));
  shop.write(file, export_source(function).source + trampoline_source(function));
  const detail::Outcome outcome = shop.shell(concat(compiler, ' ', file, " -o kernel.so -lm"));
  if (outcome.status != 0) detail::fail(compiler, " failed: ", outcome.errors.substr(0, 1500));
  // The library stays mapped, since OpenMP's and the GPU's runtimes may still point into it.
  void* library = dlopen((shop / "kernel.so").c_str(), RTLD_NOW | RTLD_NODELETE);
  if (library == nullptr) detail::fail(dlerror());
  library_ = {library, dlclose};
}

NamedResults ExportedKernel::operator()(const GuardedArguments& arrays, const std::vector<Buffer>& buffers,
                                        const std::vector<Argument>& symbols, const std::optional<Box>& box) const {
  const Signature signature(function_);
  std::vector<PassedArray> passed;
  for (const auto& field : signature.fields) {
    const auto found = std::ranges::find(arrays, field.first, [](const auto& entry) { return entry.first.name(); });
    passed.push_back(passed_array(found->second, buffers.at(found - arrays.begin())));
  }
  std::vector<std::uint64_t> scalars;
  for (const auto& [name, type] : signature.symbols) {
    const auto found =
        std::ranges::find(symbols, name, [](const Argument& a) { return std::get<Symbol>(a.parameter).name(); });
    scalars.push_back(std::get<Scalar>(found->value).cast(type).cast(detail::loaded_type(type)).bits());
  }
  scalars.resize(scalars.size() + signature.results.size());
  PassedBox corners{};
  if (box) {
    std::ranges::copy(box->lower, corners[0].begin());
    std::ranges::copy(box->upper, corners[1].begin());
  }

  auto* const trampoline = reinterpret_cast<Trampoline*>(dlsym(library_.get(), "trampoline"));
  if (const char* message = trampoline(passed.data(), scalars.data(), box ? &corners : nullptr)) detail::fail(message);
  NamedResults results;
  std::size_t next = signature.symbols.size();
  for (const auto& [name, type] : signature.results) {
    results.emplace(name, Scalar::from_bits(detail::loaded_type(type), scalars[next++]).cast(type));
  }
  return results;
}

std::vector<Buffer> buffers_of(const GuardedArguments& arrays) {
  std::vector<Buffer> buffers;
  for (const auto& [field, array] : arrays) buffers.push_back(array.buffer());
  return buffers;
}

}  // namespace weft::test
