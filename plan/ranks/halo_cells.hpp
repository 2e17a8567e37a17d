#pragma once

#include <map>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Some cells of each field for each process, such as those of other owners of which it has the current values.
class HaloCells {
 public:
  explicit HaloCells(const Plan& plan) : fields_(plan.fields.size()) {}

  /// Returns the pieces that were not among them yet.
  BoxSet add(int process, const Patch& patch);

  void remove(const FieldAccess& store);
  void remove_field(int field) { fields_[field].clear(); }
  void rotate(const RotateTask& task) { rotate_entries(task, fields_); }

  /// Keeps only what the other has too, in all fields or in one.
  void intersect(const HaloCells& other);
  void intersect(const HaloCells& other, int field);

  /// Calls `visit` with each process and patch.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int field = 0; field < std::ssize(fields_); ++field) {
      for (const auto& [key, boxes] : fields_[field]) {
        for (const Box& cells : boxes) visit(key.second, Patch{field, key.first, cells});
      }
    }
  }

 private:
  /// For each field, by component and process.
  std::vector<std::map<std::pair<int, int>, BoxSet>> fields_;
};

}  // namespace weft::detail
