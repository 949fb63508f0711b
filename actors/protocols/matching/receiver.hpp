#pragma once

#include <deque>
#include <span>

#include "actors/operations/communicator_table.hpp"
#include "actors/protocols/matching/extension.hpp"
#include "actors/protocols/matching/message_store.hpp"
#include "actors/protocols/matching/posted_queue.hpp"
#include "actors/protocols/matching/queue_gauge.hpp"
#include "actors/protocols/matching/sender.hpp"
#include "actors/protocols/matching/unexpected_queue.hpp"

namespace herald::actors {

/// The receiving half of a request handler: brings messages and receives together, whichever of the
/// two comes first.
class receiver : matching_parts {
public:
  using operation_test = std::function<bool(const operation&)>;
  using message_test = std::function<bool(const held_message&)>;

  receiver(const matching_parts& parts, kernel& shared, const extension_list& extensions,
           std::size_t max_envelopes, const communicator_table& communicators);
  receiver(const receiver&) = delete;
  receiver& operator=(const receiver&) = delete;
  ~receiver();

  /// Starts a receive, a probe or a claim.
  void start(operation& receive);

  /// An early exit from that, for an `action::receive` that has nothing to do but wait.
  bool try_posting(operation& receive);

  void cancel(operation& receive);

  /// `payload` is as much of the message as has come so far.
  void on_eager(link& from, const frame::header& header, frame::bytes payload, wire::type kind,
                std::size_t size);

  /// Does what `on_eager` would for the leading frames that are whole messages for the oldest
  /// receives, but keeps the accounts once for all. Returns how many that was.
  [[gnu::noinline, gnu::flatten]] std::size_t take_in_order(
      link& from, protocol_id id, std::span<const transport::frame_view> burst);

  /// Copies one of this rank's own messages, if the oldest receive is for it. Returns whether it
  /// has.
  bool take_from_self(link& own, const envelope& label, const memory::buffer& data);

  void on_request_to_send(link& from, const frame::header& header, frame::bytes payload);

  /// Ends a long eager message: it is whole, or its peer has been lost.
  void end_message(const link& from);

  /// Drops a message if it is still unmatched, and says whether it was.
  bool withdraw(const link& from, const envelope& label, std::uint64_t number);

  /// Drops a communicator's unreceived messages, now and as they come. Those whose senders wait for
  /// an answer stay, until the sends are cancelled.
  void forget(std::uint64_t context);

  const posted_queue& posted() const { return posted_; }
  const unexpected_queue& unexpected() const { return unexpected_; }

  // For extensions, in receiver_extensions.cpp.

  /// Takes waiting receives and probes out of matching, for the caller to end.
  std::vector<operation*> take_waiting(const operation_test& chosen);

  bool has_message_for(const operation& receive) {
    return !unexpected_.empty() && unexpected_.find(receive.match) != nullptr;
  }

  /// Adds a message that has come over no link.
  void announce(const envelope& label, std::string_view text, peer_id from = {});

  /// Takes back such a message. Returns false if it has been received.
  bool retract(const envelope& label);

  /// Holds a message that has just come, out of matching. Returns null if it has been refused.
  held_message* intercept(link& from, const frame::header& header, frame::bytes payload);

  /// Takes unmatched messages out of matching, and returns them in order.
  std::vector<held_message*> intercept_if(const message_test& chosen);

  /// An intercepted message like the original, whose payload the caller fills. Throws
  /// `std::bad_alloc`.
  held_message& blank_for(const held_message& original);

  /// An intercepted message ends in one of these, or in a `receive_claimed`. `answer` is for a
  /// sender that awaits one.
  void admit(held_message& message);
  void dismiss(held_message& message, std::optional<outcome> answer);

  /// Counts the receives that are posted on a context, and its messages that are out of matching.
  std::size_t loose_ends_on(std::uint64_t context) const;

private:
  /// Where the rest of a peer's long eager message goes. With neither, it is dropped.
  struct partial_message {
    operation* receive = nullptr;
    held_message* message = nullptr;
  };

  void wait_for_match(operation& receive);
  bool may_meet_obstacle(const operation& receive) const;
  [[gnu::cold, gnu::noinline]] const peer_failure* obstacle_to(const operation& receive) const;
  void post(operation& receive);
  operation* take_receive(const envelope& label);
  void note_unposted(operation& receive);
  std::uint64_t note_arrival(link& from, const envelope& label, std::uint64_t size, bool expected);

  void fill(link& from, operation& receive, wire::type kind, frame::bytes payload);
  [[gnu::noinline]] void await_rest(const link& from, const partial_message& into);
  [[gnu::noinline]] void accept(operation& receive, held_message& message);
  [[gnu::noinline]] held_message& hold_eager(link& from, const held_message& description,
                                             frame::bytes payload);
  held_message* hold_rendezvous(link& from, const held_message& description,
                                const memory::remote_address& place, bool is_claimed);

  void match_or_queue(held_message& message);
  [[gnu::noinline]] void queue(held_message& message, operation* claimant);
  bool is_leftover(const held_message& message);
  [[gnu::noinline]] void drop(held_message& message);
  void unqueue(held_message& message);
  void claim(operation& claimant, held_message& message);

  posted_queue& queue_for(const operation& receive) {
    return receive.kind == action::probe ? probes_ : posted_;
  }

  const extension_list& extensions_;
  const std::size_t max_envelopes_;
  posted_queue posted_; ///< Receives and claims, which compete for messages.
  posted_queue probes_;
  unexpected_queue unexpected_;
  chain<held_message> claimed_; ///< Intercepted messages are here too.
  message_store store_;
  transport::peer_map<partial_message> partial_;
  queue_gauge posted_gauge_;
  queue_gauge unexpected_gauge_;
  std::uint64_t queued_ = 0; ///< How many messages have ever been unexpected.
  const communicator_table& communicators_;
  std::uint64_t present_context_ = world_context; ///< One that has not gone. It spares a look-up.

  /// The peers and numbers of the latest leftovers, whose sends may yet be cancelled.
  std::deque<std::pair<peer_id, std::uint64_t>> dropped_;
};

} // namespace herald::actors
