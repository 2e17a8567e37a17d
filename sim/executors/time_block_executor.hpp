#pragma once

#include <span>

#include "weft/sim/executors/scalar_executor.hpp"

namespace weft::detail {

/// Runs a TiledTask one time block after another. A time block is first rehearsed on the calling thread: its scalars
/// are computed and its arrays rotated, step by step, and each kernel notes the arguments that it finds. Only then do
/// the tiles run.
class TimeBlockExecutor : public Executor {
 public:
  TimeBlockExecutor(const TiledTask& task, Workspace& workspace);

  void run() final { repeat(1, Clock::stands); }
  void repeat(std::int64_t count, Clock clock) final;

 protected:
  [[nodiscard]] const TiledTask& task() const { return task_; }

  virtual void start_time_block(int steps) = 0;

  /// Notes the parts of the kernel at this position of the body. Only the last step's reductions are read.
  virtual void add_kernel(std::size_t position, std::span<const TilePart> parts, bool is_last) = 0;

  /// Runs the tiles, and stores the reductions.
  virtual void finish_time_block() = 0;

 private:
  void run_time_block(int steps, Clock clock);
  void rehearse(int steps, Clock clock);
  void rehearse_step(int step, std::vector<const RotateTask*>& rotations);

  const TiledTask& task_;
  std::unique_ptr<Executor> opening_;
  std::unique_ptr<Executor> alone_;                       // compiled on first use
  std::vector<std::unique_ptr<ScalarExecutor>> scalars_;  // by position in the body
  std::vector<SymbolSlot*> written_;
};

}  // namespace weft::detail
