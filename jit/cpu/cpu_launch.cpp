#include "weft/jit/cpu/cpu_launch.hpp"

#include <omp.h>

#include <algorithm>
#include <bit>

#include "weft/jit/cpu/tile_queue.hpp"

namespace weft::detail {

CpuLaunch::CpuLaunch(const KernelFunction& function, const Invocation& invocation, CpuSchedule schedule, CpuEntry entry,
                     CpuEntry row_entry)
    : TotallingLaunch(empty_totals(function)),
      body_(function.body()),
      flush_denormals_(function.config().flush_denormals),
      cells_(invocation.cells),
      schedule_(std::make_shared<CpuSchedule>(std::move(schedule))),
      entry_(entry),
      row_entry_(row_entry),
      fields_(schedule_->fields) {
  for (const Scalar scalar : invocation.scalars) scalars_.push_back(scalar.bits());
}

CpuLaunch::CpuLaunch(CpuLaunch model, const Invocation& part) : CpuLaunch(std::move(model)) {
  cells_ = part.cells;
  is_part_ = true;
  std::ranges::transform(part.scalars, scalars_.begin(), &Scalar::bits);
  for (std::size_t field = 0; field < fields_.size(); ++field)
    point_to(part.buffers[field], variant().fields[field], fields_[field]);
}

bool CpuLaunch::fits(const Invocation& invocation) const {
  const bool streams = variant().streams();
  for (std::size_t number = 0; number < fields_.size(); ++number) {
    const Buffer& buffer = invocation.buffers[number];
    const FieldVariant& field = variant().fields[number];
    if (!std::ranges::equal(buffer.strides, field.strides, std::equal_to{})) return false;
    if (!streams || !body_.fields[number].written) continue;
    // Streaming stores count on where the stored arrays lie in their cache lines.
    FieldWords words{};
    point_to(buffer, field, words);
    if (words.origin != fields_[number].origin) return false;
  }
  return true;
}

void CpuLaunch::call(CpuEntry entry, const Box& part, const FieldWords* fields, const std::uint64_t* scalars,
                     std::span<Total> totals) const {
  if (body_.reductions.empty()) {
    entry(fields, scalars, part.lower.begin(), part.upper.begin(), nullptr);
    return;
  }
  std::array<std::uint64_t, 8> few{};
  std::vector<std::uint64_t> many(body_.reductions.size() > few.size() ? body_.reductions.size() : 0);
  std::uint64_t* shares = many.empty() ? few.data() : many.data();
  for (std::size_t i = 0; i < totals.size(); ++i) shares[i] = std::bit_cast<std::uintptr_t>(totals[i].bins());
  entry(fields, scalars, part.lower.begin(), part.upper.begin(), shares);
  for (std::size_t i = 0; i < totals.size(); ++i)
    totals[i].bins() != nullptr ? totals[i].bins()->carry() : totals[i].join(&shares[i]);
}

void CpuLaunch::run_part(const Box& part, std::span<const std::uint64_t> scalars, std::span<Total> totals,
                         std::span<const FieldWords> fields) const {
  const FieldWords* words = fields.empty() ? fields_.data() : fields.data();
  const std::uint64_t* bits = scalars.empty() ? scalars_.data() : scalars.data();
  if (row_entry_ == nullptr) {
    call(entry_, part, words, bits, totals);
    return;
  }
  if (schedule_->variant.segments > 1) {
    run_segments(part, bits, totals);
    return;
  }
  const int axis = schedule_->variant.row_axis;
  const std::int64_t step = body_.ranges[axis].step;
  const std::int64_t count = (part.extent(axis) + step - 1) / step;
  const std::int64_t odd = count % schedule_->variant.rows;
  if (odd == 0) {
    call(entry_, part, words, bits, totals);
    return;
  }
  Box groups = part;
  Box rest = part;
  groups.upper[axis] = rest.lower[axis] = part.lower[axis] + (count - odd) * step;
  if (body_.backward) call(row_entry_, rest, words, bits, totals);
  if (count > odd) call(entry_, groups, words, bits, totals);
  if (!body_.backward) call(row_entry_, rest, words, bits, totals);
}

void CpuLaunch::run_segments(Box part, const std::uint64_t* scalars, std::span<Total> totals) const {
  const std::int64_t group = schedule_->variant.segments * segment_cells;
  for (; part.extent(0) >= group; part.lower[0] += group)
    call(entry_, {part.lower, Index{part.lower[0] + segment_cells}}, fields_.data(), scalars, totals);
  if (!part.empty()) call(row_entry_, part, fields_.data(), scalars, totals);
}

void CpuLaunch::run_into(std::span<Total> totals, void* /*stream*/) const {
  const FloatModeScope mode(flush_denormals_);
  is_part_ || schedule_->tiling.count() == 1 ? run_part(cells_, {}, totals) : run_tiles(totals);
}

void CpuLaunch::run_tiles(std::span<Total> totals) const {
  const std::int64_t count = schedule_->tiling.count();
  std::vector<Total> shares(count * totals.size());
  const auto share_of = [&](std::int64_t tile) {
    return std::span(shares).subspan(tile * totals.size(), totals.size());
  };
  const auto run_tile = [&](std::int64_t tile) {
    std::ranges::copy(empty(), share_of(tile).begin());
    run_part(schedule_->tiling[tile], {}, share_of(tile));
  };
  if (schedule_->threads == 1 || omp_in_parallel() != 0) {
    for (std::int64_t tile = 0; tile < count; ++tile) run_tile(tile);
  } else if (schedule_->threads_help) {
    TileQueue queue(count, schedule_->threads);
#pragma omp parallel num_threads(schedule_->threads)
    {
      const FloatModeScope mode(flush_denormals_);
      queue.drain(omp_get_thread_num(), run_tile);
    }
  } else {
#pragma omp parallel num_threads(schedule_->threads)
    {
      const FloatModeScope mode(flush_denormals_);
      const std::int64_t thread = omp_get_thread_num();
      const std::int64_t team = omp_get_num_threads();
      for (std::int64_t tile = count * thread / team; tile < count * (thread + 1) / team; ++tile) run_tile(tile);
    }
  }
  for (std::int64_t tile = 0; tile < count && !totals.empty(); ++tile) join_totals(totals, share_of(tile));
}

}  // namespace weft::detail
