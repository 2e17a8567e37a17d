// The adjoint of one kernel or scalar statement. It hands the adjoints of what the kernel gives on to what it reads.
#pragma once

#include "weft/dsl/adjoint/adjoints.hpp"
#include "weft/dsl/adjoint/tape.hpp"

namespace weft::detail::adjoint {

/// Without a tape, the statements read the forward fields and symbols themselves.
Statements adjoint_of(const FlatKernel& kernel, const ForwardRun& run, Adjoints& adjoints, Tape* tape,
                      TapeStatements& recording);

}  // namespace weft::detail::adjoint
