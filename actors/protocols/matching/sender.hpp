#pragma once

#include <functional>
#include <map>

#include "actors/channel/bulk_transfer.hpp"
#include "actors/channel/flow_control.hpp"
#include "actors/protocols/matching/message_log.hpp"

namespace herald::actors {

/// What both halves of a request handler work with.
struct matching_parts {
  channel& frames;
  flow_control& credit;
  bulk_transfer& bulk;
  notifier& completions;
  message_log log;
};

/// The sending half of a request handler.
///
/// A small message goes eagerly, with its payload, and pays for that with credit. When the credit
/// runs out, sends wait here while the receiver is asked for more. If its budget is spent, they go
/// as large messages always do: a request to send first, and the payload once that has matched.
class sender : matching_parts {
public:
  sender(const matching_parts& parts, std::size_t eager_limit_bytes)
      : matching_parts(parts), eager_limit_bytes_(eager_limit_bytes) {}

  void start(operation& send);

  // Early exits from that, for an `action::send` that can go eagerly now. The first needs no
  // operation, and works only if the transport takes the message at once.
  bool try_at_once(peer_id peer, const envelope& label, const memory::buffer& data);
  bool try_eagerly(operation& send);

  bool try_paying_for_eager(link& to, std::size_t bytes) const {
    return bytes <= eager_limit_bytes_ && flow_control::try_pay(to, eager_cost(bytes));
  }

  /// Ends one of the send's commands, now or when the receiver has answered.
  void cancel(operation& send);

  /// The same at its deadline, which does not wait for a receiver that has stopped.
  void expire(operation& send, time_point now);

  /// Sends what has been waiting for credit.
  void on_credit(link& to);
  void on_withdrawn(link& from, std::uint64_t number, bool is_gone);
  void on_peer_lost(link& with);

  struct ending {
    outcome result = outcome::success;
    const peer_failure* failure = nullptr;
  };
  using judge = std::function<ending(operation&)>;

  /// Ends the sends that have not left, and for which `ending_of` gives an error.
  void end_waiting(const judge& ending_of);

  /// The same for all that are unmatched. One that has left ends when its receiver has dropped it.
  void end_unmatched(const judge& ending_of);

  /// Makes the link to a peer, if there is none, by asking it for credit.
  void connect(peer_id peer);

  /// True while a send awaits its receiver on a context that agrees with `context` but in `ignore`.
  bool has_unmatched(std::uint64_t context, std::uint64_t ignore) const;

  bool is_withdrawing() const { return !withdrawing_.empty(); }

  /// What holds up a send that is not done.
  pending_entry::state state_of(const operation& send) const;

private:
  link* link_for_eager(peer_id peer, std::size_t bytes) const;
  bool transmit(link& to, operation& send);
  void number(link& to, operation& send);
  void send_eagerly(link& to, operation& send, action how);
  [[gnu::noinline]] void request_to_send(link& to, operation& send);
  bool withdraw(link& to, const operation& send, operation* cancelled);

  const std::size_t eager_limit_bytes_;

  /// By peer and number. Null for a send that `end_unmatched` has chosen.
  std::map<std::pair<peer_id, std::uint64_t>, operation*> withdrawing_;
};

} // namespace herald::actors
