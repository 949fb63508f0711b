#pragma once

// A receipt is an operation that stands for other work, such as a collective or a flush. So callers
// and event loops wait for all kinds of work in one way. No actor owns it: any thread may call
// these. Its count of commands is a lock meanwhile, so it settles only after the last touch.

#include "actors/operations/held_locks.hpp"
#include "actors/operations/operation.hpp"

namespace herald::actors::receipt {

/// Makes it pending. `context` is the schedule that it stands for, if any.
inline void issue(operation& target, void* context = nullptr) {
  target.kind = action::receipt;
  target.reply_context = context;
  target.match.wanted.context = world_context;
  target.begin();
  target.done.store(false, std::memory_order_relaxed);
}

/// Tells those who watch that it stands for a lock of the region with this context.
inline void await_lock(operation& target, std::uint64_t context, const lock_claim& wanted) {
  target.match.wanted = {context, wanted.encode(), 0};
}

inline bool awaits_lock(const operation& target) {
  return target.kind == action::receipt && target.match.wanted.context != world_context;
}

void complete(operation& target);

/// Sends `listener` to its queue once the receipt is complete.
void watch(operation& target, completion& listener);

/// Sends `listener` to its queue now, if it still waits.
void recall(operation& target, const completion& listener);

} // namespace herald::actors::receipt
