#include "memory/thread_fence.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace herald::memory {
namespace {

bool membarrier(membarrier_cmd command) {
  return ::syscall(SYS_membarrier, command, 0, 0) == 0;
}

} // namespace

bool enable_thread_fence() {
  return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

void fence_all_threads() {
  while (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
    if (errno == ENOMEM) continue; // For a mask of processors.
    // A filter has been installed since, and no thread can know any more what the others hold.
    std::perror("herald: this sandbox needs HERALD_KEEP_TURNS=off, since membarrier has failed");
    std::abort();
  }
}

} // namespace herald::memory
