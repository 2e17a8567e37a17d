// Users write a Simulation's arrays through guards and kernels of their own, and may or may not set the ghosts as they
// do. This finds out which of them they have set.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "weft/ir/core/cell_set.hpp"
#include "weft/runtime/view.hpp"

namespace weft::detail {

/// Some elements of an array that hold no value yet. Each `memory` is the array's fresh copy, with no work under way.
class UnsetElements {
 public:
  UnsetElements() = default;
  explicit UnsetElements(const std::vector<Box>& boxes);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  [[nodiscard]] bool is_untouched() const { return parts_.empty() || !parts_.front().set; }

  /// Call it before each write, so that an element which changes counts as set.
  void expect_write(const View& memory);

  /// They count as set even if they keep their values.
  void note_written(const Box& elements);

  /// A bare pointer may write the 0 that an element had. To see that, floats hold -0 from when the pointer is given out
  /// until its guard ends. Other types have no such value, and count as set.
  void mark(const View& memory);
  void unmark(const View& memory) { set_marks(memory, false); }
  [[nodiscard]] bool is_marked() const { return marked_; }

  /// Boxes of elements that have all been set.
  [[nodiscard]] std::vector<Box> written(const View& memory);

 private:
  struct Part {
    Box box;
    std::optional<CellSet> set{};     ///< from the first write on
    std::vector<std::byte> values{};  ///< from before that

    /// Adds those that no longer hold their old values, or the marks for them. Returns what they all hold.
    std::vector<std::byte> note_changes(const View& memory, bool is_marked);
  };

  void set_marks(const View& memory, bool marked);

  std::vector<Part> parts_;
  bool marked_ = false;
};

}  // namespace weft::detail
