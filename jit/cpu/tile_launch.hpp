#pragma once

#include <atomic>
#include <exception>

#include "weft/jit/cpu/cpu_launch.hpp"

namespace weft::detail {

/// Runs a kernel of any jit part by part, on many threads at once. Weft's own launch is called directly. For any other,
/// each part is an Invocation of its own, which is prepared and run.
class TileLaunch {
 public:
  /// The invocation's cells are those of a usual part. The executable and the body must outlive this.
  TileLaunch(const Executable& executable, const Body& body, Invocation invocation, CpuUse use,
             std::vector<FieldHint> hints);

  /// Scalar::bits for each input, the symbols first. Callers of `run_part` pass a copy, with the symbols' values.
  [[nodiscard]] const std::vector<std::uint64_t>& scalars() const { return scalars_; }

  /// That of a usual part, with its hints.
  [[nodiscard]] const Invocation& invocation() const { return usual_; }

  /// From now on, all threads add the nanoseconds that they spend in its parts.
  void time_into(std::atomic<std::int64_t>& nanoseconds) { busy_ = &nanoseconds; }

  /// A thread's own copy of the arguments' fields, in the form that the launch takes. Empty stands for the usual ones.
  struct Fields {
    std::vector<FieldWords> words{};
    std::vector<Buffer> buffers{};
  };

  /// Lets a buffer with the same strides stand in for the field at that position.
  void replace(Fields& fields, int position, const Buffer& buffer) const;

  /// Computes the part on the calling thread, which holds a FloatModeScope, and joins its share of each reduction to
  /// `totals`, if there are any. No exception may leave a team of threads, so the first is kept for later.
  void run_part(const Box& part, std::span<const std::uint64_t> scalars, std::span<Total> totals,
                const Fields& fields) const;

  /// Null if no part has thrown since this was last asked.
  std::exception_ptr take_failure() const;

 private:
  void compute(const Box& part, std::span<const std::uint64_t> scalars, std::span<Total> totals,
               const Fields& fields) const;
  void run_through_interface(const Box& part, std::span<const std::uint64_t> scalars, std::span<Total> totals,
                             const Fields& fields) const;

  const Executable& executable_;
  const Body& body_;
  Invocation usual_;
  std::unique_ptr<Launch> launch_;
  const CpuLaunch* own_ = nullptr;
  std::vector<std::uint64_t> scalars_;
  std::atomic<std::int64_t>* busy_ = nullptr;
  mutable std::atomic<bool> has_failed_ = false;
  mutable std::exception_ptr failure_;
};

}  // namespace weft::detail
