#include "tests/support/guarded_array.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

#include "tests/support/elements.hpp"

namespace weft::test {
namespace {

constexpr int canary = 0xA5;
constexpr std::int64_t row_alignment = 64;

std::int64_t rounded_up(std::int64_t value, std::int64_t unit) { return (value + unit - 1) / unit * unit; }

Buffer unplaced_buffer(const Index& shape, const Placement& placement) {
  Buffer buffer{.dtype = placement.dtype};
  const auto add_dimension = [&](std::int64_t first, std::int64_t extent, std::int64_t ghost) {
    buffer.box.lower.push_back(first - ghost);
    buffer.box.upper.push_back(first + extent + ghost);
    buffer.ghost.push_back(ghost);
    buffer.strides.push_back(0);
  };
  for (int axis = 0; axis < shape.size(); ++axis) {
    add_dimension(placement.origin[axis], shape[axis], placement.ghost[axis]);
  }
  for (const std::int64_t extent : placement.components) add_dimension(0, extent, 0);
  std::int64_t stride = 1;
  for (int position = 0; position < buffer.dimensions(); ++position) {
    const int dimension = placement.order.empty() ? position : static_cast<int>(placement.order[position]);
    buffer.strides[dimension] = stride * placement.spread[dimension];
    stride = std::abs(buffer.strides[dimension]) * std::max<std::int64_t>(buffer.box.extent(dimension), 1);
    if (placement.aligned) stride = rounded_up(stride, row_alignment / size_of(placement.dtype));
  }
  return buffer;
}

}  // namespace

GuardedArray::GuardedArray(const Index& shape, const Placement& placement)
    : buffer_(unplaced_buffer(shape, placement)), rank_(shape.size()) {
  const std::int64_t size = size_of(buffer_.dtype);
  std::int64_t below = 0;     // the bytes before the first element
  std::int64_t above = size;  // and from it on
  for (int dimension = 0; dimension < buffer_.dimensions(); ++dimension) {
    const std::int64_t reach = (buffer_.box.extent(dimension) - 1) * buffer_.strides[dimension] * size;
    (reach < 0 ? below : above) += std::abs(reach);
  }
  if (buffer_.box.empty()) below = above = 0;
  if (placement.aligned && rank_ > 0) {
    const std::int64_t ghost_bytes = buffer_.ghost[0] * size;
    below = rounded_up(below + ghost_bytes, row_alignment) - ghost_bytes;
    above = rounded_up(below + above, row_alignment) - below;
  }

  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t open = rounded_up(std::max<std::int64_t>(below + above, 1), page);
  void* start = mmap(nullptr, open + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {start, [=](void* pages) { munmap(pages, open + 2 * page); }};
  bytes_ = {static_cast<std::byte*>(start) + page, static_cast<std::size_t>(open)};
  if (mprotect(bytes_.data(), open, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  std::memset(bytes_.data(), canary, open);
  buffer_.data = bytes_.data() + (placement.at_start ? below : open - above);
  for_each_point(buffer_.box, [&](const Index& element) { std::memset(buffer_.address(element), 0, size); });
}

bool GuardedArray::canaries_intact() const {
  std::vector<std::byte> copy(bytes_.begin(), bytes_.end());
  for_each_point(buffer_.box, [&](const Index& element) {
    const auto position = static_cast<std::byte*>(buffer_.address(element)) - bytes_.data();
    std::memset(&copy[position], canary, size_of(buffer_.dtype));
  });
  return copy[0] == std::byte{canary} && std::memcmp(copy.data(), copy.data() + 1, copy.size() - 1) == 0;
}

Results call_guarded(const Kernel& kernel, const GuardedArguments& arrays, std::vector<Argument> others,
                     const CallOptions& options) {
  const Target target = kernel.function().target();
  if (target == Target::Cpu) {
    for (const auto& [field, array] : arrays) others.emplace_back(field, array.view());
    return kernel(others, options);
  }

  const Device device = default_device().target() == target ? default_device() : Device(target);
  const auto flat = [](const GuardedArray& array) { return View(array.bytes().data(), u8, {array.bytes().size()}); };
  std::vector<Array> mirrors;
  std::vector<Guard<std::uint8_t>> guards;
  for (const auto& [field, array] : arrays) {
    mirrors.push_back(Array::copy_of(flat(array)));
    static_cast<void>(mirrors.back().read<std::uint8_t>(device));
    mirrors.back().flush();  // the kernel need not use the stream of the upload
    guards.push_back(mirrors.back().read_write<std::uint8_t>(device));
    Buffer buffer = array.buffer();
    buffer.data = guards.back().data() + (static_cast<std::byte*>(buffer.data) - array.bytes().data());
    others.emplace_back(field, View(buffer, array.view().rank(), device));
  }
  const auto copy_back = [&] {
    guards.clear();
    for (std::size_t i = 0; i < arrays.size(); ++i) mirrors[i].copy_to(flat(arrays[i].second));
  };
  try {
    Results results = kernel(others, options);
    copy_back();
    return results;
  } catch (...) {
    copy_back();
    throw;
  }
}

}  // namespace weft::test
