// One thread of a reduction into a field, as C statements. They use these variables, besides those of a CellPrinter:
//
//   lower<axis>, count<axis>     the first coordinate, and the number of cells
//   thread<axis>, threads<axis>  along a reduced axis, its piece and their number; along another, its elements
//   sums                         a `u64*` to `words_of_stores` words for each element and piece, if there are several
//   pieces width                        0 to gather the cells. Otherwise the thread joins up to `pieces_joined_at_once`
//                                partial results, which leaves `width` pieces.
//
// So the caller runs all threads with the width 0, and then with each of `joining_widths`. The last run stores.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/targets/c/cell_printer.hpp"

namespace weft::detail {

inline constexpr int pieces_joined_at_once = 64;

/// On a GPU the reduced axes are cut until there are this many threads, or a thread has this few cells.
inline constexpr std::int64_t most_gathering_threads = 1 << 18;
inline constexpr std::int64_t fewest_gathered_cells = 16;

/// The powers of `pieces_joined_at_once` below `pieces`, the largest first.
std::vector<std::int64_t> joining_widths(std::int64_t pieces);

/// The words of one total for each of the body's reducing stores.
int words_of_stores(const Body& body);

struct PieceStyle {
  std::vector<int> axes{};  ///< the fastest in memory first
  std::string_view index_type = "i64";
  bool interleaved = true;    ///< neighbouring cells go to neighbouring threads, as a GPU wants
  int run = 1;                ///< the elements that a thread takes along the fastest axis, unless that is reduced
  std::string_view totals{};  ///< what stands before each `total_name`
  int unrolled = 0;           ///< the turns of the innermost loop over cells that a GPU takes at once; 0 leaves it open
};

/// `pass` is one of `reduction_passes`.
void print_piece(const Body& pass, const Addressing& addressing, const PieceStyle& style, const ScalarPrinter& scalars,
                 SourceWriter& out);

}  // namespace weft::detail
