#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "weft/ir/core/target.hpp"

namespace weft {

/// The host or one GPU. It is only a name: whether the GPU exists shows when it is first used.
class Device {
 public:
  /// The host.
  constexpr Device() = default;
  explicit Device(Target target, int number = 0);

  static constexpr Device host() { return {}; }

  /// Reads `cpu`, `hip`, `cuda`, `hip:1` and the like.
  static Device parse(std::string_view text);

  [[nodiscard]] Target target() const { return target_; }
  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] bool is_host() const { return target_ == Target::Cpu; }

  /// What its maker calls it, such as "NVIDIA H200".
  [[nodiscard]] std::string model() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  Target target_ = Target::Cpu;
  int number_ = 0;
};

/// The device that the environment variable WEFT_DEVICE names, or the host if it is unset.
Device default_device();

/// The host, then every GPU that can be used.
std::vector<Device> available_devices();

/// Prints `cpu`, `hip:0` or `cuda:1`.
std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace weft
