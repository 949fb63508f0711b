#pragma once

#include <deque>
#include <optional>

#include "actors/directory.hpp"
#include "actors/request_handler/notifier.hpp"
#include "actors/request_handler/wire.hpp"

namespace herald::actors {

/// The request handler's way out: frames to the transport actors, and completions to the owners
/// of operations. It knows each peer's route, or why there is none.
class outlet {
public:
  outlet(actor& owner, const directory& actors, notifier& completions)
      : owner_(owner), actors_(actors), completions_(completions) {}

  /// Sends an operation's data. That takes over one of its holds, until the data has gone.
  void send_data(operation& source, const wire::frame_header& header, std::size_t bytes, lane way,
                 transport::urgency level) {
    outgoing& frame = new_frame(source.peer, header, way, level);
    frame.payload = {source.data.base, bytes, source.data.shape};
    frame.owner = &source;
    post(frame);
  }

  /// Sends a frame that refers to no operation's memory.
  [[gnu::noinline]] void send_control(peer_id to, const wire::frame_header& header,
                                      transport::urgency level,
                                      std::optional<std::array<std::uint64_t, 2>> fields = {});

  /// Asks for a receive's data to be copied from `address` in the peer's memory.
  void pull(operation& receive, std::uint64_t address);

  /// Takes back a frame that a transport actor has finished with.
  void recycle(outgoing& frame);

  void set_route(const route_found& letter);

  /// Notes that a peer has gone, and fails the frames that came back from it.
  const peer_failure& lose(const peer_failure& failure);

  const peer_failure* failure_of(peer_id peer) const {
    const route* way = routes_.find(peer);
    return way != nullptr && way->failure ? &*way->failure : nullptr;
  }

  /// Completes `waiter` once no frame is out.
  [[gnu::noinline]] void flush(operation& waiter);

  /// Drops one of an operation's holds. After the last one it belongs to its owner again.
  [[gnu::always_inline]] void release(operation& target) {
    if (--target.holds == 0) completions_.complete(target);
  }

  void release(operation& target, outcome result) {
    target.result = result;
    release(target);
  }

  void release(operation& target, const peer_failure& failure) {
    target.failure = &failure;
    release(target, failure.kind);
  }

private:
  struct route {
    const port<post_frame>* post = nullptr;
    std::size_t parked = 0; ///< Frames with the connection manager. Later ones must follow them.
    std::optional<peer_failure> failure;
    chain<outgoing> bounced; ///< Failed frames that came back before the reason did.
  };

  /// The frame stays among the spares unless `post` has to part with it, which it seldom does.
  outgoing& new_frame(peer_id to, const wire::frame_header& header, lane way,
                      transport::urgency level) {
    if (spares_.empty()) [[unlikely]]
      add_spare();
    outgoing& frame = *spares_.back();
    frame.peer = to;
    transport::assign(frame.header, header);
    frame.offset = 0;
    frame.way = way;
    frame.level = level;
    frame.failed = false;

    return frame;
  }

  void post(outgoing& frame) {
    const route* way = routes_.find(frame.peer);
    bool done = false;
    const bool routed = way != nullptr && way->post != nullptr && way->parked == 0;
    const bool lent = routed && owner_.try_lend(*way->post, {&frame, &done});
    if (!done) [[unlikely]]
      return part_with(frame, routed, lent);
    if (frame.owner != nullptr) release(*frame.owner);
  }

  [[gnu::noinline]] void part_with(outgoing& frame, bool routed, bool lent);
  [[gnu::noinline]] void add_spare() { spares_.push_back(&frames_.emplace_back()); }

  void retire(outgoing& frame);

  actor& owner_;
  const directory& actors_;
  notifier& completions_;
  transport::peer_table<route> routes_;
  std::deque<outgoing> frames_;
  std::vector<outgoing*> spares_;
  std::size_t frames_out_ = 0;
  chain<operation> flushers_;
};

} // namespace herald::actors
