// What the workloads that use tensors share.
#pragma once

#include <stdexcept>

#include "tools/bench/gpu/rivals.hpp"
#include "tools/bench/harness/lineup.hpp"

namespace weft::bench::workloads {

inline Contender finishing_on(Device device, const Contender& contender) {
  return device.is_host() ? contender : gpu::waited_for(contender, detail::Gpu::of(device));
}

inline void refuse_variants(const Settings& settings) {
  if (!settings.variants.front().name.empty()) throw std::invalid_argument("array code takes no options");
}

}  // namespace weft::bench::workloads
