#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <utility>

#include "weft/ir/core/tag.hpp"

namespace weft {

struct Cost {
  std::int64_t flops = 0;  ///< float arithmetic; a math function is one and an fma two
  std::int64_t bytes = 0;  ///< read and written, were each kernel to move each element once
  double seconds = 0;      ///< of a profiled run
  bool estimated = false;  ///< some of `seconds` is a share of a measurement, split by flops and bytes

  Cost& operator+=(const Cost& other);
  friend bool operator==(const Cost&, const Cost&) = default;
};

/// What the tags of one kind cost. The exclusive parts, `shared` and `untagged` add up to `total`.
class CostReport {
 public:
  explicit CostReport(std::string kind) : kind_(std::move(kind)) {}

  /// Adds work that lies under exactly these tags.
  void add(const TagSet& owners, const Cost& cost) { parts_[owners] += cost; }
  CostReport& operator+=(const CostReport& other);

  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] TagSet tags() const;

  /// The work under this tag and no other.
  [[nodiscard]] Cost exclusive(const Tag& tag) const;

  /// All the work under this tag, shared or not.
  [[nodiscard]] Cost inclusive(const Tag& tag) const;

  /// The work under several tags.
  [[nodiscard]] Cost shared() const;
  [[nodiscard]] Cost untagged() const;
  [[nodiscard]] Cost total() const;

  /// The work under each set of tags.
  [[nodiscard]] const std::map<TagSet, Cost>& parts() const { return parts_; }

 private:
  std::string kind_;
  std::map<TagSet, Cost> parts_;
};

/// Prints a table. `~` marks an estimated time.
std::ostream& operator<<(std::ostream& out, const CostReport& report);

}  // namespace weft
