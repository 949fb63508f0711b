#pragma once

#include "actors/client/checkpoint/archive.hpp"
#include "actors/client/checkpoint/vote.hpp"
#include "actors/runtime/core.hpp"

namespace herald::actors::checkpoint {

/// One rank's way through a checkpoint, as steps that each end in an operation to wait for.
///
///   1. Cut, and wait until all that was sent before has arrived.
///   2. Vote. Now every message in flight is at its receiver.
///   3. Seal the recording, and save it with the state.
///   4. Vote. If all have saved, the first rank commits.
///   5. Vote, so that all know whether it has.
///
/// Every rank takes every step whatever goes wrong, so that none is left waiting.
class procedure {
public:
  /// Cuts. `everyone` is the job on `own_context::checkpoints`. The previous checkpoint must be
  /// over.
  procedure(core& runtime, const communicator& everyone, recording log, std::string state,
            std::unique_ptr<archive> store);

  /// The operation that must settle before the next `advance`, or null once the checkpoint is over.
  const operation* awaited() const { return next_ == step::none ? nullptr : &work_; }

  /// May wait for the disk.
  void advance();

  const vote& verdict() const { return vote_; }

private:
  enum class step { vote_on_cuts, seal, save, commit, unmark, end, none };

  void start(checkpoint_step kind, step then);
  void start_vote(step then, std::uint64_t point = 0);

  core& runtime_;
  const bool leads_;
  const std::uint64_t point_;
  const std::unique_ptr<archive> store_;
  recording log_;
  std::string state_;
  vote vote_;
  std::optional<std::uint64_t> unfinished_; ///< The checkpoint that this rank has opened.
  operation work_;
  step next_ = step::none;
};

} // namespace herald::actors::checkpoint
