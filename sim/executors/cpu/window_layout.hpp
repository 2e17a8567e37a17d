// Where the rolling windows of a time block lie in a thread's memory, and where columns leave their edges for the next.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "weft/ir/core/buffer.hpp"
#include "weft/plan/schedule/overlap.hpp"
#include "weft/runtime/memory/host_memory.hpp"
#include "weft/sim/executors/cpu/tile_grid.hpp"
#include "weft/targets/cpu/variant.hpp"

namespace weft::detail {

struct PlacedWindow : RollingWindow {
  Buffer buffer{};         ///< from the lower corner of its cells; the data is not set
  Varies follows = 0;      ///< the axes on which it moves with the tile
  CachedBuffer cached{};   ///< a ring along the march, if a tile reads layers of the tiles before it
  std::int64_t start = 0;  ///< in bytes, within a thread's memory
  std::int64_t bytes = 0;
  std::int64_t component_stride = 0;  ///< in elements
};

/// The edges that one store of a part leaves to the next columns along an axis. A column takes its neighbour's from a
/// slot, and later puts its own there.
struct HandOver {
  int axis = 0;
  std::int64_t start = 0;  ///< in bytes, within the memory for edges
  std::int64_t slot_bytes = 0;
  Index first_place{};   ///< of the tiles that have such an edge
  Index slot_strides{};  ///< by their places; 0 on `axis`
};

struct WindowStore {
  int window = 0;
  int first_component = 0;
  int components = 1;
  Box elements{};  ///< all that the part stores
  Index shift{};   ///< from a tile to the elements that it stores
  Index depth{};   ///< how far below those a column reads
  std::vector<HandOver> hand_overs{};
};

/// What a part does with windows.
struct PartWindows {
  int number = 0;  ///< of the part, within the time block
  std::map<int, int> by_field{};
  std::vector<WindowStore> stores{};
};

class WindowLayout {
 public:
  WindowLayout(const Plan& plan, const TiledTask& task, const TileGrid& grid);

  [[nodiscard]] const std::vector<PlacedWindow>& windows() const { return windows_; }

  [[nodiscard]] std::span<const int> fields() const { return schedule_.scratch; }

  /// Null if the part uses none.
  [[nodiscard]] const PartWindows* of(const TilePart& part) const;

  /// Unless the tiles are skewed or independent.
  [[nodiscard]] const std::optional<Overlap>& overlap() const { return overlap_; }

  /// The axes from the fastest in a window to the slowest.
  [[nodiscard]] const Index& order() const { return order_; }

  [[nodiscard]] std::int64_t thread_bytes() const { return thread_bytes_; }
  void reserve(int threads);
  [[nodiscard]] std::byte* memory_of(int thread) const { return memory_->data() + thread * thread_bytes_; }
  [[nodiscard]] std::byte* edges() const { return edges_->data(); }

 private:
  [[nodiscard]] PlacedWindow shaped(const RollingWindow& window, const FieldPlan& field) const;
  void widen_by_overlap(const Overlap& overlap, std::vector<RollingWindow>& windows) const;
  void place_windows();
  [[nodiscard]] WindowStore store_of(const FieldAccess& access, const TilePart& part, int window);

  const TileGrid& grid_;
  const Schedule& schedule_;
  Index order_;
  std::optional<Overlap> overlap_;
  std::vector<PlacedWindow> windows_;
  std::map<const TilePart*, PartWindows> parts_;
  std::int64_t thread_bytes_ = 0;
  std::int64_t edge_bytes_ = 0;
  int threads_ = 0;
  std::unique_ptr<HostMemory> memory_;
  std::unique_ptr<HostMemory> edges_;
};

/// A window starts on a cache line along its fastest axis, as arrays do, so that their vectors are aligned alike.
std::int64_t line_start(std::int64_t coordinate, DType dtype);

}  // namespace weft::detail
