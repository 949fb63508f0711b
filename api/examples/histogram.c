/* A histogram that is spread over all PEs, in OpenSHMEM.
 *
 * Each PE counts its own numbers straight into the bins, wherever those are. Then it passes its
 * fullest bin to PE 0 with a signal, and the PEs add up their bins to check the total. */

#include <shmem.h>
#include <stdio.h>

enum { bins_each = 1000, numbers_each = 100000 };

static long bins[bins_each]; /* A static variable is symmetric, */

int main(void) {
  shmem_init();
  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();
  long* fullest = shmem_calloc((size_t)pes, sizeof(long)); /* and so is the heap. */

  uint64_t number = (uint64_t)me;
  for (int i = 0; i < numbers_each; ++i) {
    number = number * 6364136223846793005U + 1442695040888963407U;
    const uint64_t bin = (number >> 32) % ((uint64_t)pes * bins_each);
    shmem_atomic_inc(&bins[bin % bins_each], (int)(bin / bins_each));
  }
  shmem_barrier_all();

  static long total;
  long most = 0;
  for (int i = 0; i < bins_each; ++i) {
    total += bins[i];
    if (bins[i] > most) most = bins[i];
  }
  static uint64_t reports;
  shmem_put_signal(&fullest[me], &most, 1, &reports, 1, SHMEM_SIGNAL_ADD, 0);
  shmem_sum_reduce(SHMEM_TEAM_WORLD, &total, &total, 1);
  const int is_correct = total == (long)pes * numbers_each;

  if (me == 0) {
    shmem_signal_wait_until(&reports, SHMEM_CMP_EQ, (uint64_t)pes);
    for (int pe = 0; pe < pes; ++pe) printf("PE %d's fullest bin has %ld\n", pe, fullest[pe]);
    printf("%ld numbers on %d PEs: %s\n", total, pes, is_correct ? "correct" : "wrong");
  }
  shmem_free(fullest);
  shmem_finalize();
  return is_correct ? 0 : 1;
}
