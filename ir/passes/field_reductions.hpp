// A reduction into a field is a store with `combine` set. Back ends cut its cells into pieces, gather a partial result
// for each element and piece, and join those in a fixed order. For `mean() = sum over cells of t()` with `mean` on
// axis 2, the bodies here are:
//
//   into_partials     partials(z, 0) = sum over cells of f64(t())
//   joined_in_order   partials(z, 0) = partials(z, 0) + f64(t()), with x and y in order
//   joined_as_symbols result = sum over cells of f64(t())
//   from_partials     mean() = f32(sum_over(piece, 0, pieces, partials(z, piece)))
//
// A binned sum takes as many places along the last axis of `partials` as it has words. The host joins its pieces, with
// `round_binned_pieces`, and `from_partials` only stores the result.
#pragma once

#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

/// The stores that have a `combine`.
std::vector<Store> reducing_stores(const Body& body);

Varies reduced_axes(const Body& body, const Store& reducing);

/// Those of the first reducing store, or none.
Varies reduced_axes(const Body& body);

/// Bodies that do the same when they run in turn, on the same arguments. The reducing stores of each have the same
/// reduced axes, and no axis is ordered. The last has all other stores, reductions and checks, so that all read the old
/// values. A body without reducing stores is returned as it is.
std::vector<Body> reduction_passes(const Body& body);

/// Gives each reducing store of a pass a new field as its target, after the body's own. It has the type that the store
/// accumulates in. Its axes are those that are not reduced, and then the pieces.
Body into_partials(Body pass);

/// Joins the pieces of those fields into the pass's own targets. Its last input is the number of pieces. A target that
/// takes bins is left to the caller.
Body from_partials(const Body& pass);

/// One of the cells for each element.
Box first_layer(const Body& pass, Box cells);

/// What `from_partials` runs on, given the invocation of `into_partials`.
Invocation finishing_invocation(const Body& pass, Invocation gathering, std::int64_t pieces);

/// Plain stores in place of the reducing ones: each cell joins its value to what the target holds.
Body joined_in_order(Body pass);

/// Reductions in place of the reducing stores, after the body's own. It is right for the cells of one element.
Body joined_as_symbols(Body pass);

}  // namespace weft::detail
