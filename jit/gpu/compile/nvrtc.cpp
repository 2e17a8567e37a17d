#include <algorithm>
#include <cstdlib>

#include "weft/ir/core/message.hpp"
#include "weft/jit/gpu/compile/compiler.hpp"
#include "weft/jit/gpu/compile/rtc_program.hpp"

namespace weft::detail {
namespace {

std::vector<std::string> nvrtc_candidates() {
  std::vector<std::string> folders{""};
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') folders.push_back(concat(root, "/lib64/"));
  }
  folders.emplace_back("/usr/local/cuda/lib64/");
  std::vector<std::string> candidates;
  for (const std::string& folder : folders) {
    for (const char* version : {"13", "12", "11.2"}) candidates.push_back(concat(folder, "libnvrtc.so.", version));
  }
  return candidates;
}

/// The largest of the numbers that stand just before `words` in the assembler's report.
int largest_before(const std::string& log, std::string_view words) {
  int largest = 0;
  for (std::size_t at = log.find(words, 1); at != std::string::npos; at = log.find(words, at + 1)) {
    const std::size_t start = log.find_last_not_of("0123456789", at - 1) + 1;
    if (start < at) largest = std::max(largest, std::stoi(log.substr(start, at - start)));
  }
  return largest;
}

class NvrtcCompiler final : public GpuCompiler {
 public:
  NvrtcCompiler() : library_("Compiling for CUDA", "WEFT_NVRTC_LIBRARY", nvrtc_candidates()) {
    library_.function<int(int*, int*)>("nvrtcVersion")(&version_.first, &version_.second);
    identity_ =
        concat("NVRTC ", version_.first, '.', version_.second, ' ', file_identity(library_.find("nvrtcVersion")));
    int count = 0;
    library_.function<int(int*)>("nvrtcGetNumSupportedArchs")(&count);
    architectures_.resize(count);
    library_.function<int(int*)>("nvrtcGetSupportedArchs")(architectures_.data());
  }

  [[nodiscard]] const std::string& identity() const override { return identity_; }

  [[nodiscard]] GpuBinary compile(const GpuCompilation& job) const override {
    check_architecture(job.architecture);
    std::vector<std::string> options{"--gpu-architecture=" + job.architecture, "--std=c++17", "--ptxas-options=-v",
                                     job.contract ? "--fmad=true" : "--fmad=false"};
    // What comes from NVRTC's own cache has no report of registers.
    if (version_ >= std::pair(12, 9)) options.emplace_back("--no-cache");
    const RtcProgram program(library_, "nvrtc", job.source);
    program.compile(options, job.architecture);
    const std::string log = program.text("ProgramLog");
    return {.image = program.bytes("CUBIN"),
            .listing = program.text("PTX"),
            .registers = largest_before(log, " registers"),
            .spilled_bytes = largest_before(log, " bytes spill stores")};
  }

  [[nodiscard]] std::string assembly(const GpuBinary& binary, const std::string& /*architecture*/) const override {
    return binary.listing;
  }

 private:
  void check_architecture(const std::string& architecture) const {
    std::string known;
    for (const int number : architectures_) {
      const std::string name = concat("sm_", number);
      if (architecture == name || architecture == name + 'a' || architecture == name + 'f') return;
      known += (known.empty() ? "" : ", ") + name;
    }
    fail("NVRTC ", version_.first, '.', version_.second, " does not know the architecture ", quote(architecture),
         ". It knows ", known, "; give another NVRTC's path in 'WEFT_NVRTC_LIBRARY'");
  }

  SharedLibrary library_;
  std::pair<int, int> version_;
  std::string identity_;
  std::vector<int> architectures_;
};

}  // namespace

const GpuCompiler& nvrtc_compiler() {
  static const NvrtcCompiler compiler;
  return compiler;
}

}  // namespace weft::detail
