#include "weft/runtime/memory/contents_hash.hpp"

#include <omp.h>

#include <algorithm>

#include "weft/ir/core/word_hash.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/runtime/memory/copy.hpp"
#include "weft/runtime/memory/layout.hpp"

namespace weft::detail {
namespace {

std::uint64_t hash_of_bytes(const std::byte* bytes, std::int64_t size) {
  constexpr std::int64_t piece = 1 << 16;
  constexpr std::int64_t least_shared = 4 * piece;
  const auto hash_from = [&](std::int64_t first) {
    WordHash hash;
    hash.add(first);
    hash.add_bytes(bytes + first, std::min(piece, size - first));
    return hash.value();
  };
  std::uint64_t sum = 0;
  if (size < least_shared || omp_in_parallel() != 0) {
    for (std::int64_t first = 0; first < size; first += piece) sum += hash_from(first);
    return sum;
  }
#pragma omp parallel for schedule(static) reduction(+ : sum) num_threads(default_threads())
  for (std::int64_t first = 0; first < size; first += piece) sum += hash_from(first);
  return sum;
}

}  // namespace

std::uint64_t contents_hash(const View& view, bool owns_gaps) {
  const Buffer& buffer = view.buffer();
  if (buffer.box.empty()) return 0;
  if (view.device().is_host() && (owns_gaps || is_dense(buffer)))
    return hash_of_bytes(static_cast<const std::byte*>(buffer.data), span_bytes(buffer));
  const View elements = owns_gaps || is_dense(buffer) ? whole_span(view) : view;
  const std::vector<std::byte> packed = packed_elements(elements, elements.buffer().box);
  return hash_of_bytes(packed.data(), std::ssize(packed));
}

}  // namespace weft::detail
