#pragma once

#include "actors/client/checkpoint/format.hpp"

namespace herald::actors::checkpoint {

/// Where checkpoints are kept. Its calls may block, and throw `failure`. All but `save` are for one
/// rank.
class archive {
public:
  virtual ~archive() = default;

  /// Makes room for a checkpoint, and returns a number above any that is here.
  virtual std::uint64_t open_checkpoint() = 0;

  /// Returns once the part would outlast a crash of this host.
  virtual void save(const part& saved) = 0;

  /// Makes a checkpoint whose parts have all been saved the newest complete one, in a single step.
  virtual void commit(const checkpoint_label& label) = 0;

  virtual void discard(std::uint64_t number) noexcept = 0;
};

} // namespace herald::actors::checkpoint
