#include "tools/bench-mpi/meter.hpp"

#include <mpi.h>

weft::bench::Meter& weft::bench::meter() {
  static Meter own;
  return own;
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  weft::bench::Sent& sent = weft::bench::meter().sent;
  int size = 0;
  MPI_Type_size(datatype, &size);
  sent = {sent.messages + 1, sent.bytes + static_cast<double>(count) * size};
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has names of its own
int MPI_Waitany(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  const double start = MPI_Wtime();
  const int result = PMPI_Waitany(count, requests, index, status);
  weft::bench::meter().waiting += MPI_Wtime() - start;
  return result;
}
