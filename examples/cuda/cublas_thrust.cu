// One array passes from a Weft kernel to cuBLAS, to Thrust and back, and never leaves the GPU.
#include <cublas_v2.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <algorithm>
#include <iostream>
#include <weft/weft.hpp>

using namespace weft;

namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

}  // namespace

int main() {
  const Device gpu(Target::Cuda);
  const std::vector<Device> devices = available_devices();
  if (std::find(devices.begin(), devices.end(), gpu) == devices.end()) {
    std::cout << "skipped: there is no NVIDIA GPU\n";
    return 77;
  }

  constexpr int n = 1 << 20;
  const Array array({n});
  const Field x("x", 1);
  const Symbol error("error");
  const Kernel count_up = compile(create_kernel({x() = coord(0)}, {.target = Target::Cuda}));
  count_up({{x, array}});

  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));
  {
    // The guard has the native pointer, and the stream that Weft's later work waits for.
    const auto native = array.read_write<double>(gpu);
    const auto stream = static_cast<cudaStream_t>(native.stream());
    const double factor = -2;
    check(cublasSetStream(blas, stream));
    check(cublasDscal(blas, n, &factor, native.data(), 1));
    thrust::sort(thrust::cuda::par.on(stream), native.data(), native.data() + n);
  }
  check(cublasDestroy(blas));

  const Kernel compare =
      compile(create_kernel({set_max(error, abs(x() - 2 * (coord(0) - (n - 1))))}, {.target = Target::Cuda}));
  const double largest = compare({{x, array}}).get<double>(error);
  const Transfers transfers = array.transfers();
  std::cout << gpu.model() << ": error " << largest << " after " << transfers.uploads << " uploads and "
            << transfers.downloads << " downloads\n";
  return largest == 0 && transfers.uploads == 0 && transfers.downloads == 0 ? 0 : 1;
}
