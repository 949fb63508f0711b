#pragma once

#include <mutex>

#include "actors/client/completion/completion_list.hpp"

namespace herald::actors {

/// A completion list with a descriptor, which an event loop waits on and then calls `poll`.
///
/// The descriptor is an epoll set of bells, heard as edges. It is readable from a ring until `cool`
/// takes that edge, so staying readable costs nothing. The queue is always in one of two states:
///  - hot: the descriptor is readable, so a `poll` will come, and nobody needs to ring;
///  - cold: a completion rings the queue's own bell. If any is expected, the transports are armed
///    too, and a peer's frame rings the bell that all of the runtime's queues share.
class event_queue : public completion_list {
public:
  explicit event_queue(core& runtime);
  ~event_queue() override;

  int fd() const { return set_.get(); }

  /// Makes a bounded step of progress, and runs a bounded batch of completions. Returns how many.
  /// Does nothing while another `poll` runs, on this thread or any other.
  std::size_t poll();

  /// Blocks until `poll` may have something to do.
  void wait_readable() const;

protected:
  void on_busy() override;

private:
  void warm();
  void after_poll(bool worked) noexcept;
  [[gnu::noinline]] void cool();
  [[gnu::noinline]] void update_listening();

  scheduler& engine_;
  const duration hot_period_;
  const bool manual_; ///< No thread watches the runtime's epoll set, so this queue holds it too.
  memory::descriptor set_;
  std::atomic<bool> hot_{false};

  std::mutex listening_mutex_;
  bool listening_ = false;

  // The runner's.
  bool holds_main_set_ = false;
  bool owes_ring_ = false;   ///< It is hot, but its descriptor may not be readable yet.
  bool just_worked_ = false; ///< The last poll found work.
  time_point quiet_since_;
};

} // namespace herald::actors
