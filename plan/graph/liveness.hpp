// Which versions of the step graph are read, and for how long. It finds dead stores, the temporaries that may be
// inlined or kept for one tile only, and those that may share an array.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

class Liveness {
 public:
  /// A task for which `is_optional` holds counts as a reader only if one of its own outputs is live.
  explicit Liveness(const Plan& plan, const std::function<bool(const Task&)>& is_optional = {});

  /// The tasks that take the version, the live versions that forward it, and the next step.
  [[nodiscard]] int readers(Version version) const { return readers_[version]; }
  [[nodiscard]] bool is_live(Version version) const { return readers_[version] > 0; }

  /// The temporaries whose values neither enter these tasks nor leave them.
  [[nodiscard]] std::vector<int> temporaries_within(std::span<const Task> tasks) const;

  /// The positions, in the order written, of the first and the last task that need a temporary's array.
  struct Lifetime {
    int first = 0;
    int last = 0;
  };

  /// By field. A temporary that is only ever scratch needs no array.
  [[nodiscard]] std::map<int, Lifetime> lifetimes() const;

 private:
  const Plan& plan_;
  std::vector<int> readers_;
};

}  // namespace weft::detail
