// Kernels and Programs as text. Users include it as <weft/text.hpp>.
#pragma once

#include "weft/dsl/text/script.hpp"
