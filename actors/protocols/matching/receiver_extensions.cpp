// What extensions may do to the queues: add messages, and keep messages or receives out of
// matching.

#include "actors/protocols/matching/receiver.hpp"

namespace herald::actors {

std::vector<operation*> receiver::take_waiting(const operation_test& chosen) {
  std::vector<operation*> all = posted_.take_if(chosen);
  std::ranges::copy(probes_.take_if(chosen), std::back_inserter(all));
  for (operation* receive : all) note_unposted(*receive);
  return all;
}

void receiver::announce(const envelope& label, std::string_view text, peer_id from) {
  held_message& message = store_.hold_unpaid(label, from, text.size());
  std::ranges::copy(std::as_bytes(std::span(text)), message.payload());
  match_or_queue(message);
}

bool receiver::retract(const envelope& label) {
  held_message* message = unexpected_.find({label, 0});
  if (message == nullptr) return false;
  unqueue(*message);
  store_.discard(*message);
  return true;
}

held_message* receiver::intercept(link& from, const frame::header& header, frame::bytes payload) {
  const auto kind = frame::type_of<wire::type>(header);
  const remote_buffer data = kind == wire::type::request_to_send
                                 ? bulk_transfer::read_request(from, payload)
                                 : remote_buffer{frame::size_of(header), {}};
  const envelope label = wire::envelope_of(header);
  const held_message description{
      label, from.peer, kind, true, note_arrival(from, label, data.size, false), data.size};
  held_message* message = nullptr;
  if (description.is_rendezvous()) {
    message = hold_rendezvous(from, description, data.place, false);
  } else {
    message = &hold_eager(from, description, payload);
    credit.charge(from, eager_cost(data.size));
  }
  if (message != nullptr) claimed_.push_back(*message);
  return message;
}

std::vector<held_message*> receiver::intercept_if(const message_test& chosen) {
  std::vector<held_message*> taken;
  for (held_message* each = unexpected_.oldest(); each != nullptr; each = claimed_.after(*each)) {
    if (chosen(*each)) taken.push_back(each);
  }
  for (held_message* each : taken) {
    unqueue(*each);
    claimed_.push_back(*each);
  }
  return taken;
}

held_message& receiver::blank_for(const held_message& original) {
  held_message& blank = store_.hold_unpaid(original.label, original.peer, original.size);
  claimed_.push_back(blank);
  return blank;
}

void receiver::admit(held_message& message) {
  claimed_.erase(message);
  match_or_queue(message);
}

void receiver::dismiss(held_message& message, std::optional<outcome> answer) {
  if (answer && message.kind != wire::type::eager)
    bulk.finish(frames.to(message.peer), message.number, *answer);
  if (partial_message* rest = partial_.find(message.peer); rest && rest->message == &message) {
    rest->message = nullptr;
    frames.to(message.peer).rest.into = {};
  }
  claimed_.erase(message);
  store_.discard(message);
}

std::size_t receiver::loose_ends_on(std::uint64_t context) const {
  std::size_t count = 0;
  posted_.visit_oldest(~std::size_t{0}, [&](const operation& each) {
    count += each.match.wanted.context == context ? 1 : 0;
  });
  for (held_message* each = claimed_.front(); each != nullptr; each = claimed_.after(*each))
    count += each->label.context == context ? 1 : 0;
  return count;
}

} // namespace herald::actors
