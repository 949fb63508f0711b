#pragma once

// What the request handlers accept, and which of them an operation goes to.

#include <array>

#include "actors/kernel/port.hpp"
#include "actors/operations/notifier.hpp"
#include "actors/operations/snapshot_draft.hpp"
#include "actors/protocols/matching/held_message.hpp"

namespace herald::actors {

struct start_operation {
  start_operation(operation* work) : target(work), kind(work->kind) {}
  friend void handle_in_place(actor& handler, const start_operation& message);

  operation* target;
  action kind; ///< A copy, which the compiler still knows once the turn has been taken.
};

/// Only ever lent. Sends a message of up to 32 bytes if it can leave at once, with no operation.
struct try_message {
  friend void handle_in_place(actor& handler, const try_message& message);

  peer_id to;
  envelope label;
  const memory::buffer* data;
  bool* sent;
};

// Each of the next three is a command, which its sender has counted in the operation.

struct cancel_operation {
  operation* target;
  bool even_if_done;
};

/// Has the operation cancelled at `when`, in place of any earlier deadline.
struct set_deadline {
  operation* target;
  time_point when;
};

/// Sends `listener` to its queue now, if it still waits for the operation.
struct recall_listener {
  static void run(actor& /*owner*/, const void* message) {
    const auto& self = *static_cast<const recall_listener*>(message);
    notifier::recall(*self.target, self.listener);
  }

  operation* target;
  const completion* listener;
};

/// Sends `listener` to its queue once the operation has settled.
struct watch_operation {
  static void run(actor& /*owner*/, const void* message) {
    const auto& self = *static_cast<const watch_operation*>(message);
    notifier::watch(*self.target, *self.listener);
  }

  operation* target;
  completion* listener;
};

/// A communicator has gone here, so no receive will take what waits on its context or comes later.
struct forget_context {
  std::uint64_t context;
};

/// What every actor accepts that works on callers' operations.
struct operation_ports {
  /// Listeners need only the owner's turn, and none of its state.
  template <class Owner>
  static operation_ports of(Owner* owner) {
    return {port<cancel_operation>(owner),
            port<set_deadline>(owner),
            {*owner, watch_operation::run},
            {*owner, recall_listener::run}};
  }

  port<cancel_operation> cancel;
  port<set_deadline> deadline;
  port<watch_operation> watch;
  port<recall_listener> recall;
};

/// The ports of all of a runtime's request handlers: one for each shard of the contexts.
struct request_handlers {
  static constexpr std::size_t count = shard_count;

  struct ports {
    port<start_operation> start;
    port<try_message> attempt;
    operation_ports commands;
    port<forget_context> forget;
  };

  static constexpr std::uint8_t index_for(std::uint64_t context) {
    return context / subcontext_count % shard_count;
  }

  static std::uint8_t index_of(const operation& work) {
    return work.kind <= action::receive_claimed ? index_for(work.match.wanted.context) : 0;
  }

  /// Returns the port that starts an operation. A claimed message's context becomes its receive's.
  const port<start_operation>& route(operation& work) const {
    if (work.kind == action::receive_claimed)
      work.match.wanted.context = work.claimed->label.context;
    return starts[work.kind <= action::receive_claimed ? work.match.wanted.context % context_stride
                                                       : 0];
  }

  const ports& of(const operation& work) const { return each[index_of(work)]; }

  void add(std::uint8_t index, const ports& handler) {
    each[index] = handler;
    all |= handler.start.target().bit();
    for (std::uint64_t context = 0; context < context_stride; ++context) {
      if (index_for(context) == index) starts[context] = handler.start;
    }
  }

  std::array<port<start_operation>, context_stride> starts; ///< By the low bits of a context.
  std::array<ports, count> each;
  actor_set all = 0;
};

} // namespace herald::actors
