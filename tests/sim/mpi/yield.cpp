// MPICH never gives up its core while it waits, and the tests start more ranks than there may be cores.
#include <mpi.h>

#include <algorithm>
#include <span>
#include <thread>

#ifdef MPICH
namespace {

void yield_until_one_is_done(std::span<const MPI_Request> requests) {
  const auto is_active = [](MPI_Request request) { return request != MPI_REQUEST_NULL; };
  const auto is_done = [&](MPI_Request request) {
    int done = 0;
    return is_active(request) &&
           (PMPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0);
  };
  while (std::ranges::any_of(requests, is_active) && std::ranges::none_of(requests, is_done)) std::this_thread::yield();
}

}  // namespace

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  yield_until_one_is_done({request, 1});
  return PMPI_Wait(request, status);
}

int MPI_Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  yield_until_one_is_done({requests, requests + count});
  return PMPI_Waitany(count, requests, index, status);
}
#endif
