// A small send and receive allocate nothing and make no system call. Nor does a small collective
// allocate, or a small put at either of its ends.
//
// Two ranks take turns through a shared counter of their own, so that a message is always there
// when it is received, and no wait depends on the scheduler. The measured thread may make no
// system call but its exit: any other kills the process.

#include <fcntl.h>
#include <sys/mman.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <string>
#include <thread>

#include <mpi.h>

#include "tests/support/seccomp.hpp"

namespace {

thread_local long allocations = 0;

void take_turns(int rank, std::atomic<long>& turn, long first, long end) {
  for (long round = first; round < end; ++round) {
    std::array<long, 16> data{round};
    const int count = round % 3 == 0 ? 16 : 1;
    MPI_Request request = MPI_REQUEST_NULL;
    while (turn != 2 * round + (round % 2 == rank ? 0 : 1)) continue;
    if (round % 2 == rank) {
      MPI_Send(data.data(), count, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD);
      MPI_Isend(data.data(), count, MPI_LONG, 1 - rank, 1, MPI_COMM_WORLD, &request);
    } else {
      // In this order the first message is unexpected, and the second finds its receive.
      MPI_Recv(data.data(), count, MPI_LONG, 1 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Irecv(data.data(), count, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ++turn;
  }
}

/// A wait that lasts may allocate, so this takes the best of many rounds.
long fewest_allocations_in_collectives() {
  long fewest = LONG_MAX;
  const std::array counts{1, 1};
  const std::array places{0, 1};
  for (int round = 0; round < 1000; ++round) {
    std::array<long, 2> data{};
    const long before = allocations;
    MPI_Allreduce(MPI_IN_PLACE, data.data(), 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 1, MPI_LONG, data.data(), counts.data(), places.data(), MPI_LONG,
                   MPI_COMM_WORLD);
    fewest = std::min(fewest, allocations - before);
  }
  return fewest;
}

/// The window is on ordinary memory, which the origin cannot map. A message follows the puts, so
/// the target has applied them when it has received that.
long fewest_allocations_in_puts(int rank) {
  static std::array<long, 100> words;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(words.data(), sizeof words, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  long fewest = LONG_MAX;
  for (long round = 1; round <= 100; ++round) {
    MPI_Win_fence(0, window);
    const long before = allocations;
    for (MPI_Aint place = 0; rank == 0 && place < std::ssize(words); ++place)
      MPI_Put(&round, 1, MPI_LONG, 1, place, 1, MPI_LONG, window);
    MPI_Sendrecv(nullptr, 0, MPI_INT, 1 - rank, 0, nullptr, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (round > 10 && (rank == 0 || words.back() == round))
      fewest = std::min(fewest, allocations - before);
    MPI_Win_fence(0, window);
  }
  MPI_Win_free(&window);
  return fewest;
}

std::atomic<long>& shared_turn(int rank) {
  std::array<int, 2> owner{::getpid(), ::memfd_create("turn", 0)};
  if (::ftruncate(owner[1], 4096) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Bcast(owner.data(), 2, MPI_INT, 0, MPI_COMM_WORLD);
  const std::string path = "/proc/" + std::to_string(owner[0]) + "/fd/" + std::to_string(owner[1]);
  const int file = rank == 0 ? owner[1] : ::open(path.c_str(), O_RDWR);
  return *static_cast<std::atomic<long>*>(
      ::mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
}

} // namespace

extern "C" void* glibc_malloc(std::size_t size) asm("__libc_malloc");
extern "C" [[gnu::visibility("default")]] void* malloc(std::size_t size) {
  ++allocations;
  return glibc_malloc(size);
}

int main() {
  int rank = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &rank);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (allocations == 0) return std::puts("FAILED: allocations are not being counted");
  if (herald::test::skips_without_seccomp()) return MPI_Finalize();
  std::atomic<long>& turn = shared_turn(rank);
  MPI_Barrier(MPI_COMM_WORLD);

  long counted = -1;
  std::thread([&] {
    take_turns(rank, turn, 0, 100);
    ::usleep(100'000); // For the runtime's thread to finish with the new connections.
    if (!herald::test::filter_system_calls(SYS_exit, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS,
                                           false))
      return;
    const long before = allocations;
    // Long enough to go round the rings, and to have credit topped up, many times.
    take_turns(rank, turn, 100, 20'000);
    counted = allocations - before;
    ::syscall(SYS_exit, 0);
  }).join();

  if (counted == 0) counted = fewest_allocations_in_collectives();
  counted += fewest_allocations_in_puts(rank);
  std::printf("%ld allocations\n", counted);
  MPI_Finalize();
  return counted == 0 ? 0 : 1;
}
