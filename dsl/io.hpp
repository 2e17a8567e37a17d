// Checkpoints, ParaView series and pictures. Users include it as <weft/io.hpp>, and link weft::io.
#pragma once

#include "weft/dsl/weft.hpp"
#include "weft/sim/io/files.hpp"
