#include "weft/targets/cpu/teamwork.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Below this, waking other threads costs more than they save.
constexpr double least_threaded_work = 1 << 18;

/// A share this large has left its core's cache, and lasts long enough for another thread to take over part of it.
constexpr double least_helped_work = 1 << 22;
constexpr int tiles_to_help_with = 8;

/// A smaller tile spends much of its time on the call.
constexpr double least_tile_work = 1 << 14;

/// A float product is cut into pieces for any team to share, but into no more than are quickly joined.
constexpr double piece_work = 1 << 17;
constexpr double most_pieces = 512;

/// A kernel that runs alone between threaded ones must fetch its data from the caches of all their cores, and they
/// fetch it back. So a Program's kernels decide alike, unless one has far more to do than the others.
double deciding_work(const TeamTask& task) {
  return task.cells * (task.usual_cell_work > 0 ? std::max(task.usual_cell_work, task.cell_work / 4) : task.cell_work);
}

}  // namespace

Teamwork plan_teamwork(const TeamTask& task, int threads, int cores) {
  const double work = task.cells * task.cell_work;
  const bool is_worth_threads = deciding_work(task) >= least_threaded_work;
  const auto most_tiles = static_cast<int>(std::min(std::max(work, deciding_work(task)) / least_tile_work, 1e9));

  Teamwork team{.threads = task.wished_threads.value_or(is_worth_threads ? threads : 1)};
  team.threads_help = team.threads > 1 && (task.is_uneven || work / team.threads >= least_helped_work);
  team.shares = {.count = team.threads, .least_tiles = team.threads_help ? tiles_to_help_with : 1};
  if (task.keeps_order) {
    // Pieces are joined in a fixed order, so they must not depend on the threads. With a thread on each core, they
    // still lie where other kernels left the data.
    team.shares.count = is_worth_threads ? std::min(cores, most_tiles) : 1;
    team.shares.least_tiles =
        std::max(static_cast<int>(std::min(work / piece_work, most_pieces)) / team.shares.count, 1);
  }
  team.shares.most_tiles = most_tiles / team.shares.count;
  team.shares.from_memory = work / team.shares.count >= least_helped_work;
  return team;
}

}  // namespace weft::detail
