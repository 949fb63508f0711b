#pragma once

#include <deque>

#include "actors/request_handler/budget.hpp"
#include "actors/request_handler/outlet.hpp"

namespace herald::actors {

/// Keeps senders in credit for as long as the budget allows.
class creditor {
public:
  creditor(outlet& out, const budget& funds) : out_(out), budget_(funds) {}

  /// Notes that an eager message has come, and tops its sender up before it has to ask.
  void charge(peer_id from, std::int64_t cost) {
    debtor& sender = debtors_.obtain(from, &budget_, from);
    sender.account.credit -= cost;
    if (budget::runs_low(sender.account) && !sender.denied) [[unlikely]]
      grant(from, sender, 0);
  }

  /// Notes that an eager message takes no memory any more.
  void release(std::int64_t cost) {
    budget_.release(cost);
    if (!denied_.empty()) [[unlikely]]
      revisit_denied();
  }

  [[gnu::noinline]] void on_request(peer_id from, std::int64_t need);
  void on_peer_lost(peer_id peer);

  void add_guest(peer_id peer) {
    debtors_.obtain(peer, &budget_, peer).account = budget_.open_for_guest();
  }
  std::int64_t credit_of(peer_id peer) const { return debtors_.find(peer)->account.credit; }

private:
  struct debtor {
    debtor(const budget* funds, peer_id peer)
        : account(peer.is_foreign() ? funds->open_for_foreigner() : funds->open()) {}

    budget::account account;
    bool denied = false;
  };

  [[gnu::noinline]] bool grant(peer_id to, debtor& sender, std::int64_t need);
  [[gnu::noinline]] void revisit_denied();
  void send_credit(peer_id to, std::int64_t bytes);

  outlet& out_;
  budget budget_;
  transport::peer_table<debtor> debtors_;
  std::deque<peer_id> denied_;
};

} // namespace herald::actors
