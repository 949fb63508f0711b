// What services need of the receiver: messages that no peer has sent, and clearing up.

#include "actors/request_handler/receiver.hpp"

namespace herald::actors {

void receiver::announce(const envelope& label, std::string_view text, peer_id from) {
  held_message& message = store_.hold_unpaid(label, from, text.size());
  message.append(std::as_bytes(std::span(text)));
  match_or_shelve(message);
}

bool receiver::retract(const envelope& label) {
  held_message* message = unexpected_.find({label, 0});
  if (message == nullptr) return false;
  drop(*message);
  return true;
}

void receiver::drop_if(const std::function<bool(const held_message&)>& chosen) {
  for (held_message* next = unexpected_.oldest(); next != nullptr;) {
    held_message& message = *std::exchange(next, chain<held_message>::after(*next));
    if (chosen(message)) drop(message);
  }
}

void receiver::purge(std::uint64_t context) {
  const auto concerns = [&](const envelope& label) {
    return label.context - context < channel_count;
  };
  drop_if([&](const held_message& each) { return concerns(each.label); });
  for (operation* receive :
       take_waiting([&](const operation& each) { return concerns(each.match.wanted); }))
    out_.release(*receive, outcome::cancelled);
}

} // namespace herald::actors
