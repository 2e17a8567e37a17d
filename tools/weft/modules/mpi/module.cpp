#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "tools/weft/modules/modules.hpp"
#include "weft/runtime/mpi/distribute.hpp"

namespace weft::tool {
namespace {

class World final : public Ranks {
 public:
  World() {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &number_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    MPI_Comm_dup(MPI_COMM_WORLD, &farewells_);
  }

  [[nodiscard]] int number() const override { return number_; }
  [[nodiscard]] int count() const override { return count_; }
  [[nodiscard]] Grid distribute(const Grid& grid) const override { return mpi::distribute(grid, MPI_COMM_WORLD); }

  void leave(int status, const std::string& message) override {
    using namespace std::chrono_literals;
    int first_has_failed = number_ == 0 ? status : 0;
    MPI_Request all_here = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &first_has_failed, 1, MPI_INT, MPI_MAX, farewells_, &all_here);
    // A failure outside Weft's calls, as of a file that one machine lacks, leaves the others waiting in their next.
    const auto deadline = std::chrono::steady_clock::now() + 5s;
    int have_met = 0;
    while (MPI_Test(&all_here, &have_met, MPI_STATUS_IGNORE) == MPI_SUCCESS && have_met == 0) {
      if (status != 0 && std::chrono::steady_clock::now() > deadline) break;
      std::this_thread::sleep_for(1ms);
    }
    if (!message.empty() && (have_met == 0 || first_has_failed == 0))
      static_cast<void>(std::fprintf(stderr, "rank %d: %s", number_, message.c_str()));
    if (have_met == 0) MPI_Abort(MPI_COMM_WORLD, status);
    MPI_Comm_free(&farewells_);
    MPI_Finalize();
  }

 private:
  int number_ = 0;
  int count_ = 1;
  MPI_Comm farewells_ = MPI_COMM_NULL;
};

}  // namespace
}  // namespace weft::tool

weft::tool::Ranks* weft_tool_mpi() {
  static weft::tool::World world;
  return &world;
}
