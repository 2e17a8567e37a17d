#pragma once

#include <vector>

#include "weft/targets/cpu/llvm/node_emitter.hpp"

namespace weft::detail {

/// Emits the prefetches of one cell's code: for the leading edge of each stream, and for the cells of an index list.
class Prefetcher {
 public:
  Prefetcher(Emission& emission, MemoryAccess& memory, NodeEmitter& nodes);

  /// Comes before the cell's own nodes, whose values it overwrites. `row_end` bounds the lane axis.
  void emit(llvm::Value* row_end);

  /// For one of several loops over the same cells, which between them keep the requests flowing evenly.
  void emit_share(std::size_t share, std::size_t shares);

 private:
  void add_leading_places(std::vector<int> places);
  void fetch_listed_cell(llvm::Value* row_end);
  void fetch(llvm::Value* address);

  Emission& emission_;
  MemoryAccess& memory_;
  NodeEmitter& nodes_;
  std::vector<int> leading_places_;
  std::vector<int> listed_places_;
};

}  // namespace weft::detail
