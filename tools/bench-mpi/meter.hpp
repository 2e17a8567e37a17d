// What Weft asks of MPI, as seen through MPI's profiling interface.
#pragma once

namespace weft::bench {

struct Sent {
  double messages = 0;
  double bytes = 0;
};

struct Meter {
  Sent sent;
  double waiting = 0;  ///< seconds
};

/// This process's.
Meter& meter();

}  // namespace weft::bench
