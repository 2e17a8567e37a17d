// Makes OpenMP safe to use in a forked child, and leaves the parent alone.
//
// A child inherits libgomp's pool but not the pool's threads, and would wait for them for ever. libgomp can end a pool
// only while its threads live, which would cost the parent its `threadprivate` data. But it reaches the pool through
// thread-local storage alone. So the child gives that storage the contents that it has in a new thread, and libgomp
// starts a new pool. LLVM's OpenMP sees to forks itself.
#include <link.h>
#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>

namespace weft::detail {
namespace {

/// A library's thread-local variables. A new thread finds `initial` in them, and then zeros.
struct ThreadStorage {
  std::span<std::byte> bytes;
  std::span<const std::byte> initial;
};

thread_local ThreadStorage libgomp_storage;

/// This runs in the parent, since another thread may hold the loader's lock at the moment of the fork.
void find_libgomp_storage() {
  const auto visit = [](dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    const std::string_view path = library->dlpi_name;
    if (!path.substr(path.rfind('/') + 1).starts_with("libgomp.") || library->dlpi_tls_data == nullptr) return 0;
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type != PT_TLS) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
      const auto* initial = reinterpret_cast<const std::byte*>(library->dlpi_addr + segment.p_vaddr);
      libgomp_storage = {{static_cast<std::byte*>(library->dlpi_tls_data), segment.p_memsz},
                         {initial, segment.p_filesz}};
    }
    return 1;
  };
  dl_iterate_phdr(visit, nullptr);
}

void forget_thread_pool() {
  const auto [bytes, initial] = libgomp_storage;
  // Within a region the storage is in use, and regions within that one start threads of their own.
  if (bytes.empty() || omp_get_level() > 0) return;

  // The thread's settings lie there too.
  const int threads = omp_get_max_threads();
  const int dynamic = omp_get_dynamic();
  const int levels = omp_get_max_active_levels();
  const int device = omp_get_default_device();
  omp_sched_t schedule{};
  int chunk = 0;
  omp_get_schedule(&schedule, &chunk);

  std::ranges::fill(bytes, std::byte{0});
  std::ranges::copy(initial, bytes.begin());

  omp_set_num_threads(threads);
  omp_set_dynamic(dynamic);
  omp_set_max_active_levels(levels);
  omp_set_default_device(device);
  omp_set_schedule(schedule, chunk);
}

[[gnu::constructor]] void make_fork_safe() { pthread_atfork(find_libgomp_storage, nullptr, forget_thread_pool); }

}  // namespace
}  // namespace weft::detail
