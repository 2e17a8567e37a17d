#pragma once

#include <map>
#include <string>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// After an exception in mid-step, the fields and symbols that belong to neither that step nor the next.
class TornState {
 public:
  void tear(const Program& program, const Plan& plan, std::int64_t step,
            const std::map<const void*, std::string>& set_by_calls);

  /// The user has given it a value anew.
  void restore(const void* identity) { names_.erase(identity); }
  void restore_all() { names_.clear(); }

  /// Throws unless all have been restored.
  void check(std::string_view function) const;

 private:
  std::map<const void*, std::string> names_;
  std::int64_t step_ = 0;
};

}  // namespace weft::detail
