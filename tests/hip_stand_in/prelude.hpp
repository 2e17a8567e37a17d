// HIP's built-in words, for the host's compiler. It includes no standard header, because it is read for every kernel.
#pragma once

#include "abi.hpp"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __shared__ static  // one block runs at a time
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)
#define __HIP__ 1
#define __HIPCC_RTC__ 1

extern "C" {
stand_in::Thread stand_in_thread;
}
#define threadIdx (stand_in_thread.index)
#define blockIdx (stand_in_thread.block)
#define blockDim (stand_in_thread.block_size)
#define gridDim (stand_in_thread.grid_size)
#define warpSize (stand_in_thread.wavefront)

// clang-format off
#define STAND_IN_1(name) double name(double); float name##f(float);
#define STAND_IN_2(name) double name(double, double); float name##f(float, float);
extern "C" {
STAND_IN_1(sqrt) STAND_IN_1(cbrt) STAND_IN_1(fabs) STAND_IN_1(floor) STAND_IN_1(ceil) STAND_IN_1(trunc)
STAND_IN_1(round) STAND_IN_1(rint) STAND_IN_1(nearbyint) STAND_IN_1(exp) STAND_IN_1(exp2) STAND_IN_1(exp10)
STAND_IN_1(expm1) STAND_IN_1(log) STAND_IN_1(log2) STAND_IN_1(log10) STAND_IN_1(log1p) STAND_IN_1(sin) STAND_IN_1(cos)
STAND_IN_1(tan) STAND_IN_1(asin) STAND_IN_1(acos) STAND_IN_1(atan) STAND_IN_1(sinh) STAND_IN_1(cosh) STAND_IN_1(tanh)
STAND_IN_1(asinh) STAND_IN_1(acosh) STAND_IN_1(atanh) STAND_IN_1(erf) STAND_IN_1(erfc) STAND_IN_1(tgamma)
STAND_IN_1(lgamma) STAND_IN_2(pow) STAND_IN_2(atan2) STAND_IN_2(hypot) STAND_IN_2(fmod) STAND_IN_2(remainder)
STAND_IN_2(copysign) STAND_IN_2(fmin) STAND_IN_2(fmax) STAND_IN_2(fdim) STAND_IN_2(nextafter)
double fma(double, double, double);
float fmaf(float, float, float);
}
// clang-format on

inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long long>(a) * b >> 32; }

// One thread runs at a time, so plain operations are atomic and every write is seen at once.
inline void __threadfence() {}
template <class T>
T atomicAdd(T* place, T value) {
  const T old = *place;
  *place = old + value;
  return old;
}
template <class T>
T atomicCAS(T* place, T expected, T value) {
  const T old = *place;
  if (old == expected) *place = value;
  return old;
}

namespace stand_in {

inline int lane() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize; }

template <class T>
T from_lane(T value, int source) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = stand_in_thread.exchange(bits, source);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class Signature, Signature* Kernel>
struct Caller;

template <class... Parameters, void (*Kernel)(Parameters...)>
struct Caller<void(Parameters...), Kernel> {
  static constexpr unsigned long parameter_bytes[] = {sizeof(Parameters)..., 0};

  // A constructor, because only braces evaluate their arguments in order.
  explicit Caller(Parameters&... arguments) { Kernel(arguments...); }
  static void run(void** arguments) { Caller{*static_cast<Parameters*>(*arguments++)...}; }
};

}  // namespace stand_in

inline void __syncthreads() { stand_in_thread.barrier(); }
inline unsigned long long __ballot(int vote) { return stand_in_thread.ballot(vote != 0); }

template <class T>
T __shfl(T value, int source, int width = warpSize) {
  return stand_in::from_lane(value, stand_in::lane() / width * width + (source & (width - 1)));
}
template <class T>
T __shfl_down(T value, unsigned distance, int width = warpSize) {
  const int lane = stand_in::lane();
  return stand_in::from_lane(value, lane % width + static_cast<int>(distance) < width ? lane + distance : lane);
}
template <class T>
T __shfl_up(T value, unsigned distance, int width = warpSize) {
  const int lane = stand_in::lane();
  return stand_in::from_lane(value, lane % width >= static_cast<int>(distance) ? lane - distance : lane);
}
template <class T>
T __shfl_xor(T value, int mask, int width = warpSize) {
  const int lane = stand_in::lane();
  return stand_in::from_lane(value, (lane ^ mask) < (lane / width + 1) * width ? lane ^ mask : lane);
}

#define STAND_IN_ENTRY(kernel, launch_bound, cooperative)      \
  extern "C" const stand_in::Entry stand_in_entry_##kernel = { \
      stand_in::Caller<decltype(::kernel), &::kernel>::run,    \
      stand_in::Caller<decltype(::kernel), &::kernel>::parameter_bytes, launch_bound, cooperative};
