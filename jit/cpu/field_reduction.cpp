#include "weft/jit/cpu/field_reduction.hpp"

#include <omp.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "weft/ir/kernel/arithmetic.hpp"
#include "weft/ir/passes/field_reductions.hpp"
#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/jit/cpu/cpu_launch.hpp"
#include "weft/targets/cpu/pieces.hpp"

namespace weft::detail {
namespace {

/// The kernels that one pass may need. Each is compiled on first use.
struct PassKernels {
  PassKernels(Body own, const CreateKernelConfig& config)
      : body(std::move(own)),
        as_symbols(function_of(joined_as_symbols(into_partials(body)), config)),
        profile(profile_of(as_symbols.body())),
        by_element(cpu_executable(as_symbols)),
        in_order(cpu_executable(function_of(joined_in_order(into_partials(body)), config))),
        finish(cpu_executable(function_of(from_partials(body), config))) {}

  Body body;
  KernelFunction as_symbols;
  Profile profile;
  std::shared_ptr<const Executable> by_element;
  std::shared_ptr<const Executable> in_order;
  std::shared_ptr<const Executable> finish;
};

/// With a buffer for each reducing store's partial results. They point to no memory.
Invocation with_partials(const Body& pass, Invocation invocation, const Index& strides) {
  const Index zeros = Index::filled(strides.size(), 0);
  for (const Store& store : reducing_stores(pass)) {
    invocation.buffers.push_back(
        {.dtype = pass[store.value].type, .box = {zeros, zeros}, .strides = strides, .ghost = zeros});
  }
  return invocation;
}

CpuSchedule plain_schedule(const PassKernels& kernels, const Invocation& invocation) {
  const Index strides = Index::filled(kernels.as_symbols.body().fields.back().field.rank(), 0);
  return schedule_on_cpu(kernels.as_symbols, kernels.profile, with_partials(kernels.body, invocation, strides),
                         host_cpu_at(chosen_instruction_set(kernels.as_symbols)), CpuUse::whole_calls);
}

/// Each tile gathers into a slot of partial results. A group with one piece is finished while they are in the cache.
class PassLaunch {
 public:
  PassLaunch(const PassKernels& kernels, const Invocation& invocation, const CpuSchedule& plain)
      : body_(kernels.body),
        stores_(reducing_stores(body_)),
        flush_denormals_(kernels.as_symbols.config().flush_denormals),
        pieces_(body_, invocation.cells, plain, kernels.as_symbols.config().cpu_optim.value_or(CpuOptimConfig{}).block),
        threads_(plain.threads),
        strides_(pieces_.partial_strides()),
        slot_size_(strides_[strides_.size() - 1]) {
    for (int axis = 0; axis < body_.rank; ++axis) {
      if ((reduced_axes(body_) & with_axis(axis)) == 0) kept_.push_back(axis);
    }
    const Invocation gathering = with_partials(body_, invocation, strides_);
    gather_ = prepare_for_parts(pieces_.by_element() ? *kernels.by_element : *kernels.in_order, gathering);
    finish_ = prepare_for_parts(*kernels.finish, finishing_invocation(body_, gathering, pieces_.pieces()));
  }

  void set_scalar(int index, Scalar value) {
    gather_->set_scalar(index, value);
    finish_->set_scalar(index, value);
  }

  /// Fills as many results as the pass has reductions.
  void run(std::span<Scalar> results) const {
    const std::int64_t pieces = pieces_.pieces();
    const std::int64_t tiles = pieces_.groups() * pieces;
    const int threads = omp_in_parallel() != 0 ? 1 : static_cast<int>(std::min<std::int64_t>(threads_, tiles));
    const std::int64_t words = (pieces > 1 ? tiles : threads) * slot_size_;
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would clear it, on one thread
    const auto memory = std::make_unique_for_overwrite<std::uint64_t[]>(words * stores_.size());
    const std::size_t reductions = body_.reductions.size();
    std::vector<Scalar> shares(tiles * reductions);
    const auto work = [&](int thread, int team) {
      const FloatModeScope mode(flush_denormals_);
      Worker worker{*this, memory.get(), words};
      for (std::int64_t tile = tiles * thread / team; tile < tiles * (thread + 1) / team; ++tile) {
        const Box cells = pieces_.tile(tile / pieces, tile % pieces);
        worker.gather(cells, pieces > 1 ? tile : thread, std::span(shares).subspan(tile * reductions, reductions));
        if (pieces == 1) worker.finish(cells, thread);
      }
      if (pieces == 1) return;
      if (team > 1) {
#pragma omp barrier
      }
      for (std::int64_t group = thread; group < pieces_.groups(); group += team)
        worker.finish(pieces_.tile(group, 0), group * pieces);
    };
    if (threads == 1) {
      work(0, 1);
    } else {
#pragma omp parallel num_threads(threads)
      work(omp_get_thread_num(), omp_get_num_threads());
    }
    const FloatModeScope mode(flush_denormals_);
    set_identities(body_, results.first(reductions));
    for (std::size_t i = 0; i < shares.size(); ++i) {
      Scalar& total = results[i % reductions];
      total = evaluate(op_of(body_.reductions[i % reductions].combine), total, shares[i]);
    }
  }

 private:
  struct Worker {
    const PassLaunch& launch;
    std::uint64_t* memory;
    std::int64_t words;  ///< for each store
    std::vector<FieldWords> gathering = launch.gather_->fields();
    std::vector<FieldWords> finishing = launch.finish_->fields();
    std::vector<Scalar> totals{};

    [[nodiscard]] Scalar identity(std::size_t store) const {
      return identity_of(*launch.stores_[store].combine, launch.body_[launch.stores_[store].value].type);
    }

    [[nodiscard]] std::size_t element_size(std::size_t store) const {
      return size_of(launch.body_[launch.stores_[store].value].type);
    }

    [[nodiscard]] char* start(std::size_t store, std::int64_t slot) const {
      return reinterpret_cast<char*>(memory + store * words) + slot * launch.slot_size_ * element_size(store);
    }

    [[nodiscard]] std::uint64_t offset_of(const Index& cell) const {
      std::uint64_t offset = 0;
      for (int dimension = 0; dimension < launch.kept_.size(); ++dimension)
        offset +=
            static_cast<std::uint64_t>(cell[static_cast<int>(launch.kept_[dimension])]) * launch.strides_[dimension];
      return offset;
    }

    /// Lays the slot under the cells.
    void point(std::vector<FieldWords>& fields, const Box& cells, std::int64_t slot) const {
      for (std::size_t store = 0; store < launch.stores_.size(); ++store) {
        const auto first = std::bit_cast<std::uintptr_t>(start(store, slot));
        fields[launch.body_.fields.size() + store].origin =
            std::bit_cast<void*>(first - offset_of(cells.lower) * element_size(store));
      }
    }

    void gather(const Box& cells, std::int64_t slot, std::span<Scalar> shares) {
      set_identities(launch.body_, shares);
      if (launch.pieces_.by_element()) {
        gather_by_element(cells, slot, shares);
        return;
      }
      for (std::size_t store = 0; store < launch.stores_.size(); ++store) {
        char* const first = start(store, slot);
        const std::size_t bytes = launch.slot_size_ * element_size(store);
        const std::uint64_t bits = identity(store).bits();
        std::memcpy(first, &bits, element_size(store));
        for (std::size_t done = element_size(store); done < bytes; done *= 2)
          std::memcpy(first + done, first, std::min(done, bytes - done));
      }
      point(gathering, cells, slot);
      launch.gather_->run_part(cells, {}, shares, gathering);
    }

    void gather_by_element(const Box& cells, std::int64_t slot, std::span<Scalar> shares) {
      totals.assign(shares.begin(), shares.end());
      totals.resize(shares.size() + launch.stores_.size());
      Box part = cells;
      do {
        for (const std::int64_t axis : launch.kept_)
          part.upper[static_cast<int>(axis)] = part.lower[static_cast<int>(axis)] + 1;
        for (std::size_t store = 0; store < launch.stores_.size(); ++store)
          totals[shares.size() + store] = identity(store);
        launch.gather_->run_part(part, {}, totals);
        const std::uint64_t element = offset_of(part.lower) - offset_of(cells.lower);
        for (std::size_t store = 0; store < launch.stores_.size(); ++store) {
          const std::uint64_t bits = totals[shares.size() + store].bits();
          std::memcpy(start(store, slot) + element * element_size(store), &bits, element_size(store));
        }
      } while (advance(part.lower, cells));
      std::copy_n(totals.begin(), shares.size(), shares.begin());
    }

    /// Moves to the next element, if there is one.
    bool advance(Index& cell, const Box& cells) const {
      for (const std::int64_t kept : launch.kept_) {
        const auto axis = static_cast<int>(kept);
        cell[axis] += launch.body_.ranges[axis].step;
        if (cell[axis] < cells.upper[axis]) return true;
        cell[axis] = cells.lower[axis];
      }
      return false;
    }

    void finish(const Box& cells, std::int64_t first_slot) {
      point(finishing, cells, first_slot);
      launch.finish_->run_part(first_layer(launch.body_, cells), {}, {}, finishing);
    }
  };

  const Body& body_;
  std::vector<Store> stores_;
  bool flush_denormals_;
  Pieces pieces_;
  int threads_;
  Index strides_;
  std::int64_t slot_size_;  ///< in elements
  Index kept_;              ///< the axes that are not reduced
  std::unique_ptr<CpuLaunch> gather_;
  std::unique_ptr<CpuLaunch> finish_;
};

class CpuReductionLaunch final : public Launch {
 public:
  CpuReductionLaunch(std::span<const PassKernels> passes, const Invocation& invocation) {
    passes_.reserve(passes.size());
    for (const PassKernels& pass : passes) passes_.emplace_back(pass, invocation, plain_schedule(pass, invocation));
  }

  void set_scalar(int index, Scalar value) override {
    for (PassLaunch& pass : passes_) pass.set_scalar(index, value);
  }

  void run(std::span<Scalar> results, void* /*stream*/) const override {
    for (const PassLaunch& pass : passes_) pass.run(results);
  }

 private:
  std::vector<PassLaunch> passes_;
};

class CpuReduction final : public Executable {
 public:
  explicit CpuReduction(const KernelFunction& function) : function_(function) {
    for (Body& pass : reduction_passes(function.body())) passes_.emplace_back(std::move(pass), function.config());
  }

  [[nodiscard]] std::unique_ptr<Launch> prepare(const Invocation& invocation) const override {
    return std::make_unique<CpuReductionLaunch>(passes_, invocation);
  }

  [[nodiscard]] std::string code(Code form) const override {
    return cpu_executable(usual_cpu_function(function_))->code(form);
  }

 private:
  KernelFunction function_;
  std::vector<PassKernels> passes_;
};

}  // namespace

std::shared_ptr<const Executable> cpu_field_reduction(const KernelFunction& function) {
  return std::make_shared<CpuReduction>(function);
}

KernelFunction usual_cpu_function(const KernelFunction& function) {
  if (reduced_axes(function.body()) == 0) return function;
  const Body pass = reduction_passes(function.body()).back();
  const bool reduces_rows = (reduced_axes(pass) & with_axis(0)) != 0;
  return function_of(reduces_rows ? joined_as_symbols(pass) : joined_in_order(into_partials(pass)), function.config());
}

}  // namespace weft::detail
