#pragma once

#include <memory>
#include <span>
#include <vector>

#include "weft/ir/core/float_mode.hpp"
#include "weft/ir/kernel/totalling_launch.hpp"
#include "weft/targets/cpu/schedule.hpp"

namespace weft::detail {

/// Runs one invocation on the CPU, tile by tile. It must not outlive its Executable.
class CpuLaunch final : public TotallingLaunch {
 public:
  /// `entry` is the schedule's variant, and `row_entry` the same for one row or segment, which finishes the rest.
  CpuLaunch(const KernelFunction& function, const Invocation& invocation, CpuSchedule schedule, CpuEntry entry,
            CpuEntry row_entry);

  /// The model's code for one part, which `run_into` computes on the calling thread. The model must `fit` the
  /// invocation.
  CpuLaunch(CpuLaunch model, const Invocation& part);
  [[nodiscard]] bool fits(const Invocation& invocation) const;
  [[nodiscard]] bool is_part() const { return is_part_; }

  void set_scalar(int index, Scalar value) override { scalars_[index] = value.bits(); }
  void run_into(std::span<Total> totals, void* stream) const override;

  /// Scalar::bits for each of the body's inputs. Callers of `run_part` may pass a changed copy.
  [[nodiscard]] const std::vector<std::uint64_t>& scalars() const { return scalars_; }

  [[nodiscard]] const Variant& variant() const { return schedule_->variant; }

  /// Likewise for each of the body's fields. A copy may have other origins.
  [[nodiscard]] const std::vector<FieldWords>& fields() const { return fields_; }

  /// Computes a part on the calling thread, which holds a FloatModeScope. The part comes from `part_within`, which any
  /// box within the cells does if all steps are 1. Its cells are joined to `totals`, one for each reduction.
  void run_part(const Box& part, std::span<const std::uint64_t> scalars = {}, std::span<Total> totals = {},
                std::span<const FieldWords> fields = {}) const;

 private:
  void call(CpuEntry entry, const Box& part, const FieldWords* fields, const std::uint64_t* scalars,
            std::span<Total> totals) const;
  void run_segments(Box part, const std::uint64_t* scalars, std::span<Total> totals) const;
  void run_tiles(std::span<Total> totals) const;

  const Body& body_;
  bool flush_denormals_;
  Box cells_;
  std::shared_ptr<const CpuSchedule> schedule_;
  bool is_part_ = false;
  CpuEntry entry_;
  CpuEntry row_entry_;
  std::vector<FieldWords> fields_;
  std::vector<std::uint64_t> scalars_;
};

/// A launch whose parts the caller runs. `cpu_executable` must have made the executable.
std::unique_ptr<CpuLaunch> prepare_for_parts(const Executable& executable, const Invocation& invocation);

}  // namespace weft::detail
