#include "weft/runtime/peers/shared_array.hpp"

#include <set>

#include "weft/runtime/array_storage.hpp"
#include "weft/runtime/memory/copy.hpp"

namespace weft::detail {
namespace {

StreamLayout stream_of(const Array& array, StreamOrder order) {
  return {array.dtype(), array.rank(), array.components().size(), order};
}

void copy_box(const View& to, const View& from, const Box& elements) {
  if (!to.read_only()) copy_elements(part_of(to, elements), part_of(from, elements));
}

/// The elements of a block that one of the other processes holds.
struct Piece {
  Box elements;
  Message message;
};

std::vector<Piece> pieces_of_others(const SharedArray& shared, const StreamLayout& stream, const Box& block,
                                    const std::vector<bool>& takes_part) {
  std::vector<Piece> pieces;
  for (int process = 1; process < std::ssize(shared.shares); ++process) {
    const Box elements = intersection(block, shared.elements(shared.shares[process]));
    if (takes_part[process] && !elements.empty())
      pieces.push_back({elements, host_parcel(process, stream.bytes(elements))});
  }
  return pieces;
}

/// For each process, whether none before it holds the same cells.
std::vector<bool> first_holders(const SharedArray& shared) {
  std::set<std::pair<Index, Index>> seen;
  std::vector<bool> is_first;
  is_first.reserve(shared.shares.size());
  for (const Box& share : shared.shares) is_first.push_back(seen.emplace(share.lower, share.upper).second);
  return is_first;
}

}  // namespace

SharedArray unshared(std::string name, const Array& array) {
  Box interior{array.origin(), array.origin()};
  for (int axis = 0; axis < array.rank(); ++axis) interior.upper[axis] += array.shape()[axis];
  return {std::move(name), array, interior, {array.box()}};
}

void stream_out(Peers& peers, const SharedArray& from, const Box& elements, StreamOrder order,
                const BlockVisitor& take) {
  const StreamLayout stream = stream_of(from.array, order);
  const std::vector<bool> sends = first_holders(from);
  const Hold hold = hold_of(from.array, Intent::read);
  const Box held = from.elements(from.shares[peers.number()]);
  if (!peers.is_first()) {
    stream.for_each_block(elements, [&](const Box& block) {
      const Box own = intersection(block, held);
      if (own.empty() || !sends[peers.number()]) return;
      const Message message = host_parcel(0, stream.bytes(own));
      copy_box(stream.packed(message.memory.get(), own), hold.view(), own);
      peers.start_send(message);
      peers.finish();
    });
    return;
  }
  stream.for_each_block_with_scratch(elements, [&](const Box& block, std::span<char> bytes) {
    const std::vector<Piece> pieces = pieces_of_others(from, stream, block, sends);
    for (const Piece& piece : pieces) peers.start_receive(piece.message);
    const View all = stream.packed(bytes.data(), block);
    copy_box(all, hold.view(), intersection(block, held));
    peers.finish();
    for (const auto& [box, message] : pieces) copy_box(all, stream.packed(message.memory.get(), box), box);
    take(block, bytes);
  });
}

void stream_in(Peers& peers, const SharedArray& to, const Box& elements, StreamOrder order, const BlockVisitor& fill) {
  const StreamLayout stream = stream_of(to.array, order);
  const Hold hold = hold_of(to.array, to.array.read_only() ? Intent::read : Intent::read_write);
  const Box held = to.elements(to.shares[peers.number()]);
  if (!peers.is_first()) {
    stream.for_each_block(elements, [&](const Box& block) {
      const Box own = intersection(block, held);
      if (own.empty()) return;
      const Message message = host_parcel(0, stream.bytes(own));
      peers.start_receive(message);
      peers.finish();
      copy_box(hold.view(), stream.packed(message.memory.get(), own), own);
    });
    return;
  }
  stream.for_each_block_with_scratch(elements, [&](const Box& block, std::span<char> bytes) {
    fill(block, bytes);
    const View all = stream.packed(bytes.data(), block);
    for (const auto& [box, message] : pieces_of_others(to, stream, block, std::vector(peers.count(), true))) {
      copy_box(stream.packed(message.memory.get(), box), all, box);
      peers.start_send(message);
    }
    copy_box(hold.view(), all, intersection(block, held));
    peers.finish();
  });
}

}  // namespace weft::detail
