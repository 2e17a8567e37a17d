#include "weft/jit/cpu/code_name.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

// gdb's JIT interface: it stops in the function, and reads the list. Weft's own copy of LLVM defines both.
extern "C" {
extern jit_descriptor __jit_debug_descriptor;
void __jit_debug_register_code();
}

namespace weft::detail {
namespace {

template <class Record>
Record elf_record(const std::string& object, std::size_t table, std::size_t number = 0) {
  Record record;
  std::memcpy(&record, &object.at(table + number * sizeof record), sizeof record);
  return record;
}

/// Gives the function's section the address that it was loaded at, and returns the function's size.
std::size_t place_function(std::string& object, const std::string& function, std::uintptr_t address) {
  const auto header = elf_record<Elf64_Ehdr>(object, 0);
  const auto section = [&](std::size_t number) { return elf_record<Elf64_Shdr>(object, header.e_shoff, number); };
  for (std::size_t number = 0; number < header.e_shnum; ++number) {
    const Elf64_Shdr table = section(number);
    for (std::size_t i = 0; table.sh_type == SHT_SYMTAB && i < table.sh_size / sizeof(Elf64_Sym); ++i) {
      const auto symbol = elf_record<Elf64_Sym>(object, table.sh_offset, i);
      if (function != &object.at(section(table.sh_link).sh_offset + symbol.st_name)) continue;
      Elf64_Shdr code = section(symbol.st_shndx);
      code.sh_addr = address - symbol.st_value;
      std::memcpy(&object.at(header.e_shoff + symbol.st_shndx * sizeof code), &code, sizeof code);
      return symbol.st_size;
    }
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
