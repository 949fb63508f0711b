/* faulty_pe SCENE: an OpenSHMEM program for jobs_test.cpp, which goes wrong or shows something. */

#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <mpi.h>

static long flags[4];
static long first_lock;
static long second_lock;
static const char* scene;

static int is(const char* name) {
  return strcmp(scene, name) == 0;
}

static void make_mistake(int me) {
  long on_stack = 0;
  char* block = shmem_malloc(64);
  shmem_ctx_t ctx = SHMEM_CTX_INVALID;
  if (is("sizes")) shmem_malloc(8 + (size_t)me);
  if (is("calls"))
    me == 0 ? shmem_barrier_all() : (void)shmem_sum_reduce(SHMEM_TEAM_WORLD, flags, flags, 1);
  if (me != 0) return;
  if (is("stack")) shmem_p(&on_stack, 1, 1);
  if (is("pe")) shmem_g(flags, 2);
  if (is("end")) shmem_putmem(block, block, (size_t)1 << 40, 1);
  if (is("aligned")) shmem_atomic_inc((int*)(block + 1), 1);
  if (is("free")) shmem_free(block + 8);
  if (is("cmp")) shmem_wait_until(flags, 77, 0);
  if (is("unlock")) shmem_clear_lock(&first_lock);
  if (is("context") && shmem_ctx_create(0, &ctx) == 0)
    shmem_ctx_destroy(ctx), shmem_p(ctx, flags, 1, 1);
}

static void hang(int me) {
  long* block = shmem_calloc(8, sizeof(long));
  if (is("variable"))
    me == 0 ? shmem_wait_until(&flags[2], SHMEM_CMP_GE, 5)
            : shmem_wait_until(&block[1], SHMEM_CMP_NE, 0);
  while (is("test") && !shmem_test(flags, SHMEM_CMP_EQ, 1)) continue;
  if (is("locks")) {
    shmem_set_lock(me == 0 ? &first_lock : &second_lock);
    shmem_barrier_all();
    shmem_set_lock(me == 0 ? &second_lock : &first_lock);
  }
  if (me == 1 && is("death")) raise(SIGKILL);
  if (me == 1 && is("global_exit")) shmem_global_exit(7);
  if (is("death") || is("global_exit")) shmem_wait_until(flags, SHMEM_CMP_EQ, 1);
}

/* PE 0 writes only once the shell has seen PE 1 asleep. It prints how often that one has woken. */
static void wake_sleeper(int me) {
  struct rusage before;
  struct rusage after;
  getrusage(RUSAGE_THREAD, &before);
  if (me == 0 && getchar() != EOF)
    is("pointer") ? (void)(*(long*)shmem_ptr(flags, 1) = 1) : shmem_p(flags, 1, 1);
  if (me != 1) return;
  shmem_wait_until(flags, SHMEM_CMP_EQ, 1);
  getrusage(RUSAGE_THREAD, &after);
  printf("woken %s\n", after.ru_nvcsw - before.ru_nvcsw < 15 ? "seldom" : "often");
}

static void count_touched_pages(int me) {
  static char untouched[256 << 20];
  static unsigned char is_resident[sizeof untouched / 4096];
  char* block = shmem_calloc((size_t)100 << 30, 1);
  shmem_char_p(block + (5 << 20), 1, 1 - me);
  shmem_char_p(untouched + (5 << 20), 1, 1 - me);
  shmem_barrier_all();
  const size_t page = (size_t)getpagesize();
  char* starts[] = {block, untouched + page - (uintptr_t)untouched % page};
  for (int i = 0; me == 0 && i < 2; ++i) {
    int count = 0;
    mincore(starts[i], 128 << 20, is_resident);
    for (size_t at = 0; at < (128 << 20) / page; ++at) count += is_resident[at] & 1;
    printf("%s\n", count > 0 && (size_t)count * page <= 4 << 20 ? "sparse" : "dense");
  }
}

/* It is large, so that moving it takes a while. */
static volatile long counts[1 << 20];
static atomic_int should_stop;

static void* keep_counting(void* total) {
  for (; !should_stop; ++*(volatile long*)total) counts[*(long*)total * 521 % (1 << 20)] += 1;
  return NULL;
}

static int start_beside_a_writer(void) {
  long total = 0;
  pthread_t writer;
  pthread_create(&writer, NULL, keep_counting, &total);
  while (counts[(1 << 20) - 1] == 0) continue;
  shmem_init();
  should_stop = 1;
  pthread_join(writer, NULL);
  for (int i = 0; i < 1 << 20; ++i) total -= counts[i];
  printf("%ld writes lost\n", total);
  return 0; /* It finalizes at exit. */
}

/* The runtime's thread of PE 0 is taking the message while PE 0 starts. */
static int start_while_receiving(void) {
  static char message[64 << 20];
  int rank = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  memset(message, rank, sizeof message);
  if (rank == 0) MPI_Irecv(message, sizeof message, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) MPI_Isend(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
  shmem_init();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 0) puts(memchr(message, 0, sizeof message) == NULL ? "whole" : "holes");
  shmem_finalize();
  return MPI_Finalize();
}

static void say_goodbye(void) {
  printf("goodbye\n");
  shmem_barrier_all();
  shmem_finalize();
}

int main(int argc, char** argv) {
  scene = argc > 1 ? argv[1] : "";
  if (is("writer")) return start_beside_a_writer();
  if (is("receiving")) return start_while_receiving();
  if (is("early")) shmem_barrier_all();
  if (is("global_exit") || is("handler")) atexit(say_goodbye);
  shmem_init();
  if (is("handler")) return 0;
  const int me = shmem_my_pe();
  if (is("sleep") || is("pointer")) wake_sleeper(me);
  if (is("sparse")) count_touched_pages(me);
  make_mistake(me);
  hang(me);
  shmem_finalize();
}
