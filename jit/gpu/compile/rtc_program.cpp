#include "weft/jit/gpu/compile/rtc_program.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <algorithm>

#include "weft/ir/core/message.hpp"

namespace weft::detail {

template <class... Arguments>
int RtcProgram::status_of(const std::string& name, Arguments... arguments) const {
  return library_.function<int(Arguments...)>((prefix_ + name).c_str())(arguments...);
}

template <class... Arguments>
void RtcProgram::call(const std::string& name, Arguments... arguments) const {
  const int status = status_of(name, arguments...);
  if (status != 0) fail(quote(prefix_ + name), " of ", quote(library_.path()), " failed with ", describe(status));
}

std::string RtcProgram::describe(int status) const {
  return library_.function<const char*(int)>((prefix_ + "GetErrorString").c_str())(status);
}

RtcProgram::RtcProgram(const SharedLibrary& library, std::string prefix, const std::string& source)
    : library_(library),
      prefix_(std::move(prefix)),
      destroy_(library.function<int(void**)>((prefix_ + "DestroyProgram").c_str())) {
  const char** const no_headers = nullptr;
  call("CreateProgram", &handle_, source.c_str(), "weft_kernel.cu", 0, no_headers, no_headers);
}

void RtcProgram::compile(const std::vector<std::string>& options, const std::string& architecture) const {
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  const int status = status_of("CompileProgram", handle_, static_cast<int>(words.size()), words.data());
  if (status == 0) return;
  constexpr std::size_t longest_log = 4000;
  fail(quote(library_.path()), " could not compile the kernel for ", quote(architecture), ": ", describe(status), '\n',
       text("ProgramLog").substr(0, longest_log));
}

std::string RtcProgram::bytes(const std::string& name) const {
  std::size_t size = 0;
  call("Get" + name + "Size", handle_, &size);
  std::string bytes(size, '\0');
  if (size > 0) call("Get" + name, handle_, bytes.data());
  return bytes;
}

std::string RtcProgram::text(const std::string& name) const {
  std::string text = bytes(name);
  text.resize(std::min(text.find('\0'), text.size()));
  return text;
}

std::string file_identity(const void* function) {
  Dl_info where{};
  struct stat status{};
  if (dladdr(function, &where) == 0 || stat(where.dli_fname, &status) != 0) return {};
  return concat(status.st_size, ' ', status.st_mtim.tv_sec);
}

}  // namespace weft::detail
