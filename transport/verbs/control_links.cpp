#include "transport/verbs/control_links.hpp"

namespace herald::transport::verbs {

void control_links::open(host& owner) {
  owner_ = &owner;
  tcp_->open(*this);
  tcp_->arm(audience::runtime);
}

void control_links::say(peer_id to, setup_message kind, const values_of_message& values,
                        std::span<const std::byte> payload) {
  std::deque<message>& line = unsent_[to];
  line.push_back(
      {{static_cast<std::uint64_t>(kind), values[0], values[1]}, {payload.begin(), payload.end()}});
  if (send(to, line)) unsent_.erase(to);
}

/// Returns true if all has gone.
bool control_links::send(peer_id to, std::deque<message>& line) {
  while (!line.empty()) {
    auto& [header, payload, sent_bytes] = line.front();
    const post_result posted =
        tcp_->post(to, header, {payload.data(), payload.size()}, sent_bytes, urgency::urgent);
    if (!posted.done) return false;
    sent_bytes += posted.bytes;
    if (sent_bytes == payload.size()) line.pop_front();
  }
  return true;
}

void control_links::tell_cause(peer_id to, std::string_view cause) {
  say(to, setup_message::cause, {}, std::as_bytes(std::span(cause.substr(0, max_cause_bytes))));
}

void control_links::hang_up(peer_id peer, bool is_owed) {
  unsent_.erase(peer);
  is_owed ? tcp_->close_link(peer) : tcp_->disconnect(peer);
}

void control_links::poll() {
  wants_poll_ = false;
  tcp_->arm(audience::runtime);
  if (tcp_->poll() != 0) request_poll();
  for (auto next = unsent_.begin(); next != unsent_.end();)
    next = send(next->first, next->second) ? unsent_.erase(next) : std::next(next);
}

void control_links::request_poll() {
  wants_poll_ = true;
  owner_->request_poll();
}

bool control_links::deliver(peer_id from, const frame_header& header,
                            std::span<const std::byte> payload) {
  note({from, received{static_cast<setup_message>(header[0]),
                       {header[1], header[2]},
                       {reinterpret_cast<const char*>(payload.data()), payload.size()}}});
  return true;
}

void control_links::note(event next) {
  events_.push_back(std::move(next));
  request_poll();
}

std::optional<control_links::event> control_links::next_event() {
  if (events_.empty()) return std::nullopt;
  event next = std::move(events_.front());
  events_.pop_front();
  return next;
}

} // namespace herald::transport::verbs
