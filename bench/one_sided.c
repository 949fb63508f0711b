/* One-sided speed on an allocated window, between two ranks. It is plain MPI, so that any library's
 * mpicc builds it. Each line gives the median time of an access and its flush, in microseconds. */

#include <stdio.h>
#include <stdlib.h>

#include <mpi.h>

enum { large_count = (1 << 20) / sizeof(double), batches = 21 };

static MPI_Win window;
static double* large;
static long small = 1;
static long fetched;

/* The target's memory holds a counter, a word to put and get, and then the large array. */
enum { counter_at = 0, word_at = 1, large_at = 512 };

static void put_8(void) {
  MPI_Put(&small, 1, MPI_LONG, 1, word_at, 1, MPI_LONG, window);
}
static void get_8(void) {
  MPI_Get(&fetched, 1, MPI_LONG, 1, word_at, 1, MPI_LONG, window);
}
static void fetch_add_8(void) {
  MPI_Fetch_and_op(&small, &fetched, MPI_LONG, 1, counter_at, MPI_SUM, window);
}
static void put_1m(void) {
  MPI_Put(large, large_count, MPI_DOUBLE, 1, large_at, large_count, MPI_DOUBLE, window);
}
static void accumulate_1m(void) {
  MPI_Accumulate(large, large_count, MPI_DOUBLE, 1, large_at, large_count, MPI_DOUBLE, MPI_SUM,
                 window);
}

static int by_value(const void* left, const void* right) {
  const double difference = *(const double*)left - *(const double*)right;
  return (difference > 0) - (difference < 0);
}

static void measure(const char* name, void (*access)(void), int rounds) {
  double times[batches];
  for (int batch = 0; batch < batches; ++batch) {
    const double start = MPI_Wtime();
    for (int round = 0; round < rounds; ++round) {
      access();
      MPI_Win_flush(1, window);
    }
    times[batch] = (MPI_Wtime() - start) / rounds * 1e6;
  }
  qsort(times, batches, sizeof *times, by_value);
  printf("%-14s %.4g us\n", name, times[batches / 2]);
}

int main(int argc, char** argv) {
  enum { small_rounds = 10000, large_rounds = 20 };
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  large = malloc(large_count * sizeof *large);
  if (size != 2 || large == NULL) {
    fputs("one_sided needs 2 ranks\n", stderr);
    return MPI_Abort(MPI_COMM_WORLD, 2);
  }
  double* own = NULL;
  MPI_Win_allocate((MPI_Aint)((large_at + large_count) * sizeof *own), sizeof *own, MPI_INFO_NULL,
                   MPI_COMM_WORLD, &own, &window);
  for (int i = 0; i < large_at + large_count; ++i) own[i] = 0;
  for (int i = 0; i < large_count; ++i) large[i] = 1;
  MPI_Barrier(MPI_COMM_WORLD);

  int wrong = 0;
  if (rank == 0) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    measure("put_8", put_8, small_rounds);
    measure("get_8", get_8, small_rounds);
    wrong |= fetched != small;
    measure("fetch_add_8", fetch_add_8, small_rounds);
    wrong |= fetched != batches * small_rounds - 1;
    measure("put_1m", put_1m, large_rounds);
    measure("accumulate_1m", accumulate_1m, large_rounds);
    MPI_Win_unlock(1, window);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    for (int i = 0; i < large_count; ++i) wrong |= own[large_at + i] != 1 + batches * large_rounds;
    MPI_Win_unlock(1, window);
  }
  if (wrong) fputs("the data is wrong\n", stderr);
  MPI_Win_free(&window);
  free(large);
  MPI_Finalize();
  return wrong;
}
