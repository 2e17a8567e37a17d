#include "tools/bench/applications/workspace.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace weft::bench::applications {
namespace {

constexpr Offset huge_page = 2 << 20, small_page = 4096, row_alignment = 128;

Offset rounded_up(Offset count, Offset unit) { return (count + unit - 1) / unit * unit; }

/// Each thread is the first to touch its share.
std::shared_ptr<void> zeros_on_huge_pages(std::size_t bytes) {
  const Offset pages = rounded_up(bytes, huge_page) / huge_page;
  auto* memory = static_cast<char*>(std::aligned_alloc(huge_page, pages * huge_page));
  if (memory == nullptr) throw std::bad_alloc();
  madvise(memory, pages * huge_page, MADV_HUGEPAGE);  // only advice: small pages still work
#pragma omp parallel for
  for (Offset page = 0; page < pages; ++page) std::memset(memory + page * huge_page, 0, huge_page);
  return {memory, [](void* pointer) { std::free(pointer); }};
}

std::size_t elements_of(const Mesh& mesh, int components) { return mesh.origin + components * mesh.component; }

/// Calls `copy(position in the layout, position on the mesh, count)` for each row of the layout, ghosts included.
void for_matching_rows(const DenseLayout& layout, const Mesh& mesh,
                       const std::function<void(Offset, Offset, Offset)>& copy) {
  const Offset length = layout.stride(1), height = layout.stride(2) / length,
               depth = layout.stride(3) / layout.stride(2);
  const Offset first = mesh.origin - mesh.at(layout.layers(0), layout.layers(1), layout.layers(2));
#pragma omp parallel for
  for (Offset row = 0; row < height * depth * layout.components; ++row) {
    const Offset plane = row / height;
    copy(row * length, first + row % height * mesh.y + plane % depth * mesh.z + plane / depth * mesh.component, length);
  }
}

}  // namespace

template <typename T>
Workspace<T>::Workspace(const Problem<T>& problem, std::optional<Launcher> launcher)
    : problem_(problem), launcher_(std::move(launcher)) {}

template <typename T>
Mesh Workspace<T>::mesh(const Extents& shape, int ghost) const {
  constexpr Offset size = sizeof(T);
  const DenseLayout layout{shape, Extents(shape.size(), ghost)};
  const Offset unit = on_host() ? 1 : row_alignment / size;
  Mesh mesh{static_cast<int>(layout.extent(0)), static_cast<int>(layout.extent(1)), static_cast<int>(layout.extent(2))};
  mesh.y = rounded_up(layout.stride(1), unit);
  mesh.z = mesh.y * (mesh.ny + 2 * layout.layers(1));
  // Components start at different places in a page, so that they do not share cache sets.
  mesh.component =
      (rounded_up(mesh.z * (mesh.nz + 2 * layout.layers(2)) * size, small_page) + 3 * row_alignment) / size;
  mesh.origin = mesh.at(rounded_up(ghost, unit), layout.layers(1), layout.layers(2));
  return mesh;
}

template <typename T>
void* Workspace<T>::allocate(std::size_t bytes, const std::function<void(void*)>& write) {
  if (on_host()) {
    const std::size_t shift = (small_page + 320) * (memory_.size() % 64);  // as for components
    void* memory = static_cast<char*>(memory_.emplace_back(zeros_on_huge_pages(shift + bytes)).get()) + shift;
    if (write) write(memory);
    return memory;
  }
  const detail::Gpu& gpu = launcher_->gpu();
  void* memory = memory_.emplace_back(gpu.allocate(bytes)).get();
  if (!write) {
    gpu.fill(memory, 0, bytes, gpu.stream());
    return memory;
  }
  const std::shared_ptr<void> staged = zeros_on_huge_pages(bytes);
  write(staged.get());
  gpu.copy({detail::CopyKind::upload, memory, staged.get(), bytes}, gpu.stream());
  gpu.synchronize(gpu.stream());
  return memory;
}

template <typename T>
T* Workspace<T>::zeros(const Mesh& mesh, int components) {
  return zeros(elements_of(mesh, components)) + mesh.origin;
}

template <typename T>
T* Workspace<T>::zeros(std::size_t count) {
  return static_cast<T*>(allocate(count * sizeof(T)));
}

template <typename T>
T* Workspace<T>::load(const std::string& name, const Mesh& mesh) {
  const Dense<T>& source = problem_.arrays.at(name);
  void* memory = allocate(elements_of(mesh, source.layout().components) * sizeof(T), [&](void* host) {
    for_matching_rows(source.layout(), mesh, [&](Offset dense, Offset ours, Offset count) {
      std::copy_n(source.data() + dense, count, static_cast<T*>(host) + ours);
    });
  });
  return (loaded_[name] = {static_cast<T*>(memory) + mesh.origin, mesh}).array;
}

template <typename T>
T* Workspace<T>::load(const std::string& name) {
  const DenseLayout& layout = problem_.arrays.at(name).layout();
  return load(name,
              {.y = layout.stride(1), .z = layout.stride(2), .component = layout.stride(3), .origin = layout.origin()});
}

template <typename T>
void Workspace<T>::swap(T*& a, T*& b) {
  for (auto& [name, loaded] : loaded_) loaded.array = loaded.array == a ? b : loaded.array == b ? a : loaded.array;
  std::swap(a, b);
}

template <typename T>
void Workspace<T>::read(const std::string& name, Dense<T>& into) const {
  const Loaded& loaded = loaded_.at(name);
  const T* memory = loaded.array - loaded.mesh.origin;
  std::shared_ptr<void> staged;
  if (!on_host()) {
    const detail::Gpu& gpu = launcher_->gpu();
    const std::size_t bytes = elements_of(loaded.mesh, into.layout().components) * sizeof(T);
    staged = zeros_on_huge_pages(bytes);
    gpu.copy({detail::CopyKind::download, staged.get(), memory, bytes}, gpu.stream());
    gpu.synchronize(gpu.stream());
    memory = static_cast<const T*>(staged.get());
  }
  for_matching_rows(into.layout(), loaded.mesh, [&](Offset dense, Offset ours, Offset count) {
    std::copy_n(memory + ours, count, into.data() + dense);
  });
}

template class Workspace<float>;
template class Workspace<double>;

}  // namespace weft::bench::applications
