#pragma once

#include <span>
#include <vector>

#include "actors/kernel/actor.hpp"
#include "actors/operations/purpose.hpp"
#include "actors/operations/wait_snapshot.hpp"

namespace herald::actors {

/// A wait snapshot on its way from the metrics actor through the collective actor to each request
/// handler. Each adds what only it may look at.
struct snapshot_draft {
  struct waiter {
    waiter_entry entry;
    purpose::operations operations;
    const schedule* plan;               ///< Of the first collective that it waits for.
    std::vector<pending_entry> pending; ///< Those of its operations that are not done.
  };

  std::span<waiter> waiters() { return {places.data(), waiter_count}; }

  std::vector<waiter> places; ///< They keep their memory from one snapshot to the next.
  std::size_t waiter_count = 0;
  wait_snapshot result;
  actor* refused_by = nullptr; ///< An actor whose turn was taken.
};

/// Only ever lent.
struct take_wait_snapshot {
  static constexpr bool is_routine = true;
  snapshot_draft* draft;
};

} // namespace herald::actors
