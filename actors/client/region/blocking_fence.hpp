#pragma once

#include "actors/client/region/region.hpp"
#include "actors/client/shm_collective/shm_collectives.hpp"

namespace herald::actors {

/// Waits until every rank's accesses to a region are complete.
///
/// That is a flush and a barrier, and the flush is a round trip to each target. Where an allreduce
/// needs no messages, the ranks instead add up how many requests they have sent that get no answer,
/// less those that they have served. No rank sends more once it is here, so a sum of 0 means that
/// all have been served.
class blocking_fence {
public:
  explicit blocking_fence(region& memory) : memory_(memory) {}

  /// Collective. Returns the first error of this rank's accesses, and leaves any other in `plan`.
  access_fault run(core& runtime, const char* call);

  const schedule& plan() const { return plan_; }

private:
  /// Returns false if a flush and a barrier are still needed. All ranks decide alike.
  bool try_counting(core& runtime, const char* call, bool has_unconfirmed);

  region& memory_;
  schedule plan_;
  shm_collectives shared_;
  const memory::layout word_ = memory::layout::plain(sizeof(std::uint64_t));
};

} // namespace herald::actors
