// The definition of what a kernel means. It shares no optimization with the back ends.
#include <atomic>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>

#include "weft/ir/core/float_mode.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/interpret/evaluator.hpp"
#include "weft/ir/kernel/arithmetic.hpp"
#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {
namespace detail {
namespace {

class InterpretedLaunch final : public Launch {
 public:
  InterpretedLaunch(const KernelFunction& function, Invocation invocation)
      : function_(function), invocation_(std::move(invocation)) {}

  void set_scalar(int index, Scalar value) override { invocation_.scalars[index] = value; }

  void run(std::span<Scalar> results, void* /*stream*/) const override {
    const Body& body = function_.body();
    const FloatModeScope mode(function_.config().flush_denormals);
    const std::vector<NodeId> order = evaluation_order(body, effect_and_check_roots(body));
    std::vector<NodeId> row_roots;
    for (const Check& check : body.row_checks)
      row_roots.insert(row_roots.end(), {check.strays, check.report, check.address});
    const std::vector<NodeId> row_order = evaluation_order(body, row_roots);
    set_identities(body, results);
    Evaluator cell(body, invocation_);
    Totals totals;
    cell.for_each_cell([&] {
      cell.run(row_order);
      for (const Check& check : body.row_checks) {
        if (!cell.holds(check.strays)) continue;
        report(cell, check);
        return true;
      }
      cell.run(order);
      for (const Check& check : body.checks) {
        if (cell.holds(check.possible) && cell.holds(check.strays)) report(cell, check);
      }
      for (const Store& store : body.stores) {
        if (store.combine) {
          gather(cell, body.places[store.place], store, totals);
        } else if (cell.holds(store.condition)) {
          perform(cell, body.places[store.place], store);
        }
      }
      for (std::size_t i = 0; i < results.size(); ++i) {
        results[i] = evaluate(op_of(body.reductions[i].combine), results[i], cell[body.reductions[i].value]);
      }
      return true;
    });
    for (const auto& [target, total] : totals) {
      const Buffer& buffer = invocation_.buffers[target.first];
      const std::uint64_t bits = total.cast(buffer.dtype).bits();
      std::memcpy(buffer.address(target.second), &bits, size_of(buffer.dtype));
    }
  }

 private:
  static void report(const Evaluator& cell, const Check& check) {
    const auto number = cell[check.report].as<std::int64_t>();
    if (number == no_report) return;
    const std::atomic_ref lowest(*std::bit_cast<std::int64_t*>(cell[check.address].bits()));
    for (std::int64_t seen = lowest; number < seen;) {
      if (lowest.compare_exchange_weak(seen, number)) return;
    }
  }

  /// What the reductions into fields have gathered, by field and element.
  using Totals = std::map<std::pair<int, Index>, Scalar>;

  static void gather(const Evaluator& cell, const Place& place, const Store& store, Totals& totals) {
    const Scalar share = cell[store.value];
    Scalar& total = totals.try_emplace({place.field, cell.element(place)}, identity_of(*store.combine, share.dtype()))
                        .first->second;
    total = evaluate(op_of(*store.combine), total, share);
  }

  static void perform(const Evaluator& cell, const Place& place, const Store& store) {
    if (store.atomic_add) {
      static std::mutex additions;
      const std::scoped_lock lock(additions);
      cell.store(place, evaluate(Op::add, cell.load(place), cell[store.value]));
    } else {
      cell.store(place, cell[store.value]);
    }
  }

  KernelFunction function_;
  Invocation invocation_;
};

class InterpretedKernel final : public Executable {
 public:
  explicit InterpretedKernel(const KernelFunction& function) : function_(function) {}

  [[nodiscard]] std::unique_ptr<Launch> prepare(const Invocation& invocation) const override {
    return std::make_unique<InterpretedLaunch>(function_, invocation);
  }

  [[nodiscard]] std::string code(Code /*form*/) const override {
    fail("kernel ", quote(function_.name()), " is interpreted, so it has no code; print its KernelFunction");
  }

 private:
  KernelFunction function_;
};

class InterpreterJit final : public Jit {
 public:
  [[nodiscard]] std::shared_ptr<const Executable> load(const KernelFunction& function) const override {
    if (function.target() != Target::Cpu) {
      fail("the interpreter runs on the CPU, but kernel ", quote(function.name()), " is for ", function.target());
    }
    return std::make_shared<InterpretedKernel>(function);
  }
};

}  // namespace
}  // namespace detail

std::shared_ptr<const Jit> interpreter_jit() {
  static const auto jit = std::make_shared<const detail::InterpreterJit>();
  return jit;
}

}  // namespace weft
