#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// What a ghost cell holds, from best to worst.
enum class Ghosts : std::uint8_t {
  fixed,   ///< the user's value, where there is no boundary rule
  stored,  ///< the value of one of the Program's stages, where there is no boundary rule
  fresh,   ///< a rule's value, until the interior is written
  given,   ///< the user's value, where a rule's is meant
  stale,
  undefined,
};

constexpr bool is_readable(Ghosts kind) { return kind <= Ghosts::fresh; }

/// What each ghost cell of one component holds. Copies are cheap to make and to compare.
class GhostMap {
 public:
  struct Zone {
    Box cells;
    Ghosts kind;
  };

  /// All are undefined.
  explicit GhostMap(const FieldPlan& field);

  /// They cover the ghosts, and do not overlap.
  [[nodiscard]] std::span<const Zone> zones() const { return *zones_; }

  /// Of the ghosts among these cells; `fixed` if there are none.
  [[nodiscard]] Ghosts worst_in(const Box& cells) const;

  void assign(const Box& cells, Ghosts kind);
  void replace(const Box& cells, Ghosts from, Ghosts to);

  /// What a write to the interior does.
  void make_stale();

  /// Where two paths meet, a cell holds the worse of the two.
  void join(const GhostMap& other);

  friend bool operator==(const GhostMap& a, const GhostMap& b);

 private:
  template <class Rule>
  void change(const Box& cells, const Rule& rule);

  std::shared_ptr<const std::vector<Zone>> zones_;
};

/// One for each component, or none if the field has no ghosts to follow.
using FieldGhosts = std::vector<GhostMap>;

/// For each field of a plan.
using GhostState = std::vector<FieldGhosts>;

FieldGhosts undefined_ghosts(const FieldPlan& field);

/// The user has set them all.
FieldGhosts users_ghosts(const FieldPlan& field);

void make_stale(FieldGhosts& ghosts);

/// All the ghosts beyond a face, with its edges and corners.
Box beyond_face(const FieldPlan& field, int face);

/// The same without its edges and corners.
Box on_face(const FieldPlan& field, int face);

/// Gives the cells one kind beyond the faces that have no boundary rule, and another beyond those that have one.
void assign_by_rule(const FieldPlan& field, int component, const Box& cells, Ghosts without_rule, Ghosts with_rule,
                    GhostMap& map);

}  // namespace weft::detail
