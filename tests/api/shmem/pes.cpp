#include "tests/api/shmem/pes.hpp"

#include "tests/support/job_main.hpp"

namespace herald::test {

/// Above the lowest level a waiter also wakes by itself, which would hide a lost wake-up.
void join_job() {
  const bool has_threads = std::getenv("WITH_THREADS") != nullptr;
  int provided = 0;
  shmem_init_thread(has_threads ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SINGLE, &provided);
  me = shmem_my_pe();
  pes = shmem_n_pes();
  right = (me + 1) % pes;
  left = (me + pes - 1) % pes;
}

void leave_job() {
  shmem_finalize();
}

} // namespace herald::test
