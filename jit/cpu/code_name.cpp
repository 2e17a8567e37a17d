#include "weft/jit/cpu/code_name.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h>
#include <llvm/Object/ELFObjectFile.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "weft/jit/llvm_errors.hpp"

// gdb's JIT interface: it stops in the function, and reads the list. Weft's own copy of LLVM defines both. ORC's
// plugins never take code off the list, so gdb would read freed memory; and perf must post-process what they write.
extern "C" {
extern jit_descriptor __jit_debug_descriptor;
void __jit_debug_register_code();
}

namespace weft::detail {
namespace {

/// Gives the function's section the address that it was loaded at, and returns the function's size.
std::size_t place_function(std::string& object, const std::string& function, std::uintptr_t address) {
  using Elf = llvm::object::ELF64LEObjectFile;
  const Elf file = succeed(Elf::create({object, function}));
  for (const llvm::object::ELFSymbolRef symbol : file.symbols()) {
    if (succeed(symbol.getName()) != function) continue;
    // The header lies within `object`.
    auto* section = const_cast<Elf::Elf_Shdr*>(file.getSection(succeed(symbol.getSection())->getRawDataRefImpl()));
    section->sh_addr = address - succeed(symbol.getValue());
    return symbol.getSize();
  }
  return 0;
}

/// perf sets PERF_BUILDID_DIR for the programs that it starts.
bool perf_wants_names() {
  const char* setting = std::getenv("WEFT_PERF_MAP");
  return setting != nullptr ? std::string_view(setting) == "1" : std::getenv("PERF_BUILDID_DIR") != nullptr;
}

/// A map that cannot be written costs only the names, so it is no error.
void append_to_perf_map(const std::string& line) {
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  [[maybe_unused]] const ssize_t written = write(file, line.data(), line.size());
  close(file);
}

std::mutex debugger_list_mutex;

void tell_debugger(jit_code_entry& link, jit_actions_t action) {
  __jit_debug_descriptor.relevant_entry = &link;
  __jit_debug_descriptor.action_flag = action;
  __jit_debug_register_code();
}

}  // namespace

struct CodeName::Entry {
  std::string object;
  jit_code_entry link{};
};

CodeName::CodeName(std::string object, const std::string& function, std::uintptr_t address)
    : entry_(std::make_unique<Entry>(Entry{std::move(object)})) {
  const std::size_t size = place_function(entry_->object, function, address);
  if (perf_wants_names()) append_to_perf_map(fmt::format("{:x} {:x} {}\n", address, size, function));

  const std::scoped_lock lock(debugger_list_mutex);
  jit_code_entry& link = entry_->link;
  link = {__jit_debug_descriptor.first_entry, nullptr, entry_->object.data(), entry_->object.size()};
  if (link.next_entry != nullptr) link.next_entry->prev_entry = &link;
  __jit_debug_descriptor.first_entry = &link;
  tell_debugger(link, JIT_REGISTER_FN);
}

CodeName::~CodeName() {
  const std::scoped_lock lock(debugger_list_mutex);
  jit_code_entry& link = entry_->link;
  (link.prev_entry != nullptr ? link.prev_entry->next_entry : __jit_debug_descriptor.first_entry) = link.next_entry;
  if (link.next_entry != nullptr) link.next_entry->prev_entry = link.prev_entry;
  tell_debugger(link, JIT_UNREGISTER_FN);
}

}  // namespace weft::detail
