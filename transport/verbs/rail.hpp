#pragma once

#include <deque>
#include <unordered_map>

#include "transport/verbs/completion_queues.hpp"
#include "transport/verbs/memory_domain.hpp"
#include "transport/verbs/receive_queue.hpp"
#include "transport/verbs/setup_messages.hpp"

namespace herald::transport::verbs {

class queue_pair;

/// One port in use, with what all its queue pairs share. It passes each of them its completions,
/// and the device's asynchronous errors.
class rail {
public:
  /// Its buffers may pin `allowance_bytes`, and its queue pairs as much again.
  /// Throws `std::system_error` if the device or the `memlock` limit cannot bear even a small one.
  rail(memory_domain& owner, unsigned index, std::size_t allowance_bytes, std::size_t max_pairs);

  void open(counters& meters);

  unsigned index() const { return index_; }
  const port& where() const { return port_; }
  port_address address() const;
  const slab& memory() const { return slab_; }
  buffer_pool& send_buffers() { return send_buffers_; }
  buffer_pool& copy_buffers() { return copy_buffers_; }
  counters& meters() const { return *meters_; }

  /// A queue pair's verbs object, and the completion queue entries that are reserved for it.
  struct pair_resources {
    owned<ibv_qp> handle;
    completion_queues::reservation reserved;
  };

  /// Makes a queue pair for `user`, who gets its completions until it is given back. Throws
  /// `std::runtime_error` if the rail is down or has no room.
  pair_resources make_pair(queue_pair& user, unsigned depth, bool receives);

  /// Queue pairs for reads and writes get a quarter of the budget, since a link can do without.
  /// Queue pairs pin memory too, so none is made for those past the allowance.
  bool has_room_for_copies() const {
    return is_up() && queue_bytes_ < allowance_bytes_ && users_.size() < max_pairs_ &&
           pairs_for_copies_ < (max_pairs_ + 3) / 4;
  }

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

  void note_trouble();

  /// Says whether a queue pair has failed, or needs attention otherwise, since the last call.
  bool take_trouble() { return std::exchange(has_trouble_, false); }

private:
  /// A stopped queue pair whose destruction is put off. It may still hold a buffer of the shared
  /// receive queue, which would be lost with it.
  struct retired_pair {
    pair_resources resources;
    std::uint64_t retired_at; ///< A horizon.
  };

  bool is_up() const { return owner_.is_up(index_); }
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
  const std::size_t max_pairs_;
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
  std::size_t pairs_for_copies_ = 0;
  bool level_has_rung_ = false;

  /// Polling must go on until this horizon, since no further event will announce the completions
  /// before it.
  std::optional<std::uint64_t> drain_until_;
  bool has_trouble_ = false;
  bool is_broken_ = false; ///< For good, unlike a port that is down.
};

} // namespace herald::transport::verbs
