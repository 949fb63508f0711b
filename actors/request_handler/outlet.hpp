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
  /// Others only hold on to one, which is valid until its peer has been removed.
  struct route {
    explicit route(peer_id id) : peer(id) {}

    bool is_clear() const { return carrier != nullptr && parked == 0; }

    peer_id peer;
    const directory::transport_entry* carrier = nullptr;
    port<try_frame> attempt; ///< The carrier's, with one step less to reach it.
    std::size_t parked = 0;  ///< Frames with the connection manager. Later ones must follow them.
    std::size_t frames_out = 0;
    bool hung_up = false;
    const peer_failure* failure = nullptr;
    chain<outgoing> bounced; ///< Failed frames that came back before the reason did.
  };

  outlet(actor& owner, const directory& actors, notifier& completions, const roster& guests,
         ledger& traffic)
      : owner_(owner),
        actors_(actors),
        completions_(completions),
        guests_(guests),
        traffic_(traffic) {}

  const route& route_to(peer_id peer) { return obtain_route(peer); }

  /// Sends an operation's data, or its start. That takes over one of its holds, until it has gone.
  void send_data(const route& to, operation& source, const wire::frame_header& header,
                 const memory::buffer& data, lane way, transport::urgency level) {
    const transport::post_result posted = attempt(to, header, data, level);
    if (posted.done && posted.bytes == data.size) [[likely]]
      return release(source);
    send_rest(source, header, data, posted.bytes, way, level);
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

  bool has_lost_any() const { return has_lost_any_; }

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
  void add_guest(peer_id peer) { obtain_route(peer); }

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
  /// Most payloads leave whole in this, and never need an `outgoing`.
  transport::post_result attempt(const route& to, const wire::frame_header& header,
                                 const memory::buffer& payload, transport::urgency level) {
    transport::post_result posted;
    if (to.is_clear()) [[likely]]
      owner_.try_lend(to.attempt, {to.peer, &header, &payload, level, &posted});
    return posted;
  }

  [[gnu::noinline]] void send_rest(operation& source, const wire::frame_header& header,
                                   const memory::buffer& data, std::size_t offset, lane way,
                                   transport::urgency level);
  outgoing& new_frame(peer_id to, const wire::frame_header& header, lane way,
                      transport::urgency level);
  [[gnu::noinline]] void post(outgoing& frame);
  void part_with(outgoing& frame, bool routed, bool lent);
  route& obtain_route(peer_id peer) { return routes_.obtain(peer, peer); }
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
