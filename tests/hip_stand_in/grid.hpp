#pragma once

#include "abi.hpp"

namespace stand_in {

/// Runs every thread of a launch. `thread` is the module's own, and has the sizes of the launch in it.
void run_grid(const Entry& entry, Thread& thread, void** arguments);

}  // namespace stand_in
