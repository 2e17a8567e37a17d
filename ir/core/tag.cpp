#include "weft/ir/core/tag.hpp"

#include <ostream>

namespace weft {

std::ostream& operator<<(std::ostream& out, const Tag& tag) { return out << tag.kind << '=' << tag.value; }

}  // namespace weft
