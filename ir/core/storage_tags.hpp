// The tags that say how a tensor or a temporary is computed. Like all tags, they never change its value.
#pragma once

#include <string>
#include <utility>

#include "weft/ir/core/tag.hpp"

namespace weft::tags {

/// It gets an array, and is computed once.
inline const Tag stored{"storage", "stored"};

/// It is computed wherever it is read.
inline const Tag inlined{"storage", "inlined"};

/// The tensor is stored, in a field of this name.
inline Tag named(std::string name) { return {"name", std::move(name)}; }

}  // namespace weft::tags
