#pragma once

#include "memory/os/wakeups.hpp"
#include "transport/service.hpp"
#include "transport/tcp/options.hpp"
#include "transport/transport.hpp"

namespace herald::transport::tcp {

/// No event tells that a shortage of descriptors has passed, so it is tried this often.
inline constexpr clock::duration pause_for_descriptors = std::chrono::milliseconds(50);

struct counters {
  explicit counters(host& owner)
      : links_made(owner.count({"links_made", "TCP connections that became links."})),
        links_encrypted(owner.count({"links_encrypted", "Those that go on under TLS."})),
        links_paused(owner.count({"links_paused", "Those that were closed for being idle."})),
        dials_failed(
            owner.count({"dials_failed", "Attempts to connect to an address that failed."})),
        connections_rejected(owner.count(
            {"connections_rejected", "Connections that did not prove the key in time."})),
        writes(owner.count({"writes", "System calls that wrote to links."})),
        read_in_place_bytes(owner.count(
            {"read_in_place_bytes", "Payload that went from a socket straight to its receive."})) {}

  memory::counter links_made;
  memory::counter links_encrypted;
  memory::counter links_paused;
  memory::counter dials_failed;
  memory::counter connections_rejected;
  memory::counter writes;
  memory::counter read_in_place_bytes;
};

/// What the acceptor, the connectors and the links share: their owner, the settings, the counters,
/// one timer and one reserve descriptor.
class transport_context : public counters {
public:
  transport_context(host& owner, const options& chosen, const counters& meters)
      : counters(meters), home(owner), settings(chosen) {
    home.watch(timer_.get());
  }

  /// Has every part's `on_time` called by `when`. Each then asks again for what it still needs.
  void wake_by(clock::time_point when) {
    if (when >= wake_at_) return;
    wake_at_ = when;
    memory::set_timer(timer_, when - clock::now());
  }

  bool take_timer_event(int fd) {
    if (fd == timer_.get()) wake_at_ = clock::time_point::max();
    return fd == timer_.get();
  }

  /// Has a handshake's socket reported whenever it can go on.
  void watch_handshake(int fd) const {
    home.watch(fd);
    home.watch_for_room(fd, true);
  }

  /// One descriptor is kept in reserve, so that a peer can be told of a shortage that has lasted.
  void release_reserve() { reserve_ = {}; }

  /// Returns false if there is still no descriptor for it.
  bool restore_reserve() {
    if (!reserve_) reserve_ = memory::descriptor(::eventfd(0, EFD_CLOEXEC));
    return static_cast<bool>(reserve_);
  }

  host& home;
  const options& settings;

private:
  memory::descriptor timer_ = memory::new_timer();
  memory::descriptor reserve_ = memory::new_bell();
  clock::time_point wake_at_ = clock::time_point::max();
};

} // namespace herald::transport::tcp
