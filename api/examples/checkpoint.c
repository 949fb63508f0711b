/* A job that can be killed at any moment, and resumed to the same answer:
 *
 *   mpiexec -n 4 checkpoint saved
 *   mpiexec --restart saved checkpoint saved
 *
 * The ranks form a ring. At each step a rank stirs in a number that its neighbour sent LAG steps
 * before. So messages are always in flight, and the answer changes if one is lost or doubled. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <mpi-ext.h>

enum { LAG = 8, CHECKPOINTS = 20 };

/* All that a rank needs in order to go on. The messages in flight are Herald's business. */
struct state {
  long step;
  uint64_t value;
};

static uint64_t stir(uint64_t value, uint64_t other) {
  for (int i = 0; i < 1000; i++) value = (value ^ value >> 29 ^ other) * 0x9e3779b97f4a7c15U;
  return value;
}

static struct state first_state(int rank) {
  struct state now = {0, (uint64_t)rank + 1};
  struct state* saved = NULL;
  MPI_Count bytes = 0;
  int resumes = 0;
  MPIX_Checkpoint_restore(MPI_COMM_WORLD, (void*)&saved, &bytes, &resumes);
  if (!resumes) return now;
  if (bytes != sizeof now) MPI_Abort(MPI_COMM_WORLD, 1);
  now = *saved;
  MPI_Free_mem(saved);
  if (rank == 0) printf("resuming at step %ld\n", now.step);
  return now;
}

int main(int argc, char** argv) {
  const long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 1000000;
  if (argc < 2 || steps < CHECKPOINTS) {
    fprintf(stderr, "Usage: checkpoint DIRECTORY [STEPS, at least %d]\n", CHECKPOINTS);
    return 2;
  }
  int rank = 0;
  int size = 0;
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);

  struct state now = first_state(rank);
  MPI_Request saving = MPI_REQUEST_NULL;
  while (now.step < steps) {
    uint64_t heard = 0;
    if (now.step >= LAG)
      MPI_Recv(&heard, 1, MPI_UINT64_T, (rank + size - 1) % size, 0, world, MPI_STATUS_IGNORE);
    now.value = stir(now.value, heard);
    if (now.step < steps - LAG) MPI_Send(&now.value, 1, MPI_UINT64_T, (rank + 1) % size, 0, world);
    if (++now.step % (steps / CHECKPOINTS) == 0) {
      MPI_Wait(&saving, MPI_STATUS_IGNORE); /* The previous one has long been saved. */
      MPIX_Checkpoint_start(argv[1], &now, sizeof now, world, &saving);
    }
  }
  MPI_Wait(&saving, MPI_STATUS_IGNORE);

  MPI_Allreduce(MPI_IN_PLACE, &now.value, 1, MPI_UINT64_T, MPI_BXOR, world);
  if (rank == 0) printf("the answer is %016llx\n", (unsigned long long)now.value);
  MPI_Finalize();
  return 0;
}
