#pragma once

#include <deque>

#include "actors/communicator.hpp"

namespace herald::mpi::windows {

/// Empty messages to or from some ranks, under way side by side.
class signal_set {
public:
  enum class meaning : std::uint8_t { posted, completed };

  signal_set() = default;
  signal_set(const signal_set&) = delete;
  signal_set& operator=(const signal_set&) = delete;
  ~signal_set();

  void send(const actors::communicator& team, int to, meaning what);
  void expect(const actors::communicator& team, int from, meaning what);

  /// Makes a step of progress if need be, and says whether `finish` would return at once.
  bool test();

  /// Waits for them all, and empties the set.
  void finish();

private:
  std::deque<actors::operation> messages_;
};

} // namespace herald::mpi::windows
