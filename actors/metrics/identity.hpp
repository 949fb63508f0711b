#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace herald::actors {

/// What a counter page says about whose it is.
struct identity {
  enum class phase : std::uint32_t { starting, running, ended };

  /// The way to a rank on another host. It holds a key, so it is never shown.
  struct contact {
    unsigned rank;
    std::string address;
  };

  std::string job;   ///< The same in all its ranks, and in no other job on their hosts.
  std::string label; ///< If set, it stands for `job` in Prometheus, and outlasts a restart.
  std::string host;
  std::string program;
  unsigned rank = 0;
  unsigned size = 1;
  std::int32_t pid = 0; ///< As the process itself sees it.
  std::int64_t started_at_ns = 0;
  phase now = phase::starting;
  bool spans_hosts = false;

  /// While one thread is in a call no other may make one, as below `MPI_THREAD_MULTIPLE`.
  bool one_caller = false;

  std::vector<contact> contacts;

  std::string encode() const;

  /// Throws `std::runtime_error` if the bytes are malformed.
  static identity decode(std::string_view bytes);
};

} // namespace herald::actors
