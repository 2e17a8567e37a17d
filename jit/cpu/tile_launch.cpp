#include "weft/jit/cpu/tile_launch.hpp"

#include <chrono>
#include <utility>

#include "weft/jit/cpu/launch_hints.hpp"

namespace weft::detail {

TileLaunch::TileLaunch(const Executable& executable, const Body& body, Invocation invocation, CpuUse use,
                       std::vector<FieldHint> hints)
    : executable_(executable), body_(body), usual_(std::move(invocation)) {
  usual_.hints = std::make_shared<LaunchHints>();
  usual_.hints->use = use;
  usual_.hints->fields = std::move(hints);
  launch_ = executable.prepare(usual_);
  // Without the hints, Weft's launch is only good for the cells that it was prepared for.
  if (const auto* own = dynamic_cast<const CpuLaunch*>(launch_.get()); own != nullptr && own->is_part()) {
    own_ = own;
    scalars_ = own_->scalars();
  } else {
    for (const Scalar scalar : usual_.scalars) scalars_.push_back(scalar.bits());
  }
}

void TileLaunch::replace(Fields& fields, int position, const Buffer& buffer) const {
  if (own_ == nullptr) {
    if (fields.buffers.empty()) fields.buffers = usual_.buffers;
    fields.buffers[position] = buffer;
  } else {
    if (fields.words.empty()) fields.words = own_->fields();
    point_to(buffer, own_->variant().fields[position], fields.words[position]);
  }
}

void TileLaunch::run_part(const Box& part, std::span<const std::uint64_t> scalars, std::span<Total> totals,
                          const Fields& fields) const {
  if (busy_ == nullptr) {
    compute(part, scalars, totals, fields);
    return;
  }
  const auto start = std::chrono::steady_clock::now();
  compute(part, scalars, totals, fields);
  *busy_ += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

void TileLaunch::compute(const Box& part, std::span<const std::uint64_t> scalars, std::span<Total> totals,
                         const Fields& fields) const {
  std::vector<Total> unwanted;
  for (std::size_t i = totals.size(); i < body_.reductions.size(); ++i)
    unwanted.emplace_back(body_.reductions[i].combine, body_[body_.reductions[i].value].type, false);
  if (totals.empty()) totals = unwanted;
  if (own_ == nullptr) {
    run_through_interface(part, scalars, totals, fields);
  } else {
    own_->run_part(part, scalars, totals, fields.words);
  }
}

void TileLaunch::run_through_interface(const Box& part, std::span<const std::uint64_t> scalars, std::span<Total> totals,
                                       const Fields& fields) const {
  if (has_failed_) return;
  try {
    Invocation invocation = usual_;
    invocation.cells = part;
    for (std::size_t i = 0; i < scalars.size(); ++i)
      invocation.scalars[i] = Scalar::from_bits(invocation.scalars[i].dtype(), scalars[i]);
    if (!fields.buffers.empty()) invocation.buffers = fields.buffers;
    run_into(*executable_.prepare(invocation), totals, nullptr);
  } catch (...) {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }
}

std::exception_ptr TileLaunch::take_failure() const {
  has_failed_ = false;
  return std::exchange(failure_, nullptr);
}

}  // namespace weft::detail
