// Messages that are kept out of matching: for a while by the recorder, or for good by a revocation.
// Like claimed ones, they are in `claimed_` meanwhile.

#include "actors/request_handler/receiver.hpp"

namespace herald::actors {

held_message* receiver::detain(peer_id peer, const wire::frame_header& header, bytes payload) {
  source& from = source_of(peer);
  held_message description{wire::envelope_of(header),
                           peer,
                           wire::kind_of(header),
                           from.next_number,
                           wire::size_of(header),
                           0,
                           {}};
  held_message* message = nullptr;
  if (description.is_offer()) {
    const auto offered = wire::fields_in<wire::terms>(payload);
    description.size = offered.size;
    message = hold_offer(description, offered.place, false);
  } else {
    wire::check_fits(payload, description.size);
    message = &hold_eager(from, description, payload);
    credit_.charge(peer, eager_cost(description.size));
  }
  traffic_.count_received(
      from.account, description.is_offer() ? ledger::protocol::rendezvous : ledger::protocol::eager,
      description.label, description.size, from.next_number++, false);
  if (message != nullptr) claimed_.push_back(*message);
  return message;
}

std::vector<held_message*> receiver::detain_if(
    const std::function<bool(const held_message&)>& chosen) {
  std::vector<held_message*> taken;
  for (held_message* each = unexpected_.oldest(); each != nullptr;
       each = chain<held_message>::after(*each)) {
    if (chosen(*each)) taken.push_back(each);
  }
  for (held_message* each : taken) {
    unshelve(*each);
    claimed_.push_back(*each);
  }
  return taken;
}

held_message& receiver::blank_for(const held_message& original) {
  held_message& blank = store_.hold_unpaid(original.label, original.peer, original.size);
  blank.filled = blank.size;
  claimed_.push_back(blank);
  return blank;
}

void receiver::admit(held_message& message) {
  claimed_.erase(message);
  match_or_shelve(message);
}

void receiver::dismiss(held_message& message, std::optional<wire::kind> answer) {
  if (answer && message.kind != wire::kind::eager) {
    out_.send_control(message.peer, wire::control_header(*answer, message.number, 0),
                      transport::urgency::relaxed);
  }
  source* from = sources_.find(message.peer);
  if (from != nullptr && from->filling_message == &message) {
    from->fills_in_vain = true;
    return;
  }
  claimed_.erase(message);
  store_.discard(message);
}

std::size_t receiver::loose_ends_on(std::uint64_t context) const {
  std::size_t count = 0;
  posted_.visit_oldest(~std::size_t{0}, [&](const operation& each) {
    count += each.match.wanted.context == context ? 1 : 0;
  });
  for (held_message* each = claimed_.front(); each != nullptr;
       each = chain<held_message>::after(*each))
    count += each->label.context == context ? 1 : 0;
  return count;
}

} // namespace herald::actors
