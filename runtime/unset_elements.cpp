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

std::vector<std::byte> UnsetElements::Part::note_changes(const View& memory, const std::uint64_t* mark) {
  std::vector<std::byte> now = packed_elements(memory, box);
  const int size = size_of(memory.dtype());
  for (std::int64_t k = 0; k * size < std::ssize(now); ++k) {
    const void* expected = mark != nullptr ? static_cast<const void*>(mark) : &values[k * size];
    if (std::memcmp(&now[k * size], expected, size) != 0) set->add(k);
  }
  return now;
}

void UnsetElements::mark(const View& memory) {
  const std::optional<std::uint64_t> mark = mark_of(memory.dtype());
  if (!mark) note_written(memory.buffer().box);
  if (!mark || std::exchange(marked_, true)) return;
  const int size = size_of(memory.dtype());
  for (Part& part : parts_) {
    std::vector<std::byte> now = part.note_changes(memory, nullptr);
    for (std::int64_t k = 0; k * size < std::ssize(now); ++k) {
      if (!part.set->has(k)) std::memcpy(&now[k * size], &*mark, size);
    }
    unpack_elements(memory, part.box, now);
  }
}

void UnsetElements::unmark(const View& memory) {
  marked_ = false;
  const std::uint64_t mark = *mark_of(memory.dtype());
  const int size = size_of(memory.dtype());
  for (Part& part : parts_) {
    std::vector<std::byte> now = part.note_changes(memory, &mark);
    for (std::int64_t k = 0; k * size < std::ssize(now); ++k) {
      if (!part.set->has(k)) std::memcpy(&now[k * size], &part.values[k * size], size);
    }
    unpack_elements(memory, part.box, now);
  }
}

void UnsetElements::note_touched(const View& memory, const Index& element) {
  const auto part =
      std::ranges::find_if(parts_, [one = box_of(element)](const Part& other) { return other.box.contains(one); });
  if (part == parts_.end()) return;
  const std::int64_t k = part->set->position_of(element);
  const int size = size_of(memory.dtype());
  void* address = memory.buffer().address(element);
  const std::uint64_t mark = mark_of(memory.dtype()).value_or(0);
  if (marked_ && !part->set->has(k) && std::memcmp(address, &mark, size) == 0)
    std::memcpy(address, &part->values[k * size], size);
  part->set->add(k);
}

std::vector<Box> UnsetElements::written(const View& memory) {
  std::vector<Box> boxes;
  for (Part& part : parts_) {
    part.note_changes(memory, nullptr);
    std::ranges::copy(part.set->boxes(), std::back_inserter(boxes));
  }
  return boxes;
}

}  // namespace weft::detail
