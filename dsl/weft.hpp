// All of Weft's core. Users include it as <weft/weft.hpp>.
#pragma once

#include "weft/dsl/assignments.hpp"
#include "weft/dsl/create_kernel.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/core/error.hpp"
#include "weft/ir/formula/table.hpp"
#include "weft/ir/program/offload.hpp"
#include "weft/jit/kernel.hpp"
#include "weft/jit/simulation.hpp"
#include "weft/runtime/array.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/npy.hpp"
#include "weft/runtime/view.hpp"
