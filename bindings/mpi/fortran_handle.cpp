// The part of the C API that lives in libweft-mpi.so.
#include "weft/bindings/c/communicator.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/runtime/mpi/channel.hpp"
#include "weft/runtime/mpi/distribute.hpp"

namespace weft::detail::c_api {

void weft_detail_distribute(Grid& grid, const Distribution& how) {
  // At any other time, converting the handle would abort.
  int started = 0;
  int ended = 0;
  check_mpi(MPI_Initialized(&started));
  check_mpi(MPI_Finalized(&ended));
  if (started == 0 || ended != 0) fail("'distribute' must be called between MPI_Init and MPI_Finalize");
  MPI_Comm communicator = MPI_Comm_f2c(how.communicator);
  if (communicator == MPI_Comm{})
    fail(how.communicator, " is not the handle of a communicator; from C, pass MPI_Comm_c2f(communicator)");
  grid = mpi::distribute(grid, communicator, {.part = how.part, .spread_over_gpus = how.spread_over_gpus});
}

}  // namespace weft::detail::c_api
