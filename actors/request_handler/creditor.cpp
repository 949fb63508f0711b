#include "actors/request_handler/creditor.hpp"

#include "actors/request_handler/held_message.hpp"
#include "actors/request_handler/options.hpp"

namespace herald::actors {

void creditor::on_request(peer_id from, std::int64_t need) {
  if (need <= 0 || need > eager_cost(max_eager_bytes))
    throw wire::violation("it asked for absurd credit");
  debtor& sender = debtors_.obtain(from, &budget_, from);
  // If enough is on its way already, any answer will do.
  if (grant(from, sender, sender.account.credit >= need ? 1 : need)) return;
  if (!std::exchange(sender.denied, true)) denied_.push_back(from);
  send_credit(from, 0);
}

void creditor::on_peer_lost(peer_id peer) {
  const std::int64_t unused = debtors_.obtain(peer, &budget_, peer).account.credit;
  debtors_.erase(peer);
  std::erase(denied_, peer);
  release(unused);
}

bool creditor::grant(peer_id to, debtor& sender, std::int64_t need) {
  const std::int64_t bytes = budget_.grant(sender.account, need);
  if (bytes != 0) send_credit(to, bytes);
  return bytes != 0;
}

/// A sender that was turned down does not ask again, so it has to be told when there is room.
void creditor::revisit_denied() {
  while (!denied_.empty() && budget_.has_recovered()) {
    debtor& sender = *debtors_.find(denied_.front());
    // Any grant ends the denial. If it is too little for the next message, the sender asks again.
    if (!grant(denied_.front(), sender, 1)) return;
    sender.denied = false;
    denied_.pop_front();
  }
}

void creditor::send_credit(peer_id to, std::int64_t bytes) {
  out_.send_control(to,
                    wire::control_header(wire::kind::credit, 0, static_cast<std::uint64_t>(bytes)),
                    transport::urgency::relaxed);
}

} // namespace herald::actors
