// Arrays to and from other tensor libraries. Users include it as <weft/dlpack.hpp>, and need DLPack's own header.
#pragma once

#include "weft/runtime/dlpack.hpp"
