#include "weft/runtime/unset_elements.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "weft/runtime/memory/copy.hpp"

namespace weft::detail {
namespace {

/// Its low bytes are a NaN, or no usual value of the type. Narrow integers have none to spare.
std::optional<std::uint64_t> mark_of(DType type) {
  if (is_integer(type) && size_of(type) < 4) return std::nullopt;
  return size_of(type) == 8 ? 0x7ff8'a5a5'a5a5'a5a5 : size_of(type) == 4 ? 0x7fe5'a5a5 : 0x7fe5;
}

std::int64_t position_in(const Box& box, const Index& element) {
  std::int64_t position = 0;
  for (int dimension = box.rank(); dimension-- > 0;)
    position = position * box.extent(dimension) + element[dimension] - box.lower[dimension];
  return position;
}

/// Calls `visit` with the position in `box` of each element of `within`.
template <class Visit>
void for_each_position(const Box& box, const Box& within, const Visit& visit) {
  for (Index element = within.lower; !within.empty();) {
    visit(position_in(box, element));
    int dimension = 0;
    for (; dimension < box.rank() && ++element[dimension] == within.upper[dimension]; ++dimension)
      element[dimension] = within.lower[dimension];
    if (dimension == box.rank()) return;
  }
}

/// Covers the chosen elements of `all` with boxes, each grown from a corner as far as it goes. What is left of a
/// pattern that takes more boxes than real walls do counts as not chosen.
void add_boxes_of(const Box& all, std::vector<bool> chosen, std::vector<Box>& boxes) {
  constexpr int most_boxes = 64;
  for (int count = 0; count < most_boxes; ++count) {
    std::int64_t rest = std::find(chosen.begin(), chosen.end(), true) - chosen.begin();
    if (rest == std::ssize(chosen)) return;
    Box box = all;
    for (int dimension = 0; dimension < all.rank(); rest /= all.extent(dimension++)) {
      box.lower[dimension] += rest % all.extent(dimension);
      box.upper[dimension] = box.lower[dimension] + 1;
    }
    for (int dimension = 0; dimension < all.rank(); ++dimension) {
      for (bool grows = true; grows && box.upper[dimension] < all.upper[dimension];) {
        Box layer = box;
        layer.lower[dimension] = layer.upper[dimension]++;
        for_each_position(all, layer, [&](std::int64_t k) { grows = grows && chosen[k]; });
        if (grows) ++box.upper[dimension];
      }
    }
    for_each_position(all, box, [&](std::int64_t k) { chosen[k] = false; });
    boxes.push_back(box);
  }
}

}  // namespace

UnsetElements::UnsetElements(const std::vector<Box>& boxes) {
  for (const Box& box : boxes) {
    if (!box.empty()) parts_.push_back({box});
  }
}

void UnsetElements::expect_write(const View& memory) {
  for (Part& part : parts_) {
    if (!part.is_set.empty()) continue;
    part.values = packed_elements(memory, part.box);
    part.is_set.resize(part.box.cells());
  }
}

void UnsetElements::note_written(const Box& elements) {
  for (Part& part : parts_) {
    for_each_position(part.box, intersection(part.box, elements), [&](std::int64_t k) { part.is_set[k] = true; });
  }
}

void UnsetElements::mark(const View& memory) {
  const std::optional<std::uint64_t> mark = mark_of(memory.dtype());
  if (!mark) note_written(memory.buffer().box);
  if (!mark || std::exchange(marked_, true)) return;
  const int size = size_of(memory.dtype());
  for (Part& part : parts_) {
    std::vector<std::byte> now = packed_elements(memory, part.box);
    for (std::size_t k = 0; k < part.is_set.size(); ++k) {
      if (std::memcmp(&now[k * size], &part.values[k * size], size) != 0) part.is_set[k] = true;
      if (!part.is_set[k]) std::memcpy(&now[k * size], &*mark, size);
    }
    unpack_elements(memory, part.box, now);
  }
}

void UnsetElements::unmark(const View& memory) {
  marked_ = false;
  const std::uint64_t mark = *mark_of(memory.dtype());
  const int size = size_of(memory.dtype());
  for (Part& part : parts_) {
    std::vector<std::byte> now = packed_elements(memory, part.box);
    for (std::size_t k = 0; k < part.is_set.size(); ++k) {
      if (std::memcmp(&now[k * size], &mark, size) != 0) part.is_set[k] = true;
      if (!part.is_set[k]) std::memcpy(&now[k * size], &part.values[k * size], size);
    }
    unpack_elements(memory, part.box, now);
  }
}

void UnsetElements::note_touched(const View& memory, const Index& element) {
  Box one{element, element};
  for (std::int64_t& bound : one.upper) ++bound;
  const auto part = std::ranges::find_if(parts_, [&](const Part& other) { return other.box.contains(one); });
  if (part == parts_.end()) return;
  const std::int64_t k = position_in(part->box, element);
  const int size = size_of(memory.dtype());
  void* address = memory.buffer().address(element);
  const std::uint64_t mark = mark_of(memory.dtype()).value_or(0);
  if (marked_ && !part->is_set[k] && std::memcmp(address, &mark, size) == 0)
    std::memcpy(address, &part->values[k * size], size);
  part->is_set[k] = true;
}

std::vector<Box> UnsetElements::written(const View& memory) {
  const int size = size_of(memory.dtype());
  std::vector<Box> boxes;
  for (Part& part : parts_) {
    const std::vector<std::byte> now = packed_elements(memory, part.box);
    for (std::size_t k = 0; k < part.is_set.size(); ++k) {
      if (std::memcmp(&now[k * size], &part.values[k * size], size) != 0) part.is_set[k] = true;
    }
    add_boxes_of(part.box, part.is_set, boxes);
  }
  return boxes;
}

}  // namespace weft::detail
