#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "actors/metrics/survey.hpp"
#include "actors/request_handler/options.hpp"
#include "actors/request_handler/outlet.hpp"

namespace herald::actors {

/// The sending half of the protocols.
///
/// A small message goes eagerly, with its payload, and pays for that with credit. When the credit
/// runs out, sends wait here while the receiver is asked for more. If its budget is spent, they go
/// as large messages always do: an offer first, and the payload once a receive has matched it.
class sender {
public:
  sender(outlet& out, ledger& traffic, const protocol_options& options, std::int64_t initial_credit,
         const memory::shared_heap& heap, peer_id self);

  void start(operation& send);

  /// Does that for an `action::send` that can go eagerly now. Otherwise returns false.
  bool try_plainly(operation& send);

  void cancel(operation& send);

  /// Handles a frame from a receiver.
  [[gnu::noinline]] void on_answer(peer_id from, const wire::frame_header& header,
                                   std::span<const std::byte> fields);
  void on_pushed(outgoing& frame);
  void on_peer_lost(peer_id peer, const peer_failure& failure);

  /// A guest starts with no credit, since it does not know this runtime's budget.
  void add_guest(peer_id peer) { destinations_.obtain(peer, 0, this, peer); }
  void remove_guest(peer_id peer) { destinations_.erase(peer); }

  /// Makes the link to a foreigner, if there is none, by asking it for credit.
  void hail(peer_id foreigner);
  bool has_heard_from(peer_id peer) const;
  bool has_sent_to(peer_id peer) const { return destinations_.find(peer) != nullptr; }

  /// Ends the void sends that have not left. The others end when their receivers have heard.
  void on_revocation(const revocation_list& revoked);

  /// True while a send awaits its receiver on a context that agrees with `context` but in `ignore`.
  bool has_unmatched(std::uint64_t context, std::uint64_t ignore) const;

  /// What holds up a send that is not done.
  pending_entry::state state_of(const operation& send) const;

  /// How many answers from peers are awaited.
  std::size_t awaited() const { return awaited_; }

  /// True while this runtime has large messages of its own to get out.
  bool has_offers_out() const { return offers_out_ != 0; }

private:
  using by_number = boost::unordered_flat_map<std::uint64_t, operation*>;

  struct destination {
    destination(std::int64_t initial_credit, sender* owner, peer_id peer)
        : route(owner->out_.route_to(peer)),
          credit(peer.is_foreign() ? 0 : initial_credit),
          account(owner->traffic_.open(peer)) {}

    const outlet::route& route;
    std::int64_t credit;
    ledger::account account;
    std::uint64_t next_number = 0;
    enum class standing { normal, asked, denied } state = standing::normal;
    bool has_answered = false;
    const peer_failure* failure = nullptr;
    chain<operation> awaiting_credit;
    by_number unmatched; ///< Offers and synchronous sends.
    by_number withdrawing;
    boost::unordered_flat_map<std::uint64_t, memory::grant> grants; ///< For unmatched offers.
  };

  destination& destination_of(peer_id peer) {
    return destinations_.obtain(peer, initial_credit_, this, peer);
  }

  bool transmit(destination& to, operation& send);
  void ask_for_credit(peer_id peer, destination& to, std::int64_t need);
  bool try_pay(destination& to, const operation& send) const;
  void send_eagerly(destination& to, operation& send, action how);
  [[gnu::noinline]] void offer(destination& to, operation& send);
  memory::far_place place_of(destination& to, const operation& send);
  [[gnu::noinline]] void await_match(destination& to, operation& send);
  operation* take_unmatched(destination& to, std::uint64_t number);
  void on_credit(destination& to, std::uint64_t bytes);
  void on_withdrawn(destination& to, std::uint64_t number, bool gone);
  void drain(destination& to);

  outlet& out_;
  ledger& traffic_;
  const memory::shared_heap& heap_;
  peer_id self_;
  std::size_t eager_limit_bytes_;
  large_path path_;
  std::int64_t initial_credit_;
  transport::peer_table<destination> destinations_;
  std::size_t awaited_ = 0;
  std::size_t offers_out_ = 0;
};

} // namespace herald::actors
