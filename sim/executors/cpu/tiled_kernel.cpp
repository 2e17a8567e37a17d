#include "weft/sim/executors/cpu/tiled_kernel.hpp"

#include <cstring>

#include "weft/ir/access/boxes.hpp"
#include "weft/plan/stage_names.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t rotations_kept = 12;

Index skew_of(const TilePart& part) { return moved({part.skew, part.skew}, part.image).lower; }

std::int64_t integer_at(const Buffer& buffer, const Index& element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, buffer.address(element), size_of(buffer.dtype));
  return Scalar::from_bits(buffer.dtype, bits).as<std::int64_t>();
}

}  // namespace

TiledKernel::TiledKernel(const KernelTask& task, Workspace& workspace, const TileGrid& grid,
                         const WindowLayout& windows, KernelTraffic traffic)
    : plan_(workspace.plan),
      arguments_(task, workspace, windows.fields()),
      executable_(workspace.executables.of(task.function, kernel_name(plan_, task))),
      watch_(workspace.watch),
      grid_(grid),
      windows_(windows),
      traffic_(std::move(traffic)) {}

std::vector<ListedRows> TiledKernel::rows_by_tile(const Buffer& list, const TilePart& part) const {
  const bool is_own = plan_.fields[arguments_.fields()[*arguments_.body().index_list]].contents != nullptr;
  const Box all = list.interior();
  std::vector<ListedRows> rows;
  for (std::int64_t row = all.lower[0]; row < all.upper[0]; ++row) {
    Box cell{part.image, part.image};
    for (int axis = 0; axis < cell.rank(); ++axis) {
      cell.lower[axis] += integer_at(list, {row, axis});
      cell.upper[axis] = cell.lower[axis] + 1;
    }
    if (is_own && !part.box.contains(cell)) continue;
    const std::int64_t tile = grid_.number_nearest(moved(cell, part.skew).lower);
    if (rows.empty() || rows.back().tile != tile || rows.back().end != row) rows.push_back({tile, row, row});
    ++rows.back().end;
  }
  std::ranges::stable_sort(rows, {}, &ListedRows::tile);
  return rows;
}

TiledKernel::Prepared TiledKernel::prepare(const TilePart& part, CpuUse use) const {
  const Body& body = arguments_.body();
  const Box box = moved(part.box, opposite(part.image));
  auto picked = arguments_.task().picks_rows ? std::make_unique<PickedRows>(arguments_, box) : nullptr;
  CheckedCall call = arguments_.check(part, picked.get());
  if (call.empty) return {};
  Prepared prepared{.cells = call.invocation.cells, .picked = std::move(picked)};
  if (body.index_list) {
    prepared.rows = rows_by_tile(call.invocation.buffers[*body.index_list], part);
    if (prepared.rows.empty()) return {};
  } else {
    call.invocation.cells = grid_.usual_share(prepared.cells);  // which the loops are chosen for
  }
  const PartWindows* windows = windows_.of(part);
  std::vector<FieldHint> hints(body.fields.size());
  for (std::size_t position = 0; position < hints.size(); ++position) {
    const auto fetch = traffic_.fetches.find(arguments_.fields()[position]);
    if (fetch != traffic_.fetches.end()) hints[position].fetch = fetch->second;
  }
  for (int position = 0; windows != nullptr && position < std::ssize(arguments_.fields()); ++position) {
    const auto found = windows->by_field.find(arguments_.fields()[position]);
    if (found == windows->by_field.end()) continue;
    prepared.scratch.emplace_back(position, found->second);
    call.invocation.buffers[position] = windows_.windows()[found->second].buffer;
    hints[position].cached = windows_.windows()[found->second].cached;
  }
  prepared.launch = std::make_unique<TileLaunch>(executable_, body, std::move(call.invocation), use, std::move(hints));
  if (watch_ != nullptr) watch_->in_tiles(arguments_.task(), *prepared.launch);
  return prepared;
}

void TiledKernel::add_to(std::vector<ReadyPart>& time_block, std::span<const TilePart> parts, int first_total) {
  if (parts.empty()) return;
  const std::vector<Scalar>& symbols = arguments_.read_symbols();
  const CallKey& key = arguments_.key();
  const KernelTask& task = arguments_.task();
  // Each step finds the data of a sliced tile in L3 at best.
  const bool is_first = task.is_bulk() && (grid_.slices() > 1 ||
                                           std::ranges::count(time_block, &task.function, &ReadyPart::function) == 0);
  const CpuUse use = is_first ? traffic_.first_use : CpuUse::tiles;
  for (const TilePart& part : parts) {
    const Prepared& prepared =
        prepared_.try_emplace({&part, use}, rotations_kept).first->second.get(key, [&] { return prepare(part, use); });
    if (!prepared.launch) continue;
    // The cells of other ranks, like the images of a period, are counted by their owners.
    const bool counts = is_zero(part.image) && (!task.split || task.box.contains(part.box));
    ReadyPart& ready = time_block.emplace_back(ReadyPart{.function = &task.function,
                                                         .launch = prepared.launch.get(),
                                                         .cells = prepared.cells,
                                                         .skew = skew_of(part),
                                                         .rows = prepared.rows,
                                                         .scalars = prepared.launch->scalars(),
                                                         .scale = part.scale,
                                                         .image = part.image,
                                                         .windows = windows_.of(part),
                                                         .scratch = prepared.scratch,
                                                         .first_total = counts ? first_total : -1});
    std::ranges::transform(symbols, ready.scalars.begin(), &Scalar::bits);
  }
}

}  // namespace weft::detail
