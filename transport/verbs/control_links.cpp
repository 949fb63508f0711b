#include "transport/verbs/control_links.hpp"

namespace herald::transport::verbs {

void control_links::open(host& owner) {
  owner_ = &owner;
  tcp_->open(*this);
  tcp_->arm(audience::runtime);
}

/// All that a link ever says fits a socket's buffer. So only a connection that has failed refuses
/// it, and that is reported anyway.
void control_links::say(peer_id to, setup_message kind, std::uint64_t value,
                        std::span<const std::byte> payload) {
  tcp_->post(to, {static_cast<std::uint64_t>(kind), value, 0},
             memory::buffer::of(payload.data(), payload.size()), 0, urgency::urgent);
}

void control_links::poll() {
  wants_poll_ = false;
  tcp_->arm(audience::runtime);
  if (tcp_->poll() != 0) request_poll();
}

void control_links::request_poll() {
  wants_poll_ = true;
  owner_->request_poll();
}

bool control_links::deliver(peer_id from, const frame_header& header,
                            std::span<const std::byte> payload) {
  note({from, received{static_cast<setup_message>(header[0]),
                       header[1],
                       {reinterpret_cast<const char*>(payload.data()), payload.size()}}});
  return true;
}

void control_links::note(event news) {
  events_.push_back(std::move(news));
  request_poll();
}

std::optional<control_links::event> control_links::next_event() {
  if (events_.empty()) return std::nullopt;
  event next = std::move(events_.front());
  events_.pop_front();
  return next;
}

} // namespace herald::transport::verbs
