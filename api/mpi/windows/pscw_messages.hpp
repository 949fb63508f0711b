#pragma once

#include <deque>

#include "actors/operations/communicator.hpp"

namespace herald::mpi::windows {

/// The empty messages of post-start-complete-wait synchronization, to or from several ranks at
/// once.
class pscw_messages {
public:
  enum class meaning : std::uint8_t { posted, completed };

  pscw_messages() = default;
  pscw_messages(const pscw_messages&) = delete;
  pscw_messages& operator=(const pscw_messages&) = delete;
  ~pscw_messages();

  void send(const actors::communicator& core_comm, int to, meaning what);
  void expect(const actors::communicator& core_comm, int from, meaning what);

  /// Makes a step of progress if need be, and says whether `finish` would return at once.
  bool test();

  /// Waits for them all, and empties the set.
  void finish();

  /// Empties the set without waiting for the other ranks' programs.
  void cancel();

private:
  std::deque<actors::operation> messages_;
};

} // namespace herald::mpi::windows
