#pragma once

#include <deque>
#include <unordered_map>

#include "transport/verbs/adapters.hpp"
#include "transport/verbs/completion_queues.hpp"
#include "transport/verbs/receive_queue.hpp"
#include "transport/verbs/records.hpp"

namespace herald::transport::verbs {

class queue_pair;

/// One port in use, with what all its queue pairs share. It brings them their completions, and
/// their device's bad news.
class rail {
public:
  /// Its buffers may pin `allowance_bytes`, and its queue pairs as much again.
  /// Throws `std::system_error` if the device or the `memlock` limit cannot bear even a small one.
  rail(const adapters& owner, unsigned index, std::size_t allowance_bytes);

  void open(counters& meters);

  unsigned index() const { return index_; }
  const port& where() const { return port_; }
  port_address address() const;
  const slab& memory() const { return slab_; }
  buffer_pool& send_buffers() { return send_buffers_; }
  buffer_pool& copy_buffers() { return copy_buffers_; }
  counters& meters() const { return *meters_; }

  /// A queue pair as the device has it.
  struct berth {
    owned<ibv_qp> handle;
    completion_queues::booking booked;
  };

  /// Makes a queue pair for `user`, who gets its completions until it is given back.
  berth make_pair(queue_pair& user, unsigned depth, bool receives);

  /// Hardware pins its queues too. Past the allowance for that, links do without strands.
  bool has_room_to_spare() const { return queue_bytes_ < allowance_bytes_; }

  /// It touches no memory of a copy's once this returns.
  void give_back(berth ended);

  /// Above all that earlier queue pairs have used, since their completions may outlast them.
  std::uint64_t first_id() { return (++pairs_made_ % (1 << 22)) << 40; }

  std::size_t poll();
  void wake_for_all(bool wanted) { queues_.wake_for_all(wanted || !level_is_watched_); }

  /// Returns false if the descriptor is not one of its own.
  bool on_readable(int fd);

  /// The value of `horizon` by which every receive that is complete now will have been handled.
  std::uint64_t horizon_of_arrivals() const { return horizon() + receives_.depth(); }
  std::uint64_t horizon() const { return received_ + queues_.times_emptied() * receives_.depth(); }

  void note_trouble();

  /// Says whether a queue pair has failed since the last call.
  bool take_trouble() { return std::exchange(has_trouble_, false); }

private:
  /// A queue pair that has received may yet own a shared buffer, which would be lost with it.
  struct grave {
    berth remains;
    std::uint64_t dug_at; ///< A horizon.
  };

  std::size_t pinned_by(unsigned depth) const;
  bool take(const ibv_wc& done);
  void refill();
  void take_device_events();
  void on_event(const ibv_async_event& event);
  void fail_all(const std::string& cause);
  void clear_graves();

  const unsigned index_;
  const port& port_;
  ibv_pd* const domain_;
  const std::size_t allowance_bytes_;
  counters* meters_ = nullptr;

  // Each of these has to end before the ones above it.
  slab slab_;
  receive_queue receives_;
  completion_queues queues_;
  std::deque<grave> graves_;

  buffer_pool send_buffers_;
  buffer_pool copy_buffers_;
  std::unordered_map<std::uint32_t, queue_pair*> users_;
  std::uint64_t pairs_made_ = 0;
  std::uint64_t received_ = 0;
  std::size_t queue_bytes_ = 0;
  bool level_is_watched_;
  bool level_has_rung_ = false;

  /// A horizon. An event has told of the completions before it, and none will tell of them again.
  std::optional<std::uint64_t> drain_until_;
  bool has_trouble_ = false;
  bool is_up_ = true;
};

} // namespace herald::transport::verbs
