#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "weft/targets/gpu/schedule.hpp"

namespace weft::detail {

/// Joins a tile's accesses to neighbouring elements into aligned ones of up to 16 bytes.
class WideAccesses {
 public:
  WideAccesses(const Body& tile, const GpuVariant& variant, Prelude& prelude, CellPrinter& cell, SourceWriter& out)
      : tile_(tile), variant_(variant), prelude_(prelude), cell_(cell), out_(out) {}

  /// Defines those loads behind the roots that can be joined. Nothing is read past the ends of what a row needs.
  void load(std::span<const NodeId> roots);

  /// Prints every store of the tile.
  void store_all();

 private:
  /// Loads or stores by their offset along a row.
  using Row = std::map<std::int64_t, int>;

  /// The place with its offset along the row set to 0, and that offset, if wide accesses can reach it.
  [[nodiscard]] std::optional<std::pair<Place, std::int64_t>> split(int place) const;
  /// The most elements that an aligned access from this offset can take, up to `available`.
  [[nodiscard]] int width_at(int field, std::int64_t offset, std::int64_t available) const;
  [[nodiscard]] std::string address(Place start, std::int64_t offset) const;
  std::string vector_type(int field, int width);

  void load_row(const Place& start, const Row& loads);
  void store_row(const Place& start, const Row& stores);
  void store_together(const Place& start, Row::const_iterator first, int width);

  const Body& tile_;
  const GpuVariant& variant_;
  Prelude& prelude_;
  CellPrinter& cell_;
  SourceWriter& out_;
};

}  // namespace weft::detail
