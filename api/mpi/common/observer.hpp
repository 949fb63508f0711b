#pragma once

// How the facade's chapters reach observers/, which profiles and checks calls when the launcher or
// a setting asks for that. Otherwise each call pays one test.

#include <atomic>
#include <utility>

#include "memory/layout/buffer.hpp"

namespace herald::mpi {

/// Once set, it stays so.
inline constinit std::atomic<bool> calls_are_observed{false};
inline constinit bool calls_are_checked = false;

/// An observer sets this, and calls the entry point again to have the work done.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit bool observer_is_calling = false;

inline bool goes_to_observer() {
  return calls_are_observed.load(std::memory_order_relaxed) &&
         !std::exchange(observer_is_calling, false);
}

/// Hears of the buffers of a collective, which only its own code can make out.
class buffer_observer {
public:
  enum class use : bool { read, written };

  virtual void note(const memory::buffer& data, use how) = 0;

  /// For a rank's own part that lies in place among those of the others.
  virtual void note_part_in_place(std::size_t bytes) = 0;

protected:
  ~buffer_observer() = default;
};

/// That of the call that this thread is in, if it is observed.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit buffer_observer* current_observer =
    nullptr;

} // namespace herald::mpi
