#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "api/mpi/tools/event_types.hpp"
#include "api/mpi/tools/interface.hpp"

namespace herald::mpi {

/// A tool's interest in one type of event.
struct event_registration {
  struct callback {
    MPI_T_event_cb_function* function;
    void* user_data;
  };

  /// What is kept of a communicator, which may be freed first.
  struct binding {
    std::uint64_t context;
    std::unordered_map<std::uint64_t, int> ranks; ///< By peer.
  };

  /// Callbacks are never restricted, so the one that asks for least is always the one to call.
  const callback* chosen() const {
    return callbacks.empty() ? nullptr : &callbacks.begin()->second;
  }

  const event_type* type = nullptr;
  std::optional<binding> bound;
  std::map<MPI_T_cb_safety, callback> callbacks;
  std::int64_t since_ns = 0; ///< The queue may hold earlier events, for others.

  MPI_T_event_dropped_cb_function* dropped_handler = nullptr;
  std::uint64_t losses_told = 0; ///< The queue's count, when the handler was last up to date.

  bool in_callback = false;
  std::function<void()> after_callback; ///< Set if it was freed meanwhile, to run afterwards.
};

extern tool_handles<MPI_T_event_registration, std::shared_ptr<event_registration>> registrations;

/// Has the runtime report just the events that some callback wants.
void tap_wanted_events();

void close_registrations();

} // namespace herald::mpi
