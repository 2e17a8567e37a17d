// What exported HIP uses of the runtime, for the host's compiler. The threads of a launch run one after another.
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define __global__
#define __device__
#define __launch_bounds__(threads)

struct dim3 {
  explicit dim3(unsigned along_x = 0) : x(along_x) {}
  unsigned x;
};
static dim3 threadIdx, blockIdx, gridDim;

template <class Kernel, class... Arguments>
void hipLaunchKernelGGL(Kernel kernel, dim3 blocks, dim3 threads, int, void*, Arguments... arguments) {
  gridDim = blocks;
  for (blockIdx.x = blocks.x; blockIdx.x-- > 0;) {
    for (threadIdx.x = threads.x; threadIdx.x-- > 0;) kernel(arguments...);
  }
}

template <class T>
void atomicAdd(T* place, T value) {
  *place += value;
}
template <class T>
T atomicCAS(T* place, T expected, T value) {
  return __sync_val_compare_and_swap(place, expected, value);
}

using hipStream_t = void*;
enum { hipSuccess, hipMemcpyDeviceToHost, hipMemcpyHostToDevice };

inline int hipGetLastError() { return hipSuccess; }
inline int hipStreamSynchronize(hipStream_t) { return hipSuccess; }
inline int hipMalloc(void** place, size_t bytes) { return (*place = malloc(bytes)) == nullptr; }
inline int hipFree(void* place) { return free(place), hipSuccess; }
inline int hipMemcpy(void* to, const void* from, size_t bytes, int) { return memcpy(to, from, bytes), hipSuccess; }
inline int hipMemcpyAsync(void* to, const void* from, size_t bytes, int kind, hipStream_t) {
  return hipMemcpy(to, from, bytes, kind);
}
