#pragma once

#include <cstdint>
#include <iosfwd>

namespace weft {

enum class Target : std::uint8_t { Cpu, Hip, Cuda };

/// Prints `cpu`, `hip` or `cuda`.
std::ostream& operator<<(std::ostream& out, Target target);

}  // namespace weft
