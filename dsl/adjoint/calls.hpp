// A `call` in the Programs of a gradient.
#pragma once

#include "weft/dsl/adjoint/adjoints.hpp"
#include "weft/dsl/adjoint/differentiate.hpp"
#include "weft/dsl/adjoint/tape.hpp"

namespace weft::detail::adjoint {

/// The user's function knows only the user's fields. So it runs on that Simulation, with values copied in and out.
Statement repeated_call(const CallTask& task, const ForwardRun& run, Simulation& simulation);

/// `last_step` is the forward step that the reverse Simulation takes back in its step 0.
Statements adjoint_of(const CallTask& task, const std::function<void(AdjointCall&)>& function, const ForwardRun& run,
                      Adjoints& adjoints, Tape& tape, const Symbol& last_step, Statements& recording);

}  // namespace weft::detail::adjoint
