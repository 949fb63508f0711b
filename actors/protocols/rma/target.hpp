#pragma once

#include <deque>
#include <set>

#include "actors/channel/protocol.hpp"
#include "actors/protocols/matching/messages.hpp"
#include "actors/protocols/rma/lock_queues.hpp"
#include "actors/protocols/rma/messages.hpp"
#include "actors/protocols/rma/target_request.hpp"

namespace herald::actors {

/// The actor that does one-sided accesses for origins that cannot do them directly.
///
/// It finishes each of an origin's requests before the next, and origins take turns. Most requests
/// are finished as they arrive. The others wait in their origin's line, which its credit bounds.
class rma_target final : public protocol {
public:
  /// A put's notice is a message from this rank to itself.
  rma_target(const protocol_setup& setup, const request_handlers& notices);

  using protocol::handle;
  void handle(const expose_part& message) { new_parts_.push_back(message.part); }
  [[gnu::noinline]] void handle(const conceal_part& message);
  [[gnu::noinline]] void handle(const drain_part& message);
  [[gnu::noinline]] void handle(const operation_done& message);
  void receive(const failures_changed& message) override;

private:
  struct held_request {
    std::uint64_t number = 0;
    std::uint64_t context = 0;
    std::int64_t cost = 0;
    remote_buffer at_origin{}; ///< Has a size while the bytes are yet to be fetched.
    std::vector<std::byte> bytes{};
  };

  struct origin {
    enum class stage : std::uint8_t {
      idle,
      taking_put, ///< The frames of a plain put go straight into place.
      reading,    ///< A large request is being fetched.
      stalled,    ///< An update has found its lock taken.
      transferring,
    };

    explicit origin(peer_id id) : peer(id) {}

    peer_id peer;
    held_request arriving;
    std::deque<held_request> line;
    std::map<std::uint64_t, access_history> past; ///< By a part's key. Settled ones are dropped.

    // The request in hand.
    stage now = stage::idle;
    held_request current;
    std::optional<access_request> request;
    outcome admission = outcome::success;
    const exposure* part = nullptr; ///< Set while it may be touched.
    operation transfer;
  };

  /// Somebody waits until these origins have finished the requests that they have in hand.
  struct drain {
    operation* receipt;
    std::set<const origin*> origins;
  };

  // Arrivals, in target.cpp.
  void on_frame(link& with, const frame::header& header, frame::bytes payload) override;
  void on_message_complete(link& with) override;
  void on_peer_lost(const peer_lost& news, link* with) override;
  void apply_put(origin& from, const frame::header& header, frame::bytes payload);
  void refuse_put(origin& from, const exposure* part, const frame::header& header,
                  frame::bytes payload);
  void await_rest_of_put(origin& from, const exposure* written);
  void hold(origin& from, const frame::header& header, frame::bytes payload);
  void enqueue(origin& from);
  const exposure* part_for(std::uint64_t key);
  [[gnu::noinline]] void file_new_parts();
  bool review() override;
  [[gnu::noinline]] void forget_lost_origins();
  void become_idle(origin& from);
  void on_alarm() override;
  void note_locks();

  // Serving requests, in target_serving.cpp.
  void take_next(origin& from);
  void serve(origin& from);
  void serve_put(origin& from);
  void serve_update(origin& from);
  void serve_lock(origin& from);
  void resume() override;
  template <class Start>
  bool run(origin& from, const memory::buffer& data, Start start);
  void answer(origin& from, const memory::buffer& fetched = {});
  void send_notice(const envelope& label);
  void finish(origin& from);

  const request_handlers& handlers_;
  const peer_id self_;
  const port<operation_done> transfer_done_{this};
  boost::unordered_flat_map<std::uint64_t, const exposure*> parts_;
  std::vector<const exposure*> new_parts_; ///< Those that had no key when last looked at.
  transport::peer_map<origin> origins_;
  std::deque<origin*> due_; ///< Those with a request waiting and none in hand.
  std::vector<origin*> stalled_;
  std::vector<peer_id> lost_;    ///< Origins to forget once their requests have been served.
  std::size_t failed_tries_ = 0; ///< At update locks, since the last success.
  std::size_t in_hand_ = 0;
  std::vector<std::vector<std::byte>> spare_bytes_;
  std::vector<std::byte> old_values_; ///< What the latest update has fetched.
  std::vector<drain> drains_;
  lock_queues locks_;
  std::deque<operation> notices_; ///< They are used again.
  std::vector<operation*> spare_notices_;

  memory::counter served_;
  memory::counter refused_;
  memory::counter waiting_;
  memory::counter most_held_;
  memory::counter lock_waiters_;
};

} // namespace herald::actors
