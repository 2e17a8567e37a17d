// Lesson 6: the GPU, and native pointers. Run it with WEFT_DEVICE=hip or cuda. On the CPU it works too, and copies
// nothing. cuda/cublas_thrust.cu goes on to hand the pointers to cuBLAS and Thrust.
#include <weft/weft.hpp>

#include <iostream>

#include "checks.hpp"

using namespace weft;

int main() {
  Checks checks;
  const Device device = default_device();
  std::cout << "Running on " << device << '\n';
  const int one_on_a_gpu = device == Device::host() ? 0 : 1;

  // The target is all that tells a GPU kernel from a CPU kernel.
  const Field x("x", 1);
  const Kernel add_one = compile(create_kernel(x() += 1, {.target = device.target()}));

  // An Array knows which devices hold its latest values. You reach them through a guard, which says what you will do:
  // `read`, `read_write` or `overwrite`. With no argument, that is on the host.
  constexpr int n = 1000;
  Array array({n});
  {
    const auto host = array.overwrite<double>();
    for (int i = 0; i < n; ++i) host(i) = i;
  }

  // The first call uploads the array. Calls return before the GPU has finished, and guards wait for them.
  for (int i = 0; i < 100; ++i) add_one({{x, array}});
  checks.that("100 calls share at most one upload", array.transfers().uploads == one_on_a_gpu);

  {
    // A guard for the device gives the pointer and the stream that another library needs. Nothing is copied.
    const auto native = array.read_write<double>(device);
    double* pointer = native.data();
    std::cout << "The array is at " << pointer << ", with the stream " << native.stream() << '\n';

    // It works the other way too: a View takes anybody's device pointer. This one is every second element.
    add_one({{x, View(pointer, {n / 2}, {.strides = {2}, .device = device})}});

    // While the pointer is out, Weft will not touch the array behind your back.
    try {
      add_one({{x, array}});
      checks.that("a guarded array is refused", false);
    } catch (const Error& error) {
      std::cout << "Refused, as it should be: " << error.what() << '\n';
    }
  }
  checks.that("nothing has come back to the host yet", array.transfers().downloads == 0);

  checks.that("an even element was raised 101 times", array.read<double>()(10) == 111);
  checks.that("an odd element was raised 100 times", array.read<double>()(11) == 111);
  checks.that("the two reads share at most one download", array.transfers().downloads == one_on_a_gpu);
  return checks.verdict();
}
