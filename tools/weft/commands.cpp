#include "tools/weft/commands.hpp"

#include <filesystem>
#include <iostream>
#include <map>

#include "tools/weft/command_line.hpp"
#include "tools/weft/json.hpp"
#include "tools/weft/outputs.hpp"
#include "tools/weft/subject/subject.hpp"
#include "weft/dsl/text/remedies.hpp"
#include "weft/export.hpp"
#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/runtime/files/atomic_file.hpp"
#include "weft/runtime/machine.hpp"

namespace weft::tool {

DeviceReport describe(Device device) {
  const auto [target, cpu, gpu] = detail::machine_of(device);
  if (!device.is_host())
    return {device, gpu.name, gpu.architecture, gpu.multiprocessors, gpu.l2_bytes, gpu.memory_bytes};
  const std::string level(cpu_levels.at(static_cast<int>(cpu.instruction_set)));
  return {device, device.model(), level, cpu.threads, cpu.whole_l3_bytes, cpu.memory_bytes};
}

namespace {

std::string list_devices(const Request& request) {
  std::vector<DeviceReport> devices;
  for (const Device device : available_devices()) devices.push_back(describe(device));
  if (request.json) return json_of(devices);
  std::string text;
  for (const DeviceReport& found : devices) {
    text +=
        fmt::format("{:<7} {}: {}, {} {}{}, {:g} MiB of cache, {:.1f} GiB of memory\n", concat(found.device),
                    found.model, found.architecture, found.cores, found.device.is_host() ? "thread" : "multiprocessor",
                    found.cores == 1 ? "" : "s", found.cache_bytes / 0x1p20, found.memory_bytes / 0x1p30);
  }
  return text;
}

std::string export_files(const Request& request, const Source& source) {
  const std::string ending = std::filesystem::path(request.output).extension();
  const std::map<std::string, Target> languages{{".c", Target::Cpu}, {".hip", Target::Hip}, {".cu", Target::Cuda}};
  const bool is_object = ending == ".o";
  if (!is_object && !languages.contains(ending)) {
    fail("the output must end in .c, .hip, .cu or .o, which says what to write, but is ", quote(request.output));
  }
  if (!is_object && (request.openmp || !request.compiler.empty() || !request.architecture.empty())) {
    fail("--arch, --compiler and --openmp are for an object file, but ", quote(request.output), " is source");
  }
  Request named = request;
  if (!request.name.empty()) named.options.push_back("function_name=" + detail::text::enquote(request.name, '"'));
  const Subject subject(named, source, is_object ? std::nullopt : std::optional(languages.at(ending)));
  const KernelFunction& kernel = subject.kernel("export");

  const std::string header = header_beside(request.output);
  if (is_object) {
    const ExportedObject exported = export_object(kernel, {request.compiler, request.architecture, request.openmp});
    detail::write_file(request.output, exported.object);
    detail::write_file(header, exported.header);
  } else {
    const ExportedSource exported = export_source(kernel);
    detail::write_file(request.output, exported.source);
    detail::write_file(header, exported.header);
  }
  if (kernel.config().cpu_optim || kernel.config().gpu_optim) {
    std::cerr
        << "note: of the options that steer the jit, exported code follows only 'threads' and 'instruction_set'\n";
  }
  return concat("wrote ", request.output, " and ", header, '\n');
}

}  // namespace

void perform(const Request& request, const Source& source) {
  const std::map<std::string, decltype(&show)> commands{{"show", show},          {"run", run},         {"bench", bench},
                                                        {"profile", profile},    {"compare", compare}, {"tune", tune},
                                                        {"export", export_files}};
  check_outputs(request);
  const std::string text =
      request.command == "devices" ? list_devices(request) : commands.at(request.command)(request, source);
  if (request.command == "show" && !request.output.empty()) {
    detail::write_file(request.output, signed_for(request, text));
    return;
  }
  std::cout << text;
}

int status_of(std::string_view speaker, const std::function<void()>& work, std::ostream& errors) {
  try {
    work();
    if (!std::cout.flush()) fail("the output could not be written");
    return 0;
  } catch (const std::exception& error) {
    const bool starved = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    errors << speaker << ": "
           << (starved ? "there is not enough memory" : detail::text::in_the_tools_words(error.what())) << '\n';
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace weft::tool
