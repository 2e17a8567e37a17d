#include "weft/dsl/adjoint/derived_programs.hpp"

#include <algorithm>
#include <ranges>

#include "weft/dsl/adjoint/calls.hpp"
#include "weft/dsl/adjoint/kernel_adjoint.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/stage_function.hpp"

namespace weft::detail::adjoint {
namespace {

/// What a task or a block becomes.
struct Derived {
  Statements recording{};
  Statements reverse{};
};

/// Walks blocks from their last task to their first.
class Derivation {
 public:
  Derivation(Simulation& simulation, const ForwardRun& run, const GradientOptions& options, LoopRooms& rooms,
             DerivedPrograms& programs)
      : simulation_(simulation),
        run_(run),
        options_(options),
        rooms_(rooms),
        programs_(programs),
        adjoints_(programs.adjoints),
        tape_(programs.tape) {}

  void run() {
    ProgramConfig config = simulation_.program().config();
    config.index_dtype = i64;
    config.checked = false;
    Statements seeding;
    for (const Symbol& result : run_.results()) seeding.push_back(adjoints_.add_to(result, 1));
    append(seeding, without_tape(run_.objective()));
    programs_.seeding = {seeding, config};

    Statements zeros;  // arrays start with these
    const Derived step = repeated(run_.step(), zeros);
    programs_.recording = {step.recording, config};
    programs_.reverse = {step.reverse, config};

    Statements closing = without_tape(run_.opening());
    for (const Field& field : options_.fields) {
      const int number = run_.plan().number_of(field);
      adjoints_.cover(variables_of(run_.plan(), number), run_.plan().fields[number].interior, closing);
    }
    for (const Symbol& symbol : options_.symbols) {
      if (!adjoints_.current(symbol)) closing.push_back(adjoints_.add_to(symbol, 0));
    }
    programs_.closing = {closing, config};
  }

 private:
  /// For kernels that change nothing which they read. Boundaries count only if the steps read their ghosts.
  Statements without_tape(const Block& block) {
    std::set<int> with_ghosts;
    for (const auto& [variable, cells] : adjoints_.support().cells) {
      const FieldPlan& field = run_.plan().fields[variable.field];
      if (!cells.empty() && !field.interior.contains(*cells.bounds())) with_ghosts.insert(field.alias_set);
    }
    const auto counts = [&](int field) { return with_ghosts.contains(run_.plan().fields[field].alias_set); };
    Statements statements;
    for (const Task& task : std::views::reverse(block)) {
      if (const auto* rotation = task.as<RotateTask>(); rotation != nullptr && !with_ghosts.empty()) {
        append(statements, derive(*rotation).reverse);
        statements.push_back(rotate_buffers(among(run_.mirrors(), std::views::reverse(rotation->fields))));
      }
      const FlatKernel* kernel = run_.kernel_of(task);
      if (kernel == nullptr || (kernel->halo && !counts(kernel->halo->field))) continue;
      TapeStatements unused;
      statements.emplace_back(Program(adjoint_of(*kernel, run_, adjoints_, nullptr, unused), kernel->config));
    }
    return statements;
  }

  static std::vector<Field> among(const auto& fields, const auto& numbers) {
    std::vector<Field> result;
    result.reserve(numbers.size());
    for (const int number : numbers) result.push_back(fields.at(number));
    return result;
  }

  Derived derive(const Block& block) {
    tape_.forget_all();
    Derived all;
    for (std::size_t position = block.size(); position-- > 0;) {
      const Task& task = block[position];
      Derived own;
      if (const FlatKernel* kernel = run_.kernel_of(task)) own = derive(*kernel, task.as<KernelTask>());
      if (const auto* rotation = task.as<RotateTask>()) own = derive(*rotation);
      if (const auto* call = task.as<CallTask>()) own = derive(*call);
      if (const auto* loop = task.as<LoopTask>()) own = derive(*loop);
      // The statement before a branch sets its condition.
      if (const auto* branch = task.as<BranchTask>()) own = derive(*branch, *run_.kernel_of(block[position - 1]));
      all.recording.insert(all.recording.end(), own.recording.rbegin(), own.recording.rend());
      append(all.reverse, own.reverse);
    }
    std::ranges::reverse(all.recording);
    tape_.forget_all();
    return all;
  }

  Derived derive(const FlatKernel& kernel, const KernelTask* task) {
    bool has_box = task == nullptr || !task->has_inferred_box;
    for (const Output& output : kernel.outputs) {
      const int field = output.place ? kernel.elements[*output.place].field : 0;
      output.symbol ? tape_.forget(*output.symbol) : tape_.forget(field);
      has_box = has_box || run_.mirrors()[field].kind() != FieldKind::temporary;
    }
    TapeStatements taped;
    const Statements adjoint = adjoint_of(kernel, run_, adjoints_, &tape_, taped);
    append(taped.reading, adjoint);
    if (run_.is_read(kernel)) append(taped.before, statements_for(kernel, run_.mirrors(), has_box));
    append(taped.before, taped.after);
    const auto as_configured = [&](const Statements& statements) {
      return statements.empty() ? statements : Statements{Program(statements, kernel.config)};
    };
    return {as_configured(taped.before), as_configured(taped.reading)};
  }

  Derived derive(const RotateTask& rotation) {
    for (const int field : rotation.fields) tape_.forget(field);
    Derived own{{rotate_buffers(among(run_.mirrors(), rotation.fields))}};
    if (!adjoints_.is_active(rotation.fields.front())) return own;
    Support support = adjoints_.support();
    support.cells.rotate_back(run_.plan(), rotation);
    adjoints_.set_support(std::move(support));
    own.reverse.push_back(rotate_buffers(among(adjoints_.fields(), std::views::reverse(rotation.fields))));
    return own;
  }

  Derived derive(const CallTask& call) {
    const auto function = options_.calls.find(call.call.name);
    if (function == options_.calls.end() || !function->second) {
      fail("cannot differentiate the call ", quote(call.call.name), "; give its adjoint in '.calls', which is a ",
           "function that does nothing if the call changes nothing");
    }
    tape_.forget_all();
    Derived own;
    own.reverse = adjoint_of(call, function->second, run_, adjoints_, tape_, programs_.last_step, own.recording);
    own.recording.push_back(repeated_call(call, run_, simulation_));
    return own;
  }

  /// The reverse body must end with the support that it starts from. `entering` widens the present one to that.
  Derived repeated(const Block& body, Statements& entering) {
    const Support outside = adjoints_.support();
    const std::size_t tapes = tape_.fields().size();
    for (Support at_start = outside;; tape_.truncate(tapes)) {
      adjoints_.set_support(at_start);
      Derived own = derive(body);
      if (at_start.add(adjoints_.support())) continue;
      adjoints_.cover(at_start, own.reverse);
      adjoints_.set_support(outside);
      adjoints_.cover(at_start, entering);
      return own;
    }
  }

  Derived derive(const LoopTask& loop) {
    constexpr std::int64_t first_guess = 8;
    const Symbol pass(adjoints_.new_name("pass"), i64);
    const std::size_t tapes = tape_.fields().size();
    Derived own;
    tape_.enter_loop(
        pass, loop.until ? rooms_.try_emplace(&loop, std::min(loop.count, first_guess)).first->second : loop.count);
    Derived body = repeated(loop.body, own.reverse);
    tape_.leave_loop();
    const bool uses_tape = tape_.fields().size() > tapes;
    const bool counts = uses_tape || (loop.until && !body.reverse.empty());
    if (counts) {
      own.recording.push_back(set_scalar(pass, 0));
      body.recording.push_back(set_scalar(pass, pass + 1));
      body.reverse.insert(body.reverse.begin(), set_scalar(pass, pass - 1));
    }
    own.recording.emplace_back(StatementNode{Repeat{loop.count, body.recording, loop.until}});
    programs_.most_passes.erase(&loop);
    if (body.reverse.empty()) return own;
    if (counts) {
      const Expr passes = loop.until ? tape_.saved(pass, i64, own.recording, own.reverse) : Expr(loop.count);
      own.reverse.push_back(set_scalar(pass, passes));
    }
    own.reverse.push_back(loop.until ? repeat_until(pass <= 0, loop.count, body.reverse)
                                     : repeat(loop.count, body.reverse));
    if (loop.until && uses_tape) {
      const Symbol most(adjoints_.new_name("most passes"), i64);
      own.recording.push_back(set_scalar(most, max(most, pass)));
      programs_.most_passes.emplace(&loop, most);
    }
    return own;
  }

  Derived derive(const BranchTask& branch, const FlatKernel& test) {
    const Support outside = adjoints_.support();
    Derived then = derive(branch.then);
    const Support after_then = adjoints_.support();
    adjoints_.set_support(outside);
    Derived otherwise = derive(branch.otherwise);
    adjoints_.cover(after_then, otherwise.reverse);
    const Support joined = adjoints_.support();
    adjoints_.set_support(after_then);
    adjoints_.cover(joined, then.reverse);

    Derived own;
    if (!then.reverse.empty() || !otherwise.reverse.empty()) {
      // A condition on the step and on constants is computed again, which keeps the time tiles.
      const bool is_foreseen = std::ranges::none_of(test.body.inputs, [&](const Input& input) {
        return input.symbol && !input.symbol->same_as(time_step_symbol()) && run_.changes(*input.symbol);
      });
      Expr condition = test.formulas[test.outputs.front().value];
      TapeStatements unused;
      if (is_foreseen) tape_.replay(test, {}, std::array{&condition}, unused);
      if (!is_foreseen) condition = tape_.saved(branch.condition, boolean, own.recording, own.reverse);
      own.reverse.emplace_back(Program({if_then(condition, then.reverse, otherwise.reverse)}, test.config));
    }
    if (!then.recording.empty() || !otherwise.recording.empty())
      own.recording.push_back(if_then(branch.condition, then.recording, otherwise.recording));
    return own;
  }

  Simulation& simulation_;
  const ForwardRun& run_;
  const GradientOptions& options_;
  LoopRooms& rooms_;
  DerivedPrograms& programs_;
  Adjoints& adjoints_;
  Tape& tape_;
};

}  // namespace

DerivedPrograms::DerivedPrograms(Simulation& simulation, const ForwardRun& run, const GradientOptions& options,
                                 std::int64_t tape_steps, LoopRooms& rooms)
    : last_step("last step of the run", i64),
      adjoints(run, options.fields, options.symbols),
      tape(run, tape_steps, last_step - time_step()) {
  Derivation(simulation, run, options, rooms, *this).run();
}

}  // namespace weft::detail::adjoint
