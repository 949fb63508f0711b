#pragma once

#include <array>
#include <atomic>

#include <boost/lockfree/queue.hpp>

#include "actors/kernel/event.hpp"
#include "api/mpi/tools/hooks.hpp"

namespace herald::mpi {

/// Keeps events from the turn in which they happen until a caller can raise them. What does not fit
/// is only counted.
class event_queue final : public actors::event_sink {
public:
  using kind = actors::event::kind;

  static constexpr std::size_t capacity = 8192;

  static std::uint32_t bit(kind what) { return 1U << static_cast<unsigned>(what); }

  /// Events of other kinds take no room.
  void want(std::uint32_t kinds) { wanted_.store(kinds, std::memory_order_relaxed); }

  void take(const actors::event& happened) noexcept override {
    if ((wanted_.load(std::memory_order_relaxed) & bit(happened.what)) == 0) return;
    if (!events_.bounded_push(happened)) ++lost_[static_cast<std::size_t>(happened.what)];
    events_waiting = true; // Last, and whoever raises events clears it first, so none is missed.
  }

  bool pop(actors::event& next) { return events_.pop(next); }

  /// How many events of a kind have ever been lost.
  std::uint64_t lost(kind what) const { return lost_[static_cast<std::size_t>(what)]; }

private:
  std::atomic<std::uint32_t> wanted_{0};
  std::array<std::atomic<std::uint64_t>, 32> lost_{};
  boost::lockfree::queue<actors::event, boost::lockfree::capacity<capacity>> events_;
};

/// Made on first use. It is never destroyed, since a runtime's thread may outlive `main`.
inline event_queue& queued_events() {
  static auto* const queue = new event_queue;
  return *queue;
}

} // namespace herald::mpi
