#pragma once

#include <memory>
#include <vector>

#include "actors/channel/channel.hpp"
#include "actors/protocols/matching/held_message.hpp"

namespace herald::actors {

class extension;
class receiver;
class sender;

/// A request handler's extensions, in the order in which they see each event.
struct extension_list {
  auto begin() const { return all.begin(); }
  auto end() const { return all.end(); }

  std::vector<std::unique_ptr<extension>> all;

  // While these are 0, the common sends, receives and frames pass all extensions by.
  unsigned watching_starts = 0;
  unsigned watching_arrivals = 0;
};

/// A part of another protocol that has to act at an exact place in the order of matching, as a
/// checkpoint's cut and a revocation do. It runs under a request handler's turn, and gets its own
/// messages through `request_handler::port_to`. The handler knows nothing of what it is for.
class extension {
public:
  /// What it may use of its request handler.
  struct host {
    actor& owner;
    std::uint8_t index; ///< Among the `request_handlers`.
    const peer_table& peers;
    channel& frames;
    notifier& completions;
    sender& sends;
    receiver& receives;
    extension_list& list;
  };

  explicit extension(const host& handler) : host_(handler) {}
  extension(const extension&) = delete;
  extension& operator=(const extension&) = delete;
  virtual ~extension() = default;

  /// Sees each operation while it watches starts, and any that names a client. Returns true if it
  /// has ended the operation.
  virtual bool before_start(operation& /*work*/) { return false; }
  virtual void before_cancelling_send() {}

  /// Sees a receive that finds no message, if that has `failure_scope::wildcard` or a context
  /// across jobs. Returns why waiting would be in vain, or null.
  virtual const peer_failure* obstacle_to(const operation& /*receive*/) { return nullptr; }

  /// Sees each envelope while it watches arrivals, and any that is not of a plain eager message. If
  /// it returns true, the message goes to `on_intercepted` instead of being matched.
  virtual bool intercepts(peer_id /*from*/, const envelope& /*label*/) const { return false; }
  virtual void on_intercepted(held_message& /*message*/) {}

  /// Drops a message that it has intercepted, if it still can. Returns whether it has.
  virtual bool withdraw(peer_id /*from*/, std::uint64_t /*number*/) { return false; }

  /// Returns true if the frame's type is one of its own.
  virtual bool on_frame(link& /*from*/, const frame::header& /*header*/, frame::bytes /*payload*/) {
    return false;
  }

  // As in `protocol`. A loss comes before the receives that wait for the peer are ended.
  virtual bool screen(link& /*client*/, frame::header& /*header*/, frame::bytes /*payload*/) {
    return true;
  }
  virtual void on_connected(const client_connected& /*news*/) {}
  virtual void on_peer_lost(const peer_lost& /*news*/) {}
  virtual void on_failures_changed(const failures_changed& /*news*/) {}
  virtual void resume() {}

protected:
  void watch_starts(bool wanted) { count(host_.list.watching_starts, watches_starts_, wanted); }
  void watch_arrivals(bool wanted) {
    count(host_.list.watching_arrivals, watches_arrivals_, wanted);
  }

  const host host_;

private:
  static void count(unsigned& watchers, bool& is_one, bool wanted) {
    if (std::exchange(is_one, wanted) != wanted) wanted ? ++watchers : --watchers;
  }

  bool watches_starts_ = false;
  bool watches_arrivals_ = false;
};

} // namespace herald::actors
