#include "weft/jit/gpu/compile/amd_code_object.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "weft/ir/core/message.hpp"
#include "weft/runtime/gpu/shared_library.hpp"

namespace weft::detail {
namespace {

template <class Header>
Header elf_header_at(std::string_view image, std::size_t offset) {
  if (offset > image.size() || image.size() - offset < sizeof(Header)) fail("hipRTC's code object is cut short");
  Header header;
  std::memcpy(&header, image.data() + offset, sizeof header);
  return header;
}

/// The contents of the first section of a type that has these flags.
std::string_view elf_section(std::string_view image, Elf64_Word type, Elf64_Xword flags) {
  // An offload bundle has the file after a header of its own.
  image.remove_prefix(std::min(image.find(ELFMAG), image.size()));
  const auto file = elf_header_at<Elf64_Ehdr>(image, 0);
  for (std::size_t i = 0; i < file.e_shnum; ++i) {
    const auto section = elf_header_at<Elf64_Shdr>(image, file.e_shoff + i * file.e_shentsize);
    if (section.sh_type == type && (section.sh_flags & flags) == flags) {
      return image.substr(section.sh_offset, section.sh_size);
    }
  }
  return {};
}

/// MessagePack has a small number in one byte, or a marker and then 1, 2 or 4 bytes with the highest first.
int packed_number(std::string_view bytes) {
  const auto first = static_cast<unsigned char>(bytes.at(0));
  if (first < 0xcc || first > 0xce) return first;
  int number = 0;
  for (const char byte : bytes.substr(1, 1U << (first - 0xcc)))
    number = number * 256 + static_cast<unsigned char>(byte);
  return number;
}

struct Disassembly {
  std::string_view code;
  std::uint64_t offset = 0;
  std::string text{};

  static std::uint64_t read(std::uint64_t from, char* to, std::uint64_t size, void* self) {
    const std::string_view code = static_cast<Disassembly*>(self)->code;
    return from < code.size() ? code.copy(to, size, from) : 0;
  }
  static void print(const char* instruction, void* self) {
    auto& state = *static_cast<Disassembly*>(self);
    state.text += fmt::format("{:6x}:{}\n", state.offset, instruction);
  }
  static void annotate(std::uint64_t /*address*/, void* /*self*/) {}
};

/// hipRTC loads this library by name, and gets whichever copy is there first. So it must be the runtime's own.
SharedLibrary load_comgr() {
  const std::vector<std::string> names{"libamd_comgr.so.3", "libamd_comgr.so.2"};
  std::vector<std::string> candidates = rocm_candidates(names);
  const std::string folder = hip_runtime_library().folder();
  candidates.insert(candidates.begin(), {folder + names[0], folder + names[1]});
  return {"Compiling for HIP", "WEFT_COMGR_LIBRARY", candidates};
}

const SharedLibrary& comgr_library() {
  static const SharedLibrary library = load_comgr();
  return library;
}

}  // namespace

std::vector<std::string> amd_architectures() {
  const SharedLibrary& comgr = comgr_library();
  std::size_t count = 0;
  comgr.function<int(std::size_t*)>("amd_comgr_get_isa_count")(&count);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) {
    const char* triple = nullptr;
    if (comgr.function<int(std::size_t, const char**)>("amd_comgr_get_isa_name")(i, &triple) != 0) continue;
    if (const char* name = std::strstr(triple, "gfx")) names.emplace_back(name);
  }
  return names;
}

int largest_metadata_value(std::string_view image, std::string_view key) {
  const std::string_view notes = elf_section(image, SHT_NOTE, 0);
  const std::string packed_key = static_cast<char>(0xa0 + key.size()) + std::string(key);
  int largest = 0;
  for (std::size_t at = notes.find(packed_key); at != std::string_view::npos; at = notes.find(packed_key, at + 1)) {
    largest = std::max(largest, packed_number(notes.substr(at + packed_key.size())));
  }
  return largest;
}

std::string disassemble_amd(std::string_view image, const std::string& architecture) {
  const SharedLibrary& comgr = comgr_library();
  using Handle = std::uint64_t;
  using Create = int(const char*, decltype(&Disassembly::read), decltype(&Disassembly::print),
                     decltype(&Disassembly::annotate), Handle*);
  auto* const next =
      comgr.function<int(Handle, std::uint64_t, void*, std::uint64_t*)>("amd_comgr_disassemble_instruction");
  auto* const destroy = comgr.function<int(Handle)>("amd_comgr_destroy_disassembly_info");

  Disassembly state{.code = elf_section(image, SHT_PROGBITS, SHF_EXECINSTR)};
  Handle handle = 0;
  if (comgr.function<Create>("amd_comgr_create_disassembly_info")(("amdgcn-amd-amdhsa--" + architecture).c_str(),
                                                                  Disassembly::read, Disassembly::print,
                                                                  Disassembly::annotate, &handle) != 0) {
    fail(quote(comgr.path()), " cannot show the machine code of ", quote(architecture));
  }
  while (state.offset < state.code.size()) {
    std::uint64_t size = 0;
    // Padding between kernels need not be instructions.
    state.offset += next(handle, state.offset, &state, &size) == 0 && size > 0 ? size : 4;
  }
  destroy(handle);
  return std::move(state.text);
}

}  // namespace weft::detail
