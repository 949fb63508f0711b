#pragma once

#include <deque>
#include <map>

#include "actors/directory.hpp"
#include "actors/request_handler/held_message.hpp"
#include "actors/request_handler/ledger.hpp"
#include "actors/request_handler/notifier.hpp"
#include "actors/request_handler/wire.hpp"

namespace herald::actors {

/// The request handler's way out: frames to the transport actors, and completions to the owners
/// of operations. It knows each peer's route, or why there is none.
class outlet {
public:
  outlet(actor& owner, const directory& actors, notifier& completions, const roster& guests,
         ledger& traffic)
      : owner_(owner),
        actors_(actors),
        completions_(completions),
        guests_(guests),
        traffic_(traffic) {}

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
                                      std::span<const std::byte> fields = {});

  /// Has the start of an operation's data copied from or to the peer's memory. That takes over one
  /// of its holds.
  void copy(operation& owner, copy_kind purpose, std::size_t bytes, const memory::far_place& far);
  std::size_t copies_out() const { return copies_out_; }

  bool has_adapter_for(peer_id peer) const { return registrar_for(peer) != nullptr; }

  /// Opens bytes to a peer's adapter. The grant is empty if the way there has none.
  memory::grant expose(peer_id to, std::span<std::byte> bytes, memory::far_rights rights) const {
    memory::registrar* adapters = registrar_for(to);
    return adapters != nullptr ? adapters->expose(bytes, rights) : memory::grant{};
  }

  /// For a message that needs no receive.
  void pass_to_its_actor(held_message& request) {
    const bool is_motion = request.label.context == own_context::motions;
    owner_.send(is_motion ? actors_.agreements.motion : actors_.data_server.request, {&request});
  }

  /// Takes back a frame that a transport actor has finished with.
  void recycle(outgoing& frame);

  void set_route(const route_found& letter);

  /// Notes that a peer has gone, and fails the frames that came back from it.
  const peer_failure& lose(const peer_failure& failure);

  const peer_failure* failure_of(peer_id peer) const {
    if (!has_lost_any_ && !guests_.is_guest(peer)) [[likely]]
      return nullptr;
    const route* way = routes_.find(peer);
    if (way != nullptr) return way->failure;
    return guests_.is_guest(peer) ? &long_gone_ : nullptr;
  }

  /// The failure of a guest that has been forgotten, or never was.
  const peer_failure& long_gone() const { return long_gone_; }

  /// Has a peer's link ended, and its frames ignored meanwhile.
  void hang_up_on(const peer_failure& reason);
  bool has_hung_up() const { return hanging_up_ != 0; }
  bool listens_to(peer_id peer) const {
    const route* way = routes_.find(peer);
    return failure_of(peer) == nullptr && (way == nullptr || !way->hung_up);
  }

  bool is_guest(peer_id peer) const { return guests_.is_guest(peer); }
  std::size_t frames_out_to(peer_id guest) const { return routes_.find(guest)->frames_out; }
  void add_guest(peer_id peer) { routes_.obtain(peer); }

  /// Returns false while it has frames out.
  bool try_remove_guest(peer_id peer);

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
    memory::registrar* registrar = nullptr;
    std::size_t parked = 0; ///< Frames with the connection manager. Later ones must follow them.
    std::size_t frames_out = 0;
    bool hung_up = false;
    const peer_failure* failure = nullptr;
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
  memory::registrar* registrar_for(peer_id peer) const;

  actor& owner_;
  const directory& actors_;
  notifier& completions_;
  const roster& guests_;
  ledger& traffic_;
  transport::peer_table<route> routes_;
  std::deque<outgoing> frames_;
  std::vector<outgoing*> spares_;
  std::size_t frames_out_ = 0;
  std::size_t copies_out_ = 0;
  chain<operation> flushers_;
  std::size_t hanging_up_ = 0;
  bool has_lost_any_ = false;
  std::deque<peer_failure> failures_;
  std::map<std::pair<outcome, std::string>, peer_failure> guests_failures_;
  const peer_failure long_gone_{outcome::peer_closed, {~0U, 0}, "it is not connected"};
};

} // namespace herald::actors
