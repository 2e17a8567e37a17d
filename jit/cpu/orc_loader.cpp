#include "weft/jit/cpu/orc_loader.hpp"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <atomic>
#include <span>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/binned_sum.hpp"
#include "weft/jit/llvm_errors.hpp"
#include "weft/targets/cpu/codegen.hpp"

namespace weft::detail {
namespace {

namespace orc = llvm::orc;

/// Finds SLEEF and the C library among Weft's own dependencies, which the program's global scope may not include.
class RuntimeSymbols final : public orc::DefinitionGenerator {
 public:
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/, orc::JITDylib& library,
                            orc::JITDylibLookupFlags /*flags*/, const orc::SymbolLookupSet& names) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : names) {
      if (void* address = dlsym(RTLD_DEFAULT, (*name).str().c_str())) {
        found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
      }
    }
    return found.empty() ? llvm::Error::success() : library.define(orc::absoluteSymbols(std::move(found)));
  }
};

void make_room(BinnedSum* sum, double* terms, std::int64_t count) noexcept {
  sum->carry();
  for (double& term : std::span(terms, count)) term = sum->make_room(term);
}

orc::LLJIT& process_jit() {
  // Never destroyed, so that kernels in static variables can outlive it.
  static orc::LLJIT* const jit = [] {
    initialize_llvm();
    std::unique_ptr<orc::LLJIT> made =
        succeed(orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create());
    made->getExecutionSession().setErrorReporter(llvm::consumeError);  // the lookup that fails reports it too
    made->getMainJITDylib().addGenerator(std::make_unique<RuntimeSymbols>());
    succeed(made->getMainJITDylib().define(
        orc::absoluteSymbols({{made->mangleAndIntern(make_room_name),
                               {orc::ExecutorAddr::fromPtr(&make_room), llvm::JITSymbolFlags::Exported}}})));
    return made.release();
  }();
  return *jit;
}

}  // namespace

/// Each object has a library, and so a resource tracker, of its own: kernels may share a name, and go one by one.
struct LoadedObject::Library {
  Library() : symbols(session().createBareJITDylib(concat("kernel ", count++))) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    llvm::consumeError(session().removeJITDylib(symbols));
    session().getSymbolStringPool()->clearDeadEntries();
  }

  static orc::ExecutionSession& session() { return process_jit().getExecutionSession(); }

  static inline std::atomic<std::uint64_t> count = 0;
  orc::JITDylib& symbols;
};

LoadedObject::LoadedObject(const std::string& object, const std::string& entry_name)
    : library_(std::make_unique<Library>()) {
  orc::LLJIT& jit = process_jit();
  library_->symbols.addToLinkOrder(jit.getMainJITDylib());
  succeed(jit.addObjectFile(library_->symbols, llvm::MemoryBuffer::getMemBufferCopy(object)));
  entry_ = succeed(jit.lookup(library_->symbols, entry_name)).toPtr<CpuEntry>();
  name_.emplace(object, entry_name, reinterpret_cast<std::uintptr_t>(entry_));
}

LoadedObject::~LoadedObject() = default;

std::uint64_t LoadedObject::count() { return Library::count; }

}  // namespace weft::detail
