#pragma once

#include "actors/request_handler/receiver.hpp"
#include "actors/request_handler/sender.hpp"

namespace herald::actors {

/// The request handler's dealings with guests, who unlike ranks come and go, and are not trusted.
///
/// A guest has no say in its messages' context or source: they follow from its link. Its coming and
/// going are told as messages from it, on a channel that it cannot send on.
class guest_desk {
public:
  /// An event's match bits are how the guest left, or `outcome::success` when it has come.
  static constexpr channel events = channel::collectives;

  guest_desk(roster& guests, const directory& actors, outlet& out, sender& sends, creditor& credit,
             receiver& receives)
      : roster_(guests),
        actors_(actors),
        out_(out),
        sends_(sends),
        credit_(credit),
        receives_(receives) {}

  /// Notes that there is a link to the guest. Returns false if it has been retired.
  bool welcome(peer_id peer);

  /// Checks that a guest may send a frame, and puts its own context and source into any envelope.
  wire::frame_header inspect(peer_id peer, const wire::frame_header& header) const;

  /// True if a send is for a present guest of the service that it was started on.
  bool accepts(const operation& send) const;

  /// To be called before the loss is dealt with. Returns false if the guest has been retired.
  bool enter(peer_id peer) { return find_or_enter(peer) != nullptr; }

  /// To be called after.
  void see_off(const peer_failure& failure);

  /// Forgets the guests that have left and have no frames out any more.
  void retire_departed() {
    if (!departed_.empty()) [[unlikely]]
      retire();
  }

  /// Hangs up on a service's guests, drops their messages, and cancels the receives that wait.
  void close(const transport::service& ended);

private:
  struct guest {
    std::shared_ptr<transport::service> host;
    std::int32_t rank;
    bool announced = false;
  };

  guest* find_or_enter(peer_id peer);
  static envelope event_from(const guest& source, outcome what);
  [[gnu::noinline]] void retire();

  roster& roster_;
  const directory& actors_;
  outlet& out_;
  sender& sends_;
  creditor& credit_;
  receiver& receives_;
  transport::peer_table<guest> guests_;
  std::vector<peer_id> departed_;
};

} // namespace herald::actors
