#include "weft/runtime/device.hpp"

#include <cctype>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "weft/ir/core/message.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/runtime/machine.hpp"

namespace weft {
namespace {

constexpr std::string_view device_spellings = "expected cpu, hip, cuda, or a GPU with its number, such as cuda:1";

std::optional<Device> device_named(std::string_view text) {
  std::string name;
  for (const char letter : text) name += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  name.erase(name.find_last_not_of(" \t\r\n") + 1);
  name.erase(0, name.find_first_not_of(" \t"));

  int number = 0;
  if (const std::size_t colon = name.find(':'); colon != std::string::npos) {
    const char* last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + colon + 1, last, number);
    if (error != std::errc() || end != last || number < 0) return std::nullopt;
    name.resize(colon);
  }
  if (name == "cpu" && number == 0) return Device::host();
  if (name == "hip") return Device(Target::Hip, number);
  if (name == "cuda") return Device(Target::Cuda, number);
  return std::nullopt;
}

}  // namespace

Device::Device(Target target, int number) : target_(target), number_(number) {
  if (number < 0) detail::fail("a device's number cannot be negative, but it is ", number);
  if (is_host() && number != 0) detail::fail("the host is device number 0, not ", number);
}

Device Device::parse(std::string_view text) {
  if (const std::optional<Device> device = device_named(text)) return *device;
  detail::fail(detail::quote(text), " is not a device: ", device_spellings);
}

std::string Device::model() const {
  return is_host() ? detail::host_model() : detail::Gpu::of(*this).properties().name;
}

Device default_device() {
  const char* text = std::getenv("WEFT_DEVICE");
  if (text == nullptr || *text == '\0') return Device::host();
  if (const std::optional<Device> device = device_named(text)) return *device;
  detail::fail("'WEFT_DEVICE' is ", detail::quote(text), ": ", device_spellings);
}

std::vector<Device> available_devices() {
  std::vector<Device> devices{Device::host()};
  for (const Target target : {Target::Hip, Target::Cuda}) {
    const int count = detail::Gpu::count(target);
    for (int number = 0; number < count; ++number) devices.emplace_back(target, number);
  }
  return devices;
}

std::ostream& operator<<(std::ostream& out, const Device& device) {
  out << device.target();
  return device.is_host() ? out : out << ':' << device.number();
}

}  // namespace weft
