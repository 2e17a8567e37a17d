#include "weft/sim/io/files.hpp"

#include <fmt/format.h>

#include "weft/ir/core/message.hpp"
#include "weft/ir/physical/periodicity.hpp"
#include "weft/plan/plan.hpp"
#include "weft/runtime/files/atomic_file.hpp"
#include "weft/runtime/files/npy_reader.hpp"
#include "weft/sim/engine/shared_fields.hpp"
#include "weft/sim/io/picture.hpp"
#include "weft/sim/io/series.hpp"

namespace weft::io {

using detail::fail;
using detail::outline_of;
using detail::Peers;
using detail::peers_of;
using detail::quote;
using detail::SharedArray;
using detail::StreamOrder;

namespace {

bool is_in_default_frame(const detail::Plan& plan, const Field& field) {
  return field.kind() == FieldKind::plain && field.options().stagger.empty() &&
         plan.fields[plan.number_of(field)].interior == plan.grid.whole();
}

}  // namespace

void save_npy(const std::string& path, Simulation& simulation, const Field& field) {
  detail::on_all_ranks(simulation, "save_npy", outline_of(simulation, {field}), [&](Peers& peers) {
    const SharedArray array = detail::shared_array(simulation, field);
    if (array.array.dtype() == bf16) fail("cannot write ", quote(path), ": NumPy has no 'bf16'; cast it to f32 first");
    const Box elements = array.elements(array.whole);
    const std::string header = detail::npy_header_for(array.array.dtype(), elements.shape());
    std::optional<detail::AtomicFile> file;
    if (peers.is_first()) file.emplace(path).write(header.data(), header.size());
    stream_out(peers, array, elements, StreamOrder::c,
               [&](const Box& /*block*/, std::span<char> bytes) { file->write(bytes.data(), bytes.size()); });
    if (file) file->commit();
  });
}

void load_npy(const std::string& path, Simulation& simulation, const Field& field) {
  detail::on_all_ranks(simulation, "load_npy", outline_of(simulation, {field}), [&](Peers& peers) {
    const SharedArray array = detail::shared_array(simulation, field);
    const Box elements = array.elements(array.whole);
    auto ghosts = detail::ghosts_of(simulation, field);
    try {
      std::optional<detail::NpyReader> reader;
      peers.together([&] {
        detail::check_writable(simulation, field);
        if (!peers.is_first()) return;
        detail::NpzChoice choice{field.name()};
        for (const Field& other : simulation.fields()) choice.others.push_back(other.name());
        const detail::NpyHeader& header = reader.emplace(path, choice).header();
        if (header.extents != elements.shape()) {
          fail("field ", quote(field.name()), " needs ", array.array.dtype(), " in the shape ", elements.shape(),
               ", but the file holds ", header.dtype, " in the shape ", header.extents);
        }
        try {
          reader->convert_to(array.array.dtype());
          reader->verify();
        } catch (const Error& error) {
          fail("field ", quote(field.name()), " needs ", array.array.dtype(), ", but ", error.what());
        }
      });
      const StreamOrder order =
          reader && reader->header().order == Order::Fortran ? StreamOrder::fortran : StreamOrder::c;
      stream_in(peers, array, elements, peers.gather(order).front(),
                [&](const Box& /*block*/, std::span<char> bytes) { reader->read(bytes); });
    } catch (const Error& error) {
      fail("cannot read ", quote(path), ": ", error.what());
    }
    detail::make_stale(ghosts);
    detail::set_ghosts(simulation, field, ghosts);
  });
}

void save_frame(const std::string& path, Simulation& simulation, const std::vector<Field>& fields,
                const FrameOptions& options) {
  const std::string lattice = fmt::format("{} {} {}", outline_of(simulation, fields), fmt::join(options.spacing, ","),
                                          fmt::join(options.origin, ","));
  detail::on_all_ranks(simulation, "save_frame", lattice, [&](Peers& peers) {
    std::vector<SharedArray> arrays;
    std::optional<Field> first;
    for (const Field& field : fields.empty() ? simulation.fields() : fields) {
      if (fields.empty() && !is_in_default_frame(simulation.plan(), field)) continue;
      SharedArray array = detail::shared_array(simulation, field);
      if (!first) first = field;
      if (detail::stagger_of(field) != detail::stagger_of(*first)) {
        detail::fail("the fields of a frame must lie in the same places, but ", detail::quote(first->name()), " and ",
                     detail::quote(field.name()),
                     " differ in their 'stagger'; give each its own series, or interpolate");
      }
      arrays.push_back(std::move(array));
    }
    append_frame(peers, path, &simulation, arrays,
                 first ? detail::layout_on(simulation.grid(), *first, arrays.front().whole, options)
                       : detail::FrameLayout{options});
  });
}

void save_frame(const std::string& path, const std::vector<std::pair<std::string, Array>>& arrays,
                const FrameOptions& options) {
  std::vector<SharedArray> named;
  named.reserve(arrays.size());
  for (const auto& [name, array] : arrays) named.push_back(detail::unshared(name, array));
  append_frame(peers_of({}), path, nullptr, named, {options});
}

void save_png(const std::string& path, Simulation& simulation, const Field& field, const PictureOptions& options) {
  const std::string slice =
      detail::concat(outline_of(simulation, {field}), options.across, ' ', options.up, options.at, options.component);
  detail::on_all_ranks(simulation, "save_png", slice, [&](Peers& peers) {
    save_picture(peers, path, detail::shared_array(simulation, field), options);
  });
}

void save_png(const std::string& path, const Array& array, const PictureOptions& options) {
  save_picture(peers_of({}), path, detail::unshared("array", array), options);
}

}  // namespace weft::io
