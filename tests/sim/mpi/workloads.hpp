#pragma once

#include "tests/sim/mpi/ranks.hpp"

namespace weft::test {

/// With noise, periodic along axis 0 and between walls along axis 1.
Trial heat_trial();
Trial wave_trial();
Trial lbm_trial();
Trial lbm_in_place_trial();

}  // namespace weft::test
