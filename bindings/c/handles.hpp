// Handles are numbers in a table and not pointers, so that a stale or made-up one can be refused.
#pragma once

#include <cstdint>
#include <memory>

#include "weft/bindings/c/instance.hpp"

namespace weft::detail::c_api {

struct HandleEntry;

std::uint64_t new_handle(std::unique_ptr<Instance> instance);
void free_handle(std::uint64_t id);

/// A handle's instance for the length of one call. Throws if there is none, or if another thread is using it.
class InstanceInUse {
 public:
  explicit InstanceInUse(std::uint64_t id);
  InstanceInUse(const InstanceInUse&) = delete;
  InstanceInUse& operator=(const InstanceInUse&) = delete;
  ~InstanceInUse();

  Instance& operator*() const;

 private:
  HandleEntry* entry_;
};

}  // namespace weft::detail::c_api
