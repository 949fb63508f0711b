#pragma once

#include <herald/herald.hpp>

namespace herald::test {

using namespace std::literals;

/// A fresh runtime on every rank of the job, and a queue for it.
struct ranks {
  explicit ranks(const settings& overrides = {}) : job(runtime::start(overrides).value()) {}
  ranks(const ranks&) = delete;
  ranks& operator=(const ranks&) = delete;

  /// No rank leaves while another may still need it.
  ~ranks() {
    if (std::uncaught_exceptions() != 0) job.stop(); // The others may never come.
    static_cast<void>(world.async_barrier().wait());
  }

  void meet() const { world.async_barrier().wait().value(); }

  /// The same, while the queue is served.
  void meet_in_loop() { std::get<0>(queue.run(when_all(world.async_barrier()))).value(); }

  /// Waits for the queue's descriptor as a host's loop would.
  bool readable(std::chrono::milliseconds timeout) const;

  /// Polls until the descriptor is quiet.
  void cool_down();

  runtime job;
  communicator world = job.world();
  completion_queue queue = completion_queue::open(world).value();
  int next = (world.rank() + 1) % world.size();
  int previous = (world.rank() + world.size() - 1) % world.size();
};

/// False in manual mode.
bool has_background_thread();

} // namespace herald::test
