#pragma once

#include "actors/checkpoint/archive.hpp"
#include "actors/checkpoint/poll.hpp"
#include "actors/core.hpp"

namespace herald::actors::checkpoint {

/// One rank's way through a checkpoint, as steps that each end in an operation to wait for.
///
///   1. Cut, and wait until all that was sent before has arrived.
///   2. Poll. Now every message in flight is at its receiver.
///   3. Seal the recording, and save it with the state.
///   4. Poll. If all have saved, the first rank commits.
///   5. Poll, so that all know whether it has.
///
/// Every rank takes every step whatever goes wrong, so that none is left waiting.
class wave {
public:
  /// Cuts. `everyone` is the job on `own_context::waves`. The previous wave must be over.
  wave(core& runtime, const communicator& everyone, recording log, std::string state,
       std::unique_ptr<archive> store);

  /// The operation that must settle before the next `advance`, or null once the wave is over.
  const operation* awaited() const { return next_ == step::none ? nullptr : &work_; }

  /// May wait for the disk.
  void advance();

  const poll& verdict() const { return poll_; }

private:
  enum class step { poll_cuts, seal, save, commit, unmark, end, none };

  void start(action kind, step then);
  void start_poll(step then, std::uint64_t point = 0);

  core& runtime_;
  const bool leads_;
  const std::uint64_t point_;
  const std::unique_ptr<archive> store_;
  recording log_;
  std::string state_;
  poll poll_;
  std::optional<std::uint64_t> unfinished_; ///< The wave that this rank has opened.
  operation work_;
  step next_ = step::none;
};

} // namespace herald::actors::checkpoint
