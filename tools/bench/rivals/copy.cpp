#include "tools/bench/rivals/copy.hpp"

#include <immintrin.h>
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "tools/bench/harness/dense.hpp"
#include "weft/jit/cpu/tile_queue.hpp"

namespace weft::bench {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr std::size_t piece_bytes = 2 * mebibyte;
constexpr std::size_t doubles_per_line = 8;

void stream_line(double* to, const double* from) {
#if defined(__AVX512F__)
  _mm512_stream_pd(to, _mm512_load_pd(from));
#elif defined(__AVX__)
  for (std::size_t i = 0; i < doubles_per_line; i += 4) _mm256_stream_pd(to + i, _mm256_load_pd(from + i));
#else
  for (std::size_t i = 0; i < doubles_per_line; i += 2) _mm_stream_pd(to + i, _mm_load_pd(from + i));
#endif
}

// Caches grow with the number of cores, so the buffers do too.
std::size_t copy_buffer_bytes() {
  return std::clamp<std::size_t>(32 * static_cast<std::size_t>(omp_get_max_threads()), 512, 4096) * mebibyte;
}

double* allocate_on_huge_pages(std::size_t bytes) {
  void* memory = std::aligned_alloc(2 * mebibyte, bytes);
  if (memory == nullptr) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);  // only advice: small pages still work
  return static_cast<double*>(memory);
}

}  // namespace

StreamingCopy::StreamingCopy()
    : bytes_(copy_buffer_bytes()), from_(allocate_on_huge_pages(2 * bytes_)), to_(from_ + bytes_ / sizeof(double)) {
#pragma omp parallel for
  for (std::size_t i = 0; i < bytes_ / sizeof(double); ++i) from_[i] = uniform_number(0, i);
}

StreamingCopy::~StreamingCopy() { std::free(from_); }

void StreamingCopy::run() {
  const double* from = from_;
  double* to = to_;
  constexpr std::size_t count = piece_bytes / sizeof(double);
  // A slow core would otherwise hold up the others, and the ceiling would be too low.
  detail::TileQueue queue(static_cast<std::int64_t>(bytes_ / piece_bytes), omp_get_max_threads());
#pragma omp parallel
  {
    queue.drain(omp_get_thread_num(), [from, to](std::size_t piece) {
      for (std::size_t i = piece * count; i < (piece + 1) * count; i += doubles_per_line) stream_line(to + i, from + i);
    });
    _mm_sfence();
  }
}

bool StreamingCopy::copied() const { return std::memcmp(from_, to_, bytes_) == 0; }

}  // namespace weft::bench
