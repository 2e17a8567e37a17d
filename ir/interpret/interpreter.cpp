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
#include "weft/ir/kernel/totalling_launch.hpp"

namespace weft {
namespace detail {
namespace {

class InterpretedLaunch final : public TotallingLaunch {
 public:
  InterpretedLaunch(const KernelFunction& function, Invocation invocation)
      : TotallingLaunch(empty_totals(function)), function_(function), invocation_(std::move(invocation)) {}

  void set_scalar(int index, Scalar value) override { invocation_.scalars[index] = value; }

  void run_into(std::span<Total> totals, void* /*stream*/) const override {
    const Body& body = function_.body();
    const FloatModeScope mode(function_.config().flush_denormals);
    const std::vector<NodeId> order = evaluation_order(body, effect_and_check_roots(body));
    std::vector<NodeId> row_roots;
    for (const Check& check : body.row_checks)
      row_roots.insert(row_roots.end(), {check.strays, check.report, check.address});
    const std::vector<NodeId> row_order = evaluation_order(body, row_roots);
    Evaluator cell(body, invocation_);
    Elements elements;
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
          gather(cell, body.places[store.place], store, elements);
        } else if (cell.holds(store.condition)) {
          perform(cell, body.places[store.place], store);
        }
      }
      for (std::size_t i = 0; i < totals.size(); ++i) totals[i].add(cell[body.reductions[i].value]);
      return true;
    });
    for (auto& [target, gathered] : elements) deliver(invocation_.buffers[target.first], target.second, gathered);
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

  struct Gathered {
    Total total;
    bool into_bins;
  };

  /// What the reductions into fields have gathered, by field and element.
  using Elements = std::map<std::pair<int, Index>, Gathered>;

  void gather(const Evaluator& cell, const Place& place, const Store& store, Elements& elements) const {
    const Scalar share = cell[store.value];
    const Gathered nothing{{*store.combine, share.dtype(), function_.config().flush_denormals}, store.into_bins};
    elements.try_emplace({place.field, cell.element(place)}, nothing).first->second.total.add(share);
  }

  static void deliver(const Buffer& buffer, const Index& element, Gathered& gathered) {
    if (gathered.into_bins) {
      gathered.total.bins()->store(static_cast<std::uint64_t*>(buffer.address(element)),
                                   buffer.strides[buffer.dimensions() - 1]);
      return;
    }
    const std::uint64_t bits = gathered.total.result().cast(buffer.dtype).bits();
    std::memcpy(buffer.address(element), &bits, size_of(buffer.dtype));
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
