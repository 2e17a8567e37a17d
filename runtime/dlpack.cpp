#include "weft/runtime/dlpack.hpp"

#include <cstddef>

#include "weft/ir/core/message.hpp"
#include "weft/runtime/memory/layout.hpp"

namespace weft::detail {
namespace {

std::uint8_t dlpack_code(DType type) {
  constexpr std::uint8_t boolean_code = 6;  // kDLBool, which older headers lack
  if (type == boolean) return boolean_code;
  if (type == bf16) return kDLBfloat;
  if (is_float(type)) return kDLFloat;
  return is_signed_integer(type) ? kDLInt : kDLUInt;
}

DType dtype_from_dlpack(DLDataType given) {
  for (const DType type : {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64}) {
    if (given.code == dlpack_code(type) && given.bits == 8 * size_of(type) && given.lanes == 1) return type;
  }
  fail("a DLPack tensor's 'dtype' (code ", +given.code, ", ", +given.bits, " bits, ", given.lanes,
       " lanes) is not a boolean, an integer or a real of 8 to 64 bits");
}

Device device_from_dlpack(DLDevice given) {
  switch (given.device_type) {
    case kDLCPU:
    case kDLCUDAHost:
    case kDLROCMHost: return Device::host();
    case kDLCUDA:
    case kDLCUDAManaged: return Device(Target::Cuda, given.device_id);
    case kDLROCM: return Device(Target::Hip, given.device_id);
    default:
      fail("a DLPack tensor's 'device' is of type ", static_cast<int>(given.device_type),
           ": expected CPU, CUDA or ROCm");
  }
}

View view_of_tensor(const DLTensor* tensor, bool read_only, const DlpackOptions& options) {
  if (tensor == nullptr) fail("the DLPack tensor is null, or its major version is not 1");
  if (tensor->ndim < 0 || tensor->ndim > Index::capacity) {
    fail("a DLPack tensor has ", tensor->ndim, " dimensions, but the limit is ", Index::capacity);
  }
  ViewOptions layout{.ghost = options.ghost, .origin = options.origin, .device = device_from_dlpack(tensor->device)};
  Index extents;
  for (int dimension = 0; dimension < tensor->ndim; ++dimension) {
    extents.push_back(tensor->shape[dimension]);
    if (tensor->strides != nullptr) layout.strides.push_back(tensor->strides[dimension]);
  }
  if (layout.strides.empty()) layout.order = Order::C;

  auto [shape, components] = split_components("a DLPack tensor", extents, options.component_axes);
  layout.components = components;
  for (int axis = 0; axis < shape.size() && options.ghost.fits_rank(shape.size()); ++axis) {
    if (options.ghost[axis] > shape[axis] / 2)
      fail("a DLPack tensor of shape ", extents, " is too small for its 'ghost'");
    shape[axis] -= 2 * std::max<std::int64_t>(options.ghost[axis], 0);
  }
  void* data = tensor->data == nullptr ? nullptr : static_cast<std::byte*>(tensor->data) + tensor->byte_offset;
  const DType type = dtype_from_dlpack(tensor->dtype);
  return read_only ? View(static_cast<const void*>(data), type, shape, layout) : View(data, type, shape, layout);
}

}  // namespace

GuardedTensor::GuardedTensor(Hold hold)
    : hold_(std::move(hold)), shape_(hold_.view().buffer().box.shape()), strides_(hold_.strides()) {}

DLTensor GuardedTensor::tensor() {
  const Device device = hold_.device();
  const DLDeviceType gpu = device.target() == Target::Cuda ? kDLCUDA : kDLROCM;
  return {.data = hold_.view().buffer().data,
          .device = {device.is_host() ? kDLCPU : gpu, device.number()},
          .ndim = shape_.size(),
          .dtype = {dlpack_code(hold_.dtype()), static_cast<std::uint8_t>(8 * size_of(hold_.dtype())), 1},
          .shape = shape_.begin(),
          .strides = strides_.begin(),
          .byte_offset = 0};
}

Array import_tensor(const DLTensor* tensor, bool read_only, const DlpackOptions& options,
                    const std::function<void()>& deleter) {
  std::optional<View> view;
  try {
    view = view_of_tensor(tensor, read_only, options);
  } catch (...) {
    deleter();
    throw;
  }
  return Array::adopt(*view, deleter);
}

}  // namespace weft::detail
