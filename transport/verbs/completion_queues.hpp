#pragma once

#include <array>
#include <list>
#include <utility>

#include "transport/verbs/library.hpp"
#include "transport/verbs/port.hpp"

namespace herald::transport::verbs {

/// A rail's completion queues, and the one channel through which they wake a sleeper.
///
/// A queue that overflows is lost, and not every device can resize one. So each queue pair reserves
/// room for all its requests, and when there is none left, a larger queue is added. All receives
/// complete in the first.
///
/// Each queue is always armed, if only for the sends that ask for a wake-up, and for errors.
class completion_queues {
  struct queue {
    owned<ibv_cq> handle;
    unsigned room;
    unsigned returning = 0; ///< Room that is free once the queue has been seen empty.
    std::uint64_t times_emptied = 0;
    bool is_armed = false;
    bool wakes_for_all = false;
  };

public:
  struct reservation {
    ibv_cq* get() const { return where->handle.get(); }

    queue* where;
    unsigned entries;
  };

  completion_queues(const port& at, unsigned receives);

  int fd() const { return channel_->fd; }
  ibv_cq* for_receives() const { return queues_.front().handle.get(); }

  reservation reserve(unsigned entries);
  static void cancel(const reservation& made) { made.where->returning += made.entries; }

  /// Offers a batch from each queue to `take`, and returns how many it took. What it refuses is
  /// offered again, before all else.
  template <class Taker>
  std::size_t poll(Taker take) {
    std::size_t taken = 0;
    const auto offer = [&] {
      for (; next_ != count_ && take(batch_[next_]); ++next_) ++taken;
      return !is_stalled();
    };
    if (!offer()) return taken;
    for (queue& each : queues_) {
      fetch(each);
      if (!offer()) break;
    }
    return taken;
  }

  bool is_stalled() const { return next_ != count_; }
  bool has_failed() const { return has_failed_; }

  /// How often the queue for receives has been seen empty.
  std::uint64_t times_emptied() const { return queues_.front().times_emptied; }

  /// Says whether any completion is to make the channel readable. It cannot be taken back, so one
  /// more may after that has ended. The caller polls next, to find what came before.
  void wake_for_all(bool wanted);

  /// Reads the channel, and arms again. The caller then polls until it finds nothing.
  void take_events();

private:
  void add_queue(unsigned entries);
  void arm(queue& which);

  void fetch(queue& from) {
    const int found =
        ibv_poll_cq(from.handle.get(), static_cast<int>(batch_.size()), batch_.data());
    next_ = 0;
    count_ = found > 0 ? static_cast<unsigned>(found) : 0;
    if (found > 0) return;
    has_failed_ |= found < 0;
    from.room += std::exchange(from.returning, 0);
    ++from.times_emptied;
  }

  const port& port_;
  owned<ibv_comp_channel> channel_;
  std::list<queue> queues_;
  bool all_wanted_ = false;
  bool has_failed_ = false;
  std::array<ibv_wc, 32> batch_{};
  unsigned next_ = 0;
  unsigned count_ = 0;
};

/// Keeps reads of one of the library's descriptors from blocking.
void make_nonblocking(int fd);

} // namespace herald::transport::verbs
