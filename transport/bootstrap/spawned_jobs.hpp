#pragma once

// Spawning where the job's own launcher does not: the rank runs `mpiexec --spawn` for each order.
//
// That reads the order from its standard input, and talks in PMI-1 lines on `spawner_socket`:
//
//   cmd=started             All the new ranks have joined their job.
//   cmd=failed cause=HEX    They never will.
//   cmd=finalize            From the rank. If its end closes without this, the new job is ended.

#include <mutex>
#include <vector>

#include "memory/machine/cpus.hpp"
#include "memory/os/descriptor.hpp"
#include "transport/bootstrap/spawn_request.hpp"

namespace herald::transport {

inline constexpr const char* spawn_option = "--spawn";
inline constexpr int spawner_socket = 3;

/// The jobs that a runtime has spawned in this way. Any thread may call it.
class spawned_jobs {
public:
  /// Those of the new ranks that run on this host may use `cpus`. Throws `std::runtime_error`.
  void start(const spawn_request& order, const memory::cpu_set& cpus);

  /// Lets the jobs run to their ends. This process waits for those as it exits, since its launcher
  /// or its shell would not.
  void release();

private:
  std::mutex mutex_;
  std::vector<memory::socket> launchers_;
};

} // namespace herald::transport
