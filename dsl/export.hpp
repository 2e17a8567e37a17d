// Kernels as source or object files that need no Weft. Users include it as <weft/export.hpp>.
#pragma once

#include "weft/jit/export_object.hpp"
#include "weft/targets/c/export/export.hpp"
