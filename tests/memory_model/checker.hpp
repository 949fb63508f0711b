#pragma once

// Relacy, a checker for the C++ memory model, behind an interface that shows none of its macros.
//
// It runs a scenario's threads as fibres, in a new order each time, and lets each load return any
// recent value that the standard allows. It reports data races, deadlocks and failed requirements.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <string_view>

namespace model {

using place = std::source_location;
using word = std::uint64_t;

inline constexpr unsigned thread_count = 3;

/// One execution. It is made before the threads start, and its constructor's atomics are plain.
struct scenario {
  virtual ~scenario() = default;
  virtual void run(unsigned thread) = 0;
  virtual void check_end() {}
};

/// What is taken out of the code, to see that a scenario can fail.
enum class sabotage { none, no_fences, relaxed_orders };

struct claim {
  std::string_view sentence;
  std::unique_ptr<scenario> (*make)();
  sabotage broken_by;

  /// The standard orders sequentially consistent operations against fences, and Relacy does not.
  /// A scenario that relies on that has a fence put after each such read-modify-write.
  bool mixes_fences_and_operations = false;
};

/// Tries seeded executions. With no sabotage, it prints the history of one that fails.
bool holds(const claim& subject, std::uint64_t executions, sabotage change);

// What atomics do. `latest` is the atomic's own storage, and has its latest value.
word load(const void* address, word latest, std::memory_order order, place where);
void store(const void* address, word latest, word value, std::memory_order order, place where);
void read_and_write(const void* address, word latest, word value, std::memory_order order,
                    place where);
void fence(std::memory_order order, place where);
void fence_all_threads();

/// Comes before each of those, and may run other threads. Nothing else does.
void offer_switch();

// For scenarios.
unsigned this_thread();
void yield(); ///< In a loop that waits for another thread.
void require(bool condition, const char* otherwise, place where = place::current());

/// Tell the checker of plain accesses to an object, so that it can find races.
void note_read(const void* object, place where = place::current());
void note_write(const void* object, place where = place::current());

} // namespace model
