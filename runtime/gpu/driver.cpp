#include "weft/runtime/gpu/driver.hpp"

#include "weft/ir/core/message.hpp"

namespace weft::detail {

int GpuDriver::attribute(int number, int device) const {
  int value = 0;
  call(device, get_attribute, &value, number, device);
  return value;
}

void GpuDriver::refuse_missing(const char* function) const {
  fail("the library ", quote(library_.path()), " has no function ", quote(function), "; a newer version is needed");
}

void GpuDriver::refuse_status(std::optional<int> device, const char* function, int status) const {
  const std::string place = device ? concat(" on ", quote(concat(Device(target_, *device)))) : "";
  fail(quote(function), " failed", place, " with ", describe(status));
}

}  // namespace weft::detail
