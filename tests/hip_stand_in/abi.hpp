// What the stand-in and the kernels that it compiles share. Like the prelude, it includes nothing.
#pragma once

namespace stand_in {

struct Triple {
  unsigned x, y, z;
};

/// The running thread's view of the GPU. Each module has one, named `stand_in_thread`.
struct Thread {
  Triple index, block, block_size, grid_size;
  int wavefront;
  void (*barrier)();
  /// Waits for the wavefront, and gives the value that `lane` brought.
  unsigned long long (*exchange)(unsigned long long value, int lane);
  /// Waits for the wavefront, and gives a bit for each lane that brought true.
  unsigned long long (*ballot)(bool value);
};

/// One kernel of a module, named `stand_in_entry_<kernel>`.
struct Entry {
  void (*run)(void** arguments);
  const unsigned long* parameter_bytes;  ///< ends with 0
  int launch_bound;
  bool cooperative;  ///< its threads wait for each other
};

}  // namespace stand_in
