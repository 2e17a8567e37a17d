#pragma once

#include <span>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// In a message, where each patch starts at a multiple of 8 bytes.
std::int64_t patch_bytes(const Plan& plan, const Patch& patch);

/// If only changes arrive, the message holds the old values and then the new.
std::int64_t message_bytes(const Plan& plan, const Exchange& exchange, std::span<const Move> moves);

/// What a process sends to others.
struct Traffic {
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};

Traffic traffic_of(const Plan& plan, const Exchange& exchange);

/// Of each task of the block once.
Traffic traffic_of(const Plan& plan, const Block& block);

}  // namespace weft::detail
