#include "tests/api/cpp/ranks.hpp"

#include <poll.h>

#include <cstdlib>

#include "tests/support/job_main.hpp"

namespace herald::test {

bool ranks::readable(std::chrono::milliseconds timeout) const {
  pollfd entry{queue.fd(), POLLIN, 0};
  return ::poll(&entry, 1, static_cast<int>(timeout.count())) == 1;
}

void ranks::cool_down() {
  while (readable(20ms)) queue.poll();
}

bool has_background_thread() {
  const char* mode = std::getenv("HERALD_PROGRESS");
  return mode == nullptr || mode != "manual"sv;
}

// Each test starts its own runtime.
void join_job() {}
void leave_job() {}

} // namespace herald::test
