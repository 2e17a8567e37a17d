#pragma once

#include <span>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// Defines every operation outside OpKind::special. The operands have one type; unused ones are ignored.
Scalar evaluate(Op op, Scalar a, Scalar b = {}, Scalar c = {});

/// Gives each of the body's reductions its result over no cells.
inline void set_identities(const Body& body, std::span<Scalar> results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = identity_of(body.reductions[i].combine, body[body.reductions[i].value].type);
  }
}

}  // namespace weft::detail
