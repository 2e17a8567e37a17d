#include "weft/jit/cpu/cpu_jit.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

#include "weft/ir/core/message.hpp"
#include "weft/ir/passes/field_reductions.hpp"
#include "weft/jit/cpu/cpu_launch.hpp"
#include "weft/jit/cpu/field_reduction.hpp"
#include "weft/jit/cpu/launch_hints.hpp"
#include "weft/jit/cpu/orc_loader.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/targets/cpu/codegen.hpp"

namespace weft::detail {
namespace {

CpuSchedule schedule_in_context(InstructionSet level, const KernelFunction& function, const Profile& profile,
                                const Invocation& invocation, CpuUse use, CallContext context) {
  CpuProperties machine = host_cpu_at(level);
  machine.l3_bytes = static_cast<std::int64_t>(context.cache_share * static_cast<double>(machine.l3_bytes));
  const auto hints = invocation.hints ? std::span(invocation.hints->fields) : std::span<FieldHint>();
  return schedule_on_cpu(function, profile, invocation, machine, use, context.usual_cell_work, hints);
}

/// A kernel's variants, each compiled when a call first needs it.
class CpuExecutable final : public Executable, public std::enable_shared_from_this<CpuExecutable> {
 public:
  explicit CpuExecutable(const KernelFunction& function)
      : function_(function),
        profile_(profile_of(function.body())),
        instruction_set_(chosen_instruction_set(function)),
        usual_(schedule(usual_invocation(function), CpuUse::whole_calls).variant) {}

  void compile_usual() const { entry_of(usual_); }

  void add_name(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    if (names_.size() <= most_names && std::ranges::count(names_, name) == 0) names_.push_back(name);
  }

  [[nodiscard]] std::unique_ptr<Launch> prepare(const Invocation& invocation) const override {
    if (!invocation.hints) return launch(invocation, CpuUse::whole_calls);
    LaunchHints& hints = *invocation.hints;
    if (hints.use == CpuUse::whole_calls) return launch(invocation, hints.use, hints.context);
    std::call_once(hints.scheduled, [&] {
      hints.model = launch(invocation, hints.use);
      hints.executable = shared_from_this();
    });
    // A wrapper may have passed the hints on to other code, or with other arrays.
    if (hints.executable.get() != this || !hints.model->fits(invocation)) return launch(invocation, hints.use);
    return std::make_unique<CpuLaunch>(*hints.model, invocation);
  }

  [[nodiscard]] std::string code(Code form) const override {
    return generate_cpu_code(function_, usual_, form == Code::Source ? CpuOutput::llvm_ir : CpuOutput::assembly);
  }

  [[nodiscard]] std::unique_ptr<CpuLaunch> launch(const Invocation& invocation, CpuUse use,
                                                  CallContext context = {}) const {
    CpuSchedule planned = schedule(invocation, use, context);
    const CpuEntry entry = entry_of(planned.variant);
    CpuEntry row_entry = nullptr;
    if (const int axis = planned.variant.row_axis; axis != no_axis) {
      const std::int64_t count = (invocation.cells.extent(axis) - 1) / function_.body().ranges[axis].step + 1;
      Variant single = planned.variant;
      single.row_axis = no_axis;
      single.rows = 1;
      const bool runs_in_parts = use != CpuUse::whole_calls || function_.body().reduces_into_field;
      if (runs_in_parts || count % planned.variant.rows != 0) row_entry = entry_of(single);
    }
    if (planned.variant.segments > 1) {
      Variant single = planned.variant;
      single.segments = 1;
      row_entry = entry_of(single);
    }
    return std::make_unique<CpuLaunch>(function_, invocation, std::move(planned), entry, row_entry);
  }

 private:
  [[nodiscard]] CpuSchedule schedule(const Invocation& invocation, CpuUse use, CallContext context = {}) const {
    return schedule_in_context(instruction_set_, function_, profile_, invocation, use, context);
  }

  [[nodiscard]] std::string joined_names() const {
    std::string joined = names_.empty() ? function_.name() : names_.front();
    for (std::size_t i = 1; i < names_.size(); ++i) joined += "_or_" + (i < most_names ? names_[i] : "others");
    return joined;
  }

  CpuEntry entry_of(const Variant& variant) const {  // NOLINT(modernize-use-nodiscard): it also fills the cache
    const std::scoped_lock lock(mutex_);
    auto found = variants_.find(variant);
    if (found == variants_.end()) {
      const std::string name = entry_name(joined_names());
      found =
          variants_.try_emplace(variant, generate_cpu_code(function_, variant, CpuOutput::object, name), name).first;
    }
    return found->second.entry();
  }

  static constexpr std::size_t most_names = 6;

  KernelFunction function_;
  Profile profile_;
  InstructionSet instruction_set_;
  Variant usual_;
  mutable std::mutex mutex_;
  mutable std::vector<std::string> names_;
  mutable std::map<Variant, LoadedObject> variants_;
};

class CpuJit final : public Jit {
 public:
  [[nodiscard]] std::shared_ptr<const Executable> load(const KernelFunction& function) const override {
    if (function.target() != Target::Cpu) {
      fail("the CPU's jit cannot load kernel ", quote(function.name()), ", which is for ", function.target());
    }
    if (reduced_axes(function.body()) != 0) return cpu_field_reduction(function);
    const auto executable = std::make_shared<CpuExecutable>(function);
    executable->compile_usual();
    return executable;
  }
};

}  // namespace

void name_cpu_code(const Executable& executable, const std::string& name) {
  if (const auto* own = dynamic_cast<const CpuExecutable*>(&executable)) own->add_name(name);
  name_field_reduction(executable, name);
}

CpuSchedule cpu_schedule_at(InstructionSet level, const KernelFunction& function, const Invocation& invocation) {
  const LaunchHints* hints = invocation.hints.get();
  return schedule_in_context(level, function, profile_of(function.body()), invocation,
                             hints != nullptr ? hints->use : CpuUse::whole_calls,
                             hints != nullptr ? hints->context : CallContext{});
}

CpuProperties host_cpu_at(InstructionSet level) {
  CpuProperties cpu = host_cpu();
  cpu.instruction_set = level;
  return cpu;
}

InstructionSet chosen_instruction_set(const KernelFunction& function) {
  static constexpr std::array<std::string_view, 3> names{"sse2", "avx2", "avx512"};
  const std::optional<CpuOptimConfig>& overrides = function.config().cpu_optim;
  const char* setting = std::getenv("WEFT_CPU");
  InstructionSet wanted = host_instruction_set();
  if (overrides && overrides->instruction_set) {
    wanted = *overrides->instruction_set;
  } else if (setting != nullptr && *setting != '\0') {
    const auto* found = std::ranges::find(names, setting);
    if (found == names.end()) fail("'WEFT_CPU' must be sse2, avx2 or avx512, but is ", quote(setting));
    wanted = static_cast<InstructionSet>(found - names.begin());
  }
  if (wanted > host_instruction_set()) {
    fail("this processor lacks the instruction set ", quote(names.at(static_cast<int>(wanted))),
         "; leave 'instruction_set' and 'WEFT_CPU' unset");
  }
  return wanted;
}

std::shared_ptr<const Jit> cpu_jit() {
  static const auto jit = std::make_shared<const CpuJit>();
  return jit;
}

std::shared_ptr<const Executable> cpu_executable(const KernelFunction& function) {
  if (reduced_axes(function.body()) != 0) return cpu_field_reduction(function);
  return std::make_shared<CpuExecutable>(function);
}

std::unique_ptr<CpuLaunch> prepare_for_parts(const Executable& executable, const Invocation& invocation) {
  return dynamic_cast<const CpuExecutable&>(executable).launch(invocation, CpuUse::whole_calls);
}

}  // namespace weft::detail
