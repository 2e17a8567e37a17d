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

  /// A bare pointer may write the value that an element had. To see that, the elements hold a mark from when the
  /// pointer is given out until its guard ends, and then get their values back.
  void mark(const View& memory);
  void unmark(const View& memory);
  [[nodiscard]] bool is_marked() const { return marked_; }

  /// A guard on the host is about to give this element out.
  void note_touched(const View& memory, const Index& element);

  /// Boxes of elements that have all been set.
  [[nodiscard]] std::vector<Box> written(const View& memory);

 private:
  struct Part {
    Box box;
    std::optional<CellSet> set{};     ///< from the first write on
    std::vector<std::byte> values{};  ///< from before that

    /// Adds those that no longer hold the mark, or else their old values. Returns what they all hold.
    std::vector<std::byte> note_changes(const View& memory, const std::uint64_t* mark);
  };

  std::vector<Part> parts_;
  bool marked_ = false;
};

}  // namespace weft::detail
