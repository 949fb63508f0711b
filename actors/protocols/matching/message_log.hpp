#pragma once

#include "actors/kernel/event_log.hpp"
#include "actors/protocols/matching/messages.hpp"

namespace herald::actors {

/// Tells the event log about one request handler's messages.
class message_log {
public:
  message_log(const event_log& events, std::uint8_t handler) : events_(events), handler_(handler) {}

  bool is_open() const { return events_.is_open(); }

  void note(event::kind what, peer_id peer, const envelope& label, std::uint64_t bytes,
            std::uint64_t number) const {
    if (is_open()) [[unlikely]]
      write(what, peer, label, bytes, number);
  }

private:
  /// Each handler counts its messages apart, and an event's number must tell them all apart.
  [[gnu::cold, gnu::noinline]] void write(event::kind what, peer_id peer, envelope label,
                                          std::uint64_t bytes, std::uint64_t number) const {
    events_.note({.what = what,
                  .peer = peer.index,
                  .context = label.context,
                  .bits = label.bits & ~unmatched_bits(label.context),
                  .bytes = bytes,
                  .number = number * request_handlers::count + handler_});
  }

  const event_log& events_;
  const std::uint8_t handler_;
};

} // namespace herald::actors
