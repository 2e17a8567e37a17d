#include "weft/runtime/memory/host_memory.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <new>

#include "weft/ir/core/message.hpp"
#include "weft/runtime/machine.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t small_page = 4096;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::align_val_t heap_alignment{128};

std::byte* zeros_from_heap(std::size_t bytes) {
  void* block = ::operator new(bytes, heap_alignment, std::nothrow);
  return block == nullptr ? nullptr : static_cast<std::byte*>(std::memset(block, 0, bytes));
}

// The mapping starts on a huge page and ends on a small one, so that its tail wastes nothing.
std::byte* map_huge_pages(std::size_t bytes) {
  const std::size_t length = (bytes + small_page - 1) / small_page * small_page;
  void* mapping = mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const std::size_t head = -std::bit_cast<std::uintptr_t>(mapping) % huge_page;
  std::byte* start = static_cast<std::byte*>(mapping) + head;
  if (head > 0) munmap(mapping, head);
  munmap(start + length, huge_page - head);
  madvise(start, length, MADV_HUGEPAGE);  // only advice: without it the pages are small
  return start;
}

// Linux puts a page on the memory node of the thread that first writes it.
void touch_in_slabs(std::byte* data, std::size_t bytes, std::size_t planes) {
  const std::size_t pages = (bytes + small_page - 1) / small_page;
#pragma omp parallel num_threads(default_threads())
  for (std::size_t plane = 0; plane < planes; ++plane) {
#pragma omp for schedule(static) nowait
    for (std::size_t page = pages * plane / planes; page < pages * (plane + 1) / planes; ++page) {
      data[page * small_page] = std::byte{0};
    }
  }
}

}  // namespace

HostMemory::HostMemory(std::size_t bytes, std::size_t planes)
    : bytes_(bytes), data_(bytes < huge_page ? zeros_from_heap(bytes) : map_huge_pages(bytes)) {
  if (data_ == nullptr) fail("the host has no room for an array of ", bytes, " bytes");
  if (bytes >= huge_page) touch_in_slabs(data_, bytes, planes);
}

HostMemory::~HostMemory() {
  if (bytes_ < huge_page) {
    ::operator delete(data_, heap_alignment);
  } else {
    munmap(data_, bytes_);
  }
}

}  // namespace weft::detail
