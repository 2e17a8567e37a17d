#include "weft/runtime/gpu/pending_work.hpp"

#include <algorithm>

namespace weft::detail {

void PendingWork::await(bool writes, std::optional<void*> stream) {
  const auto conflicts = [&](const Use& use) { return writes || use.writes; };
  for (Use& use : uses_) {
    if (!conflicts(use) || (use.stream == gpu_.stream() && stream == use.stream)) continue;
    if (!use.event) {
      GpuHandle event = gpu_.create_event();
      gpu_.record(event, use.stream);
      use.event = std::move(event);
    }
    if (stream) {
      gpu_.make_wait(*stream, use.event);
    } else {
      gpu_.wait_for(use.event);
    }
  }
  if (!stream) std::erase_if(uses_, conflicts);
}

void PendingWork::note(bool writes, void* stream) {
  const bool own = stream == gpu_.stream();
  // A write comes after all that went before. A read stands for an earlier read once its stream has waited for that:
  // the same handle may by now be another stream, and the list must not grow with every stream that ever read.
  constexpr std::size_t most_uses = 16;
  const bool crowded = uses_.size() >= most_uses;
  const auto superseded = [&](const Use& use) { return writes || (!use.writes && (use.stream == stream || crowded)); };

  GpuHandle event;
  for (Use& use : uses_) {
    if (!superseded(use) || (own && use.stream == stream)) continue;
    if (!writes && !use.event) {
      use.event = gpu_.create_event();
      gpu_.record(use.event, use.stream);
    }
    if (!writes) gpu_.make_wait(stream, use.event);
    if (!own && use.event) event = std::move(use.event);
  }
  std::erase_if(uses_, superseded);

  if (!own) {
    if (!event) event = gpu_.create_event();
    gpu_.record(event, stream);
  }
  uses_.push_back({stream, writes, std::move(event)});
}

}  // namespace weft::detail
