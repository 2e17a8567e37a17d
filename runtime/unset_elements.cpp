#include "weft/runtime/unset_elements.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "weft/runtime/memory/copy.hpp"

namespace weft::detail {
namespace {

/// Minus zero stands in for zero, so it does no harm to whoever reads it. Only floats have it.
std::uint64_t mark_of(DType type) { return std::uint64_t{1} << (8 * size_of(type) - 1); }

bool holds(const std::byte* element, std::uint64_t bits, int size) { return std::memcmp(element, &bits, size) == 0; }

}  // namespace

UnsetElements::UnsetElements(const std::vector<Box>& boxes) {
  for (const Box& box : boxes) {
    if (!box.empty()) parts_.push_back({box});
  }
}

void UnsetElements::expect_write(const View& memory) {
  for (Part& part : parts_) {
    if (part.set) continue;
    part.values = packed_elements(memory, part.box);
    part.set.emplace(part.box);
  }
}

void UnsetElements::note_written(const Box& elements) {
  for (Part& part : parts_) part.set->add(elements);
}

std::vector<std::byte> UnsetElements::Part::note_changes(const View& memory, bool is_marked) {
  std::vector<std::byte> now = packed_elements(memory, box);
  const int size = size_of(memory.dtype());
  for (std::int64_t k = 0; k * size < std::ssize(now); ++k) {
    const bool is_same = is_marked && holds(&values[k * size], 0, size)
                             ? holds(&now[k * size], mark_of(memory.dtype()), size)
                             : std::memcmp(&now[k * size], &values[k * size], size) == 0;
    if (!is_same) set->add(k);
  }
  return now;
}

void UnsetElements::set_marks(const View& memory, bool marked) {
  const int size = size_of(memory.dtype());
  const std::uint64_t zero = marked ? mark_of(memory.dtype()) : 0;
  for (Part& part : parts_) {
    std::vector<std::byte> now = part.note_changes(memory, marked_);
    for (std::int64_t k = 0; k * size < std::ssize(now); ++k) {
      if (!part.set->has(k) && holds(&part.values[k * size], 0, size)) std::memcpy(&now[k * size], &zero, size);
    }
    unpack_elements(memory, part.box, now);
  }
  marked_ = marked;
}

void UnsetElements::mark(const View& memory) {
  is_float(memory.dtype()) ? set_marks(memory, true) : note_written(memory.buffer().box);
}

std::vector<Box> UnsetElements::written(const View& memory) {
  std::vector<Box> boxes;
  for (Part& part : parts_) {
    part.note_changes(memory, false);
    std::ranges::copy(part.set->boxes(), std::back_inserter(boxes));
  }
  return boxes;
}

}  // namespace weft::detail
