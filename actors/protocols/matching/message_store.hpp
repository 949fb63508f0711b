#pragma once

#include "actors/channel/flow_control.hpp"
#include "actors/protocols/matching/held_message.hpp"

namespace herald::actors {

/// The memory of the messages that have come before their receives.
class message_store {
public:
  message_store(memory::counter_page& page, const channel& frames, flow_control& credit);

  /// The message has room for its payload, if that is eager.
  held_message& hold(const held_message& description);

  /// The same for an eager message that has taken no credit, and that no sender can withdraw.
  held_message& hold_unpaid(const envelope& label, peer_id peer, std::uint64_t size);

  /// Frees a message, and gives back the credit that paid for it.
  void discard(held_message& message);

  /// Only frees it, for a runtime that is ending.
  void free(held_message& message) { pool_.give(&message, message.block_bytes()); }

  /// How many are held without their payloads.
  std::size_t envelopes() const { return envelopes_; }

private:
  const channel& frames_;
  flow_control& credit_;
  memory::block_pool pool_;
  std::size_t envelopes_ = 0;
  memory::counter arrivals_;
  memory::counter budget_used_;
  memory::counter pool_used_;
  memory::counter pool_spare_;
};

} // namespace herald::actors
