#include "weft/runtime/guard.hpp"

#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/runtime/array_storage.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::detail {

Hold::Hold(std::shared_ptr<ArrayStorage> storage, DType dtype, Intent intent, Device device,
           std::optional<void*> stream)
    : storage_(std::move(storage)),
      rank_(storage_->rank()),
      intent_(intent),
      device_(device),
      addressable_(device.is_host()) {
  if (dtype != storage_->layout().dtype) {
    fail("the array's elements are ", quote(name_of(storage_->layout().dtype)), ", but a guard asks for ",
         quote(name_of(dtype)));
  }
  if (device.is_host() && stream.value_or(nullptr) != nullptr) fail("a guard on the host cannot have a 'stream'");
  if (!device.is_host()) stream_ = stream.value_or(Gpu::of(device).stream());
  buffer_ = storage_->hold(device, intent, stream);
  is_watched_ = intent == Intent::read_write && storage_->watches_ghosts();
}

Hold::Hold(Hold&& other) noexcept
    : storage_(std::move(other.storage_)),
      buffer_(other.buffer_),
      rank_(other.rank_),
      intent_(other.intent_),
      device_(other.device_),
      stream_(other.stream_),
      addressable_(std::exchange(other.addressable_, false)),
      is_watched_(std::exchange(other.is_watched_, false)) {
  other.buffer_.data = nullptr;
}

Hold& Hold::operator=(Hold other) noexcept {
  std::swap(storage_, other.storage_);
  std::swap(buffer_, other.buffer_);
  std::swap(rank_, other.rank_);
  std::swap(intent_, other.intent_);
  std::swap(device_, other.device_);
  std::swap(stream_, other.stream_);
  std::swap(addressable_, other.addressable_);
  std::swap(is_watched_, other.is_watched_);
  return *this;
}

Hold::~Hold() {
  if (storage_) storage_->release(device_, intent_, stream_);
}

std::int64_t Hold::stride(int dimension) const {
  if (dimension < 0 || dimension >= buffer_.dimensions()) {
    fail("there is no stride ", dimension, ": the array has ", buffer_.dimensions(), " axes and component axes");
  }
  return buffer_.strides[dimension];
}

void Hold::note_bare_pointer() const {
  if (is_watched_) storage_->note_bare_pointer(device_);
}

void Hold::expose() const {
  if (storage_ && intent_ != Intent::read) storage_->expose(device_);
}

void Hold::note_touched(const std::int64_t* element) const {
  for (int axis = 0; axis < rank_; ++axis) {
    const std::int64_t ghost = buffer_.ghost[axis];
    if (element[axis] >= buffer_.box.lower[axis] + ghost && element[axis] < buffer_.box.upper[axis] - ghost) continue;
    storage_->note_written(box_of(std::vector(element, element + buffer_.dimensions())));
    return;
  }
}

View Hold::view_to_fill(const Index& ghost) const {
  Box elements = buffer_.interior();
  for (int axis = 0; axis < rank_; ++axis) {
    elements.lower[axis] -= ghost[axis];
    elements.upper[axis] += ghost[axis];
  }
  if (is_watched_) storage_->note_written(elements);
  return {buffer_, rank_, device_};
}

void Hold::refuse_element(const std::int64_t* element, int count) const {
  if (count != buffer_.dimensions()) {
    fail("an element of this array needs ", rank_, " coordinates and then ", buffer_.dimensions() - rank_,
         " component indices, but ", count, " numbers came");
  }
  fail("the element ", Index(std::vector(element, element + count)), " is outside the array, which covers ",
       buffer_.box);
}

void Hold::refuse_access() const {
  if (!storage_) fail("the guard has been moved from");
  fail("the host cannot touch elements on ", quote(concat(device_)), "; take a guard on the host, or use data()");
}

}  // namespace weft::detail
