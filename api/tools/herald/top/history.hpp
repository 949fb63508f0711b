#pragma once

// What `top` remembers of the jobs that it watches: the last two readings of each rank.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "actors/metrics/snapshot.hpp"

namespace herald::tools::top {

using std::chrono::nanoseconds;

struct flow {
  void operator+=(const flow& more) {
    messages += more.messages;
    bytes += more.bytes;
  }

  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

struct actor_reading {
  std::string name;
  std::uint64_t lent = 0;
  std::uint64_t mailed = 0;
  std::uint64_t letters = 0;
  std::uint64_t mailbox_depth = 0;
  std::uint64_t mailbox_peak = 0;
  std::uint64_t busy_ns = 0;
  nanoseconds longest_turn{};
};

struct call_reading {
  std::uint64_t waits = 0;
  std::uint64_t waited_ns = 0; ///< Waits that have not ended included.
};

struct handler_reading {
  std::string name;
  std::uint64_t calls = 0;
  std::uint64_t running = 0;
  std::uint64_t waiting = 0;
  std::map<std::string, std::uint64_t> errors{}; ///< By code.
  std::vector<std::uint64_t> latencies{}; ///< A count for each of `latency_bounds`, and one more.
};

/// The part of a snapshot that is shown. A new one stands for the moment when the runtime started.
struct rank_reading {
  enum class state { running, waiting, stopped, over };

  nanoseconds uptime{};
  pid_t pid = 0;
  state now = state::running;
  std::string doing;

  flow sent; ///< Clients included.
  flow received;
  std::map<unsigned, flow> sent_to; ///< By rank.
  std::map<unsigned, flow> received_from;

  std::uint64_t credit_stalls = 0;
  std::uint64_t waited_ns = 0; ///< Waits that have not ended included.
  std::uint64_t posted = 0;
  flow unexpected;
  nanoseconds oldest_unexpected{};
  std::map<std::string, call_reading> calls;
  std::vector<actor_reading> actors;
  std::vector<handler_reading> handlers;
  std::vector<std::uint64_t> latency_bounds;
};

struct rank_history {
  rank_reading before;
  rank_reading latest;

  /// How fast a total grew between the two readings.
  double per_second(std::uint64_t from, std::uint64_t to) const;
};

struct job_history {
  std::string id;
  std::string program;
  unsigned size = 0;
  std::map<unsigned, rank_history> ranks; ///< Those that have been seen on this host.

  bool ended() const;
};

/// Adds a reading of each runtime, and the jobs that are new. A rank that is not among `runtimes`
/// has exited, and keeps its last figures.
void record(std::vector<job_history>& jobs, std::span<const actors::snapshot> runtimes);

} // namespace herald::tools::top
