#include "weft/runtime/npy.hpp"

#include <algorithm>
#include <cstddef>
#include <span>

#include "weft/ir/core/message.hpp"
#include "weft/runtime/array_storage.hpp"
#include "weft/runtime/files/atomic_file.hpp"
#include "weft/runtime/files/npy_reader.hpp"
#include "weft/runtime/memory/copy.hpp"
#include "weft/runtime/memory/layout.hpp"

namespace weft {
namespace {

using detail::fail;

// Goes through the interior in the order of a file, a slab at a time so that no second copy of it is needed. `visit`
// gets the slab, the same cells packed in scratch memory, and that memory's bytes.
template <class Visit>
void for_each_slab(const View& view, Order order, const Visit& visit) {
  Buffer slab = view.buffer();
  slab.box = slab.interior();
  slab.ghost = Index::filled(slab.dimensions(), 0);
  if (slab.box.empty()) return;

  constexpr std::int64_t slab_bytes = std::int64_t{32} << 20;
  const bool scalar = slab.dimensions() == 0;
  const int slowest = order == Order::C || scalar ? 0 : slab.dimensions() - 1;
  const std::int64_t layers = scalar ? 1 : slab.box.extent(slowest);
  const std::int64_t layer_bytes = slab.box.cells() / layers * size_of(slab.dtype);
  const std::int64_t thickness = std::clamp<std::int64_t>(slab_bytes / layer_bytes, 1, layers);
  std::vector<char> scratch(thickness * layer_bytes);

  const std::int64_t first = slab.box.lower[slowest];
  for (std::int64_t layer = 0; layer < layers; layer += thickness) {
    const std::int64_t count = std::min(thickness, layers - layer);
    slab.box.lower[slowest] = first + layer;
    slab.box.upper[slowest] = first + layer + count;
    slab.data = view.buffer().address(slab.box.lower);
    const Buffer packed{scratch.data(), slab.dtype, slab.box, detail::dense_strides(slab.box.shape(), order),
                        slab.ghost};
    visit(View(slab, view.rank(), view.device()), View(packed, view.rank()),
          std::span(scratch).first(count * layer_bytes));
  }
}

}  // namespace

Array detail::read_array(NpyReader& reader, const NpyOptions& options) {
  const NpyHeader& header = reader.header();
  const DType dtype = options.dtype.value_or(header.dtype);
  reader.convert_to(dtype);
  const auto [shape, components] = detail::split_components("an array", header.extents, options.component_axes);
  Array array(shape, {dtype, components, options.ghost, options.origin, options.layout});

  const Buffer memory = detail::storage_of(array).acquire(Device::host(), detail::Intent::read_write, {});
  for_each_slab(View(memory, array.rank()), header.order,
                [&](const View& slab, const View& packed, std::span<char> scratch) {
                  reader.read(scratch);
                  detail::copy_elements(slab, packed);
                });
  return array;
}

Array load_npy(const std::string& path, const NpyOptions& options) {
  try {
    detail::NpyReader reader(path, {.name = options.name, .by_name_only = !options.name.empty()});
    return detail::read_array(reader, options);
  } catch (const Error& error) {
    fail("cannot read ", detail::quote(path), ": ", error.what());
  }
}

void save_npy(const std::string& path, const Array& array) {
  const detail::Hold hold = detail::hold_of(array, detail::Intent::read);
  save_npy(path, hold.view());
}

void save_npy(const std::string& path, const View& view) {
  if (view.dtype() == bf16) fail("cannot write ", detail::quote(path), ": NumPy has no 'bf16'; cast it to f32 first");
  detail::AtomicFile file(path);
  const std::string header = detail::npy_header_for(view.dtype(), view.buffer().interior().shape());
  file.write(header.data(), header.size());
  for_each_slab(view, Order::C, [&](const View& slab, const View& packed, std::span<char> scratch) {
    detail::copy_elements(packed, slab);
    file.write(scratch.data(), scratch.size());
  });
  file.commit();
}

}  // namespace weft
