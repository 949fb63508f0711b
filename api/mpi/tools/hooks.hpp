#pragma once

// What the rest of the facade calls in the tools interface.

#include <atomic>

#include "api/mpi/common/failure.hpp"

namespace herald::actors {
class core;
} // namespace herald::actors

namespace herald::mpi {

/// The error that the exception in flight stands for, as one of the tools interface's codes.
int report_to_tool(const char* call) noexcept;

/// The boundary of the `MPI_T_` calls, which run no error handler.
template <class Body>
int tool_boundary(const char* call, Body body) noexcept {
  try {
    body();
    return MPI_SUCCESS;
  } catch (...) {
    return report_to_tool(call);
  }
}

/// Shows tools the runtime's counters and events.
void open_tools(actors::core& runtime);

/// Raises the last events while their callbacks can still call MPI, and keeps the last counters.
void close_tools();

/// Set while events are queued.
extern std::atomic<bool> events_waiting;

[[gnu::cold, gnu::noinline]] void raise_events() noexcept;

/// Ends a call that waits or polls. No turn is held there, and the thread may call MPI.
inline int after_raising_events(int result) noexcept {
  if (events_waiting.load(std::memory_order_relaxed)) [[unlikely]]
    raise_events();
  return result;
}

} // namespace herald::mpi
