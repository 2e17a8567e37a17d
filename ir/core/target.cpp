#include "weft/ir/core/target.hpp"

#include <ostream>

namespace weft {

std::ostream& operator<<(std::ostream& out, Target target) {
  if (target == Target::Cpu) return out << "cpu";
  return out << (target == Target::Hip ? "hip" : "cuda");
}

}  // namespace weft
