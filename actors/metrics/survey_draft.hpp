#pragma once

#include "actors/metrics/purpose.hpp"
#include "actors/metrics/survey.hpp"

namespace herald::actors {

/// A survey on its way from the metrics actor through the collective actor to the request handler.
/// Each adds what only it may look at.
struct survey_draft {
  struct waiter {
    waiter_entry entry;
    purpose::operations operations;
    const schedule* plan; ///< Of the first collective that it waits for.
  };

  std::span<waiter> waiters() { return {places.data(), waiter_count}; }

  std::vector<waiter> places; ///< They keep their memory from one survey to the next.
  std::size_t waiter_count = 0;
  survey result;
  bool complete = false;
};

} // namespace herald::actors
