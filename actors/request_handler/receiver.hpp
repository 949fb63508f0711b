#pragma once

#include <span>

#include "actors/request_handler/creditor.hpp"
#include "actors/request_handler/fetcher.hpp"
#include "actors/request_handler/lookout.hpp"
#include "actors/request_handler/message_store.hpp"
#include "actors/request_handler/posted_table.hpp"
#include "actors/request_handler/queue_gauge.hpp"
#include "actors/request_handler/unexpected_table.hpp"

namespace herald::actors {

/// The receiving half of the protocols: brings messages and receives together, whichever of the
/// two comes first.
class receiver {
public:
  using bytes = std::span<const std::byte>;

  receiver(board& notices, outlet& out, ledger& traffic, creditor& credit, fetcher& fetches,
           lookout& foreigners, std::size_t max_envelopes);
  receiver(const receiver&) = delete;
  receiver& operator=(const receiver&) = delete;
  ~receiver();

  /// Starts a receive, a probe or a claim.
  void start(operation& receive);

  /// Does that for an `action::receive` that has nothing to do but wait. Otherwise returns false.
  bool try_plainly(operation& receive);

  void cancel(operation& receive);

  void on_eager(peer_id peer, const wire::frame_header& header, bytes payload);

  /// Does what `on_eager` would for the leading frames that are whole messages for the oldest
  /// receives, but keeps the accounts once for all. Returns how many that was.
  [[gnu::noinline, gnu::flatten]] std::size_t take_in_order(
      peer_id peer, std::span<const transport::frame_view> frames);

  [[gnu::noinline]] void on_offer(peer_id peer, const envelope& label, const wire::terms& offered);
  void on_peer_lost(peer_id peer, const peer_failure& failure);
  void on_revocation();

  /// Ends the receives from any source that a new casualty concerns.
  void on_casualty();

  /// Drops a message if it is still unmatched, and says whether it was.
  bool withdraw(peer_id peer, const envelope& label, std::uint64_t number);

  /// The receive that a peer's next eager frame continues.
  const operation* filling(peer_id peer) const {
    const source* from = sources_.find(peer);
    return from != nullptr ? from->filling_receive : nullptr;
  }

  bool is_mid_message(peer_id peer) const {
    const source* from = sources_.find(peer);
    return from != nullptr &&
           (from->filling_receive != nullptr || from->filling_message != nullptr);
  }

  const posted_table& posted() const { return posted_; }
  const unexpected_table& unexpected() const { return unexpected_; }

  /// Drops unmatched messages. Their senders must be out of hearing.
  void drop_if(const std::function<bool(const held_message&)>& chosen);

  /// Adds a message that has come over no link.
  void announce(const envelope& label, std::string_view text, peer_id from = {});

  /// Takes back such a message. Returns false if it has been received.
  bool retract(const envelope& label);

  /// Drops the messages and cancels the receives on all channels of a context.
  void purge(std::uint64_t context);

  /// Holds a message that has just come, out of matching. Returns null if it has been refused.
  held_message* detain(peer_id peer, const wire::frame_header& header, bytes payload);

  /// Takes unmatched messages out of matching, and returns them in order.
  std::vector<held_message*> detain_if(const std::function<bool(const held_message&)>& chosen);

  /// A detained message like the original, whose payload the caller fills. Throws `std::bad_alloc`.
  held_message& blank_for(const held_message& original);

  /// A detained message ends in one of these, or in a `receive_claimed`. `answer` is for a sender
  /// that awaits one.
  void admit(held_message& message);
  void dismiss(held_message& message, std::optional<wire::kind> answer);

  /// Counts the receives that are posted on a context, and its messages that are out of matching.
  std::size_t loose_ends_on(std::uint64_t context) const;

private:
  /// A long eager message comes in several frames, with no other envelope between them.
  struct source {
    source(ledger* traffic, peer_id peer) : account(traffic->open(peer)) {}

    ledger::account account;
    std::uint64_t next_number = 0;
    operation* filling_receive = nullptr;
    held_message* filling_message = nullptr;
    bool fills_in_vain = false; ///< That message has been dismissed.
  };

  source& source_of(peer_id peer) { return sources_.obtain(peer, &traffic_, peer); }

  operation* take_receive(const envelope& label);
  void note_unposted(operation& receive);
  bool accept_eager(operation& receive, wire::kind kind, bytes payload);
  [[gnu::noinline]] void continue_eager(source& from, bytes part);
  [[gnu::noinline]] void accept(operation& receive, held_message& message);
  void wait_for_match(operation& receive);
  void post(operation& receive);
  const peer_failure* obstacle_to(const operation& wildcard) const;
  [[gnu::noinline]] held_message& hold_eager(source& from, const held_message& description,
                                             bytes payload);
  held_message* hold_offer(const held_message& description, const memory::far_place& place,
                           bool is_claimed);
  void stop_filling(source& from);

  void match_or_shelve(held_message& message);
  [[gnu::noinline]] void shelve(held_message& message, operation* claimant);
  void unshelve(held_message& message);
  void drop(held_message& message);
  void claim(operation& claimant, held_message& message);

  std::vector<operation*> take_waiting(const std::function<bool(const operation&)>& chosen);

  posted_table& table_for(const operation& receive) {
    return receive.kind == action::probe ? probes_ : posted_;
  }

  const board& board_;
  outlet& out_;
  ledger& traffic_;
  creditor& credit_;
  fetcher& fetches_;
  lookout& lookout_;
  std::size_t max_envelopes_;
  posted_table posted_; ///< Receives and claims, which compete for messages.
  posted_table probes_;
  unexpected_table unexpected_;
  chain<held_message> claimed_;
  message_store store_;
  transport::peer_table<source> sources_;
  queue_gauge posted_gauge_;
  queue_gauge unexpected_gauge_;
  std::uint64_t shelved_ = 0; ///< How many messages have ever been unexpected.
};

} // namespace herald::actors
