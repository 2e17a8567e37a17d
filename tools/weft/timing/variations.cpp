#include "tools/weft/timing/variations.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "weft/runtime/machine.hpp"

namespace weft::tool {
namespace {

std::string list_of(const Index& values) { return fmt::format("{{{}}}", fmt::join(values, ", ")); }

Index with_entry(Index values, int axis, std::int64_t value) {
  values[axis] = value;
  return values;
}

class Variations {
 public:
  Variations(const Settings& settings, const Subject& given, Job& job)
      : settings_(settings), given_(given), size_(job.size()) {
    if (job.simulation() != nullptr) find_largest_tiles(job.simulation()->plan());
    for (const auto& [field, written] : job.fields()) {
      if (written) element_bytes_ = std::max<int>(element_bytes_, size_of(job.array(field).dtype()));
    }
  }

  std::vector<Settings> list() && {
    const bool is_program = given_.script().program.has_value();
    if (is_program) switch_tiles();
    if (given_.device().is_host()) {
      if (size_.size() > 1) vary("cpu_optim.rows", {1, 2, 3, 4});
      if (tiles_) resize_tiles();
      const int native = (16 << static_cast<int>(detail::host_instruction_set())) / element_bytes_;
      vary("cpu_optim.lanes", {2 * native, native, std::max(native / 2, 1)});
      vary("cpu_optim.prefetch", {0, 512, 2048});
      if (!tiles_) vary_memory_traffic();
    } else {
      if (tiles_) vary("tile_steps", {1, 2, 3, 4});
      vary_threads();
    }
    if (is_program) add(without_tiles(), {{"optimize", "false"}});
    return std::move(found_);
  }

 private:
  void find_largest_tiles(const detail::Plan& plan) {
    std::size_t most = 0;
    detail::for_each_task<detail::TiledTask>(plan.step, [&](const detail::TiledTask& tiled) {
      if (tiled.is_set_aside() || tiled.schedule.shape.size() != size_.size() || tiled.body.size() <= most) return;
      most = tiled.body.size();
      tiles_ = tiled.schedule.size();
    });
  }

  void add(Settings base, const Settings& changes) {
    for (const auto& [name, value] : changes) base[name] = value;
    found_.push_back(std::move(base));
  }

  void vary(const std::string& name, std::initializer_list<int> values) {
    for (const int value : values) add(settings_, {{name, concat(value)}});
  }

  /// The text's own sizes of tiles would be refused where there are none.
  [[nodiscard]] Settings without_tiles() const {
    Settings rest = settings_;
    for (const char* name : {"tile", "tile_steps", "tile_shape"}) rest.erase(name);
    if (given_.script().plan.tile_steps) rest["tile_steps"] = "{}";
    if (!given_.script().plan.tile_shape.empty()) rest["tile_shape"] = "{}";
    return rest;
  }

  void switch_tiles() {
    if (tiles_) {
      add(without_tiles(), {{"tile", "false"}});
      return;
    }
    Settings base = without_tiles();
    if (!given_.script().plan.tile) base["tile"] = "true";
    for (const int steps : {given_.device().is_host() ? 8 : 2, 4}) add(base, {{"tile_steps", concat(steps)}});
  }

  void resize_tiles() {
    const auto add_size = [&](const Index& shape, int steps) {
      Settings changes{{"tile_shape", list_of(shape)}};
      if (steps > 1 || tiles_->steps > 1) changes["tile_steps"] = concat(steps);
      if (std::ranges::max(shape) > 0) add(settings_, changes);
    };
    for (int axis = size_.size() - 1; axis >= 0; --axis) {
      const std::int64_t extent = tiles_->shape[axis] > 0 ? std::min(tiles_->shape[axis], size_[axis]) : size_[axis];
      if (extent > 2) add_size(with_entry(tiles_->shape, axis, (extent + 1) / 2), tiles_->steps);
      if (extent < size_[axis])
        add_size(with_entry(tiles_->shape, axis, std::min(2 * extent, size_[axis])), tiles_->steps);
    }
    add_size(tiles_->shape, 2 * tiles_->steps);
    if (tiles_->steps > 1) add_size(tiles_->shape, (tiles_->steps + 1) / 2);
  }

  void vary_memory_traffic() {
    for (const char* value : {"true", "false"}) add(settings_, {{"cpu_optim.streaming_stores", value}});
    if (size_.size() < 2) return;
    const int axis = size_.size() - 2;
    for (const std::int64_t extent : axis == 0 ? Index{512, 2048} : Index{8, 16, 32}) {
      if (extent < size_[axis])
        add(settings_, {{"cpu_optim.block", list_of(with_entry(Index::filled(size_.size(), 0), axis, extent))}});
    }
  }

  void vary_threads() {
    const bool is_line = size_.size() < 2;
    for (const Index& block :
         is_line ? std::vector<Index>{{128}, {512}} : std::vector<Index>{{32, 8}, {64, 4}, {128, 2}, {32, 4}})
      add(settings_, {{"gpu_optim.block", list_of(block)}});
    if (!is_line) vary("gpu_optim.march", {1, 8, 32});
    for (int axis = 0; axis < std::min(size_.size(), 2); ++axis)
      add(settings_, {{"gpu_optim.cells_per_thread", list_of(with_entry(Index::filled(size_.size(), 1), axis, 2))}});
    vary("gpu_optim.min_blocks", {2, 4});
  }

  const Settings& settings_;
  const Subject& given_;
  Index size_;
  std::optional<detail::TileSize> tiles_;
  int element_bytes_ = 1;
  std::vector<Settings> found_;
};

}  // namespace

std::vector<Settings> variations_of(const Settings& settings, const Subject& given, Job& job) {
  return Variations(settings, given, job).list();
}

}  // namespace weft::tool
