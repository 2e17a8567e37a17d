// Simulations across MPI ranks. Users include it as <weft/mpi.hpp>, and link weft::mpi.
#pragma once

#include "weft/dsl/weft.hpp"
#include "weft/runtime/mpi/distribute.hpp"
