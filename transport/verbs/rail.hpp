#pragma once

#include <chrono>
#include <deque>
#include <unordered_map>

#include "transport/verbs/completion_queues.hpp"
#include "transport/verbs/memory_domain.hpp"
#include "transport/verbs/receive_queue.hpp"
#include "transport/verbs/setup_messages.hpp"

namespace herald::transport::verbs {

using clock = std::chrono::steady_clock;

class queue_pair;
class datagram_queue_pair;

enum class pair_role : std::uint8_t { frames, copies, datagrams };

/// How many queue pairs a rail may have: in all, and as connections for frames and for copies.
struct pair_budget {
  /// Copies get a quarter, since a link can do without. With datagrams, frames leave them that.
  pair_budget(std::size_t pairs, bool has_datagrams)
      : in_all(pairs),
        for_copies((pairs + 3) / 4),
        for_frames(has_datagrams ? pairs - std::min(pairs, for_copies + 1) : pairs) {}

  std::size_t in_all;
  std::size_t for_copies;
  std::size_t for_frames;
};

/// One port in use, with what all its queue pairs share. It passes each of them its completions,
/// and the device's asynchronous errors.
class rail {
public:
  /// Its buffers may pin `allowance_bytes`, and its queue pairs as much again.
  /// Throws `std::system_error` if the device or the `memlock` limit cannot bear even a small one.
  rail(memory_domain& owner, unsigned index, std::size_t allowance_bytes, pair_budget budget);

  void open(counters& meters);

  unsigned index() const { return index_; }
  const port& where() const { return port_; }
  ibv_pd* domain() const { return domain_; }
  port_address address() const;
  const slab& memory() const { return slab_; }
  buffer_pool& send_buffers() { return send_buffers_; }
  buffer_pool& copy_buffers() { return copy_buffers_; }
  counters& meters() const { return *meters_; }

  /// A queue pair's verbs object, and the completion queue entries that are reserved for it.
  struct pair_resources {
    owned<ibv_qp> handle;
    completion_queues::reservation reserved;
    pair_role role;
  };

  /// Makes a queue pair for `user`, who gets its completions until it is given back. Throws
  /// `std::runtime_error` if the rail is down or has no room.
  pair_resources make_pair(queue_pair& user, unsigned depth, pair_role role);

  /// Queue pairs pin memory too, so none is made for copies past the allowance.
  bool has_room_for_copies() const {
    return is_up() && queue_bytes_ < allowance_bytes_ && users_.size() < budget_.in_all &&
           pairs_in(pair_role::copies) < budget_.for_copies;
  }

  bool has_room_for_frames() const {
    return users_.size() < budget_.in_all && pairs_in(pair_role::frames) < budget_.for_frames;
  }

  /// Recalls the queue pair of this role that has been unused for longest, if that is `at_least` so
  /// long.
  void recall_idlest(pair_role role, clock::duration at_least);

  /// The one that carries all peers' datagrams. It lasts as long as any use it, and one that has
  /// failed gets a successor. Throws as `make_pair` does.
  std::shared_ptr<datagram_queue_pair> datagrams();

  /// Stops a queue pair. Once this returns, the adapter touches no memory of its reads and writes.
  void give_back(pair_resources ended);

  /// The first work request id for a new queue pair. It is above all the ids of earlier ones, whose
  /// completions may come after they have been destroyed.
  std::uint64_t first_id() { return (++pairs_made_ % (1 << 22)) << 40; }

  std::size_t poll();
  void wake_for_all(bool wanted) { queues_.wake_for_all(wanted || !receives_.is_level_watched()); }

  /// Returns false if the descriptor is not one of its own.
  bool on_readable(int fd);

  /// The horizon is a count that grows as receive completions are handled. This gives the value by
  /// which every receive that is complete now will have been handled.
  std::uint64_t horizon_of_arrivals() const { return horizon() + receives_.depth(); }
  std::uint64_t horizon() const { return received_ + queues_.times_emptied() * receives_.depth(); }

  /// Has a peer's link advanced at the end of this poll, or else in one that follows soon.
  void attend_to(peer_id peer);
  std::vector<peer_id>& to_attend_to() { return to_attend_to_; }

private:
  /// A stopped queue pair whose destruction is put off. It may still hold a buffer of the shared
  /// receive queue, which would be lost with it.
  struct retired_pair {
    pair_resources resources;
    std::uint64_t retired_at; ///< A horizon.
  };

  bool is_up() const { return owner_.is_up(index_); }
  std::size_t pairs_in(pair_role role) const { return pairs_[static_cast<std::size_t>(role)]; }
  std::size_t pinned_by(unsigned depth) const;
  bool take(const ibv_wc& done);
  void refill();
  void take_device_events();
  void on_event(const ibv_async_event& event);
  void fail_all(const std::string& cause);
  void destroy_retired();

  memory_domain& owner_;
  const unsigned index_;
  const port& port_;
  ibv_pd* const domain_;
  const std::size_t allowance_bytes_;
  const pair_budget budget_;
  counters* meters_ = nullptr;

  // Each of these has to end before the ones above it.
  slab slab_;
  receive_queue receives_;
  completion_queues queues_;
  std::deque<retired_pair> retired_;

  buffer_pool send_buffers_;
  buffer_pool copy_buffers_;
  std::unordered_map<std::uint32_t, queue_pair*> users_;
  std::uint64_t pairs_made_ = 0;
  std::uint64_t received_ = 0;
  std::size_t queue_bytes_ = 0;
  std::array<std::size_t, 3> pairs_{}; ///< By role.
  std::size_t recalled_for_copies_ = 0;
  std::weak_ptr<datagram_queue_pair> datagrams_;
  bool level_has_rung_ = false;

  /// Polling must go on until this horizon, since no further event will announce the completions
  /// before it.
  std::optional<std::uint64_t> drain_until_;
  std::vector<peer_id> to_attend_to_;
  bool is_broken_ = false; ///< For good, unlike a port that is down.
};

} // namespace herald::transport::verbs
