#include "transport/control/control_links.hpp"

#include <fmt/core.h>

#include "transport/tcp/tcp_transport.hpp"

namespace herald::transport {

control_links::control_links(tcp::options settings, const job_place& place) {
  settings.may_hold = false;
  settings.max_addresses = 6; // They share a launcher's value with those of the tcp transport.
  const bool is_local = !place.spans_hosts || place.size == 1;
  tcp_ = tcp::make_transport(settings, {place.rank, 0}, place.size,
                             is_local ? tcp::reach::this_host : tcp::reach::all_hosts, of_tcp_);
  // A job on one host listens only on loopback, so other jobs must not count on reaching it.
  if (is_local) of_tcp_.scope = fmt::format(".{:x}", std::hash<std::string>()(place.job));
}

transport_info control_links::describe(std::string name, std::string_view fabric) const {
  return {std::move(name), of_tcp_.address, std::string(fabric) + of_tcp_.scope};
}

void control_links::open(host& owner) {
  owner_ = &owner;
  tcp_->open(*this);
  tcp_->arm(audience::runtime);
}

void control_links::say(peer_id to, std::uint8_t kind, const values_of_message& values,
                        std::span<const std::byte> payload) {
  std::deque<message>& line = unsent_[to];
  line.push_back({{kind, values[0], values[1]}, {payload.begin(), payload.end()}});
  if (send(to, line)) {
    unsent_.erase(to);
  } else {
    call_back(to);
  }
}

void control_links::remember(peer_id peer, std::string_view address) {
  remembered_[peer] = address;
  if (is_backed_up(peer)) call_back(peer);
}

/// Once the tcp transport has the address, it calls by itself whenever it has to.
void control_links::call_back(peer_id peer) {
  if (const auto known = remembered_.extract(peer)) dial(peer, known.mapped());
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
  say(to, cause_message, {}, std::as_bytes(std::span(cause.substr(0, max_cause_bytes))));
}

void control_links::hang_up(peer_id peer, bool is_owed) {
  unsent_.erase(peer);
  remembered_.erase(peer);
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
  note({from, received{static_cast<std::uint8_t>(header[0]),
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

} // namespace herald::transport
