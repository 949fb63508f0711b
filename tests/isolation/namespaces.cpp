#include <sys/prctl.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include <herald/mpi.hpp>

#include "tests/isolation/scenes.hpp"

namespace herald::test::scene {
namespace {

double total_of(const char* scope, const char* name) {
  return static_cast<double>(mpi_snapshot().value().sum(scope, name));
}

/// Null unless the part can be mapped.
int* mapped_part(MPI_Win window, int owner) {
  int* first = nullptr;
  MPI_Aint bytes = 0;
  int unit = 0;
  MPI_Win_shared_query(window, owner, &bytes, &unit, &first);
  return bytes != 0 ? first : nullptr;
}

void check_that_all_parts_are_mapped(MPI_Win window, int* own) {
  *own = 100 + rank;
  MPI_Barrier(MPI_COMM_WORLD);
  for (int owner = 0; owner < size; ++owner) {
    const int* part = mapped_part(window, owner);
    insist(part != nullptr && *part == 100 + owner, "every part is mapped");
  }
  MPI_Win_free(&window);
}

/// With equal layouts, a pull from the wrong process would find something at the same address.
void check_shift_of(char* outgoing, std::size_t bytes) {
  const int previous = (rank + size - 1) % size;
  const int count = static_cast<int>(bytes);
  std::fill_n(outgoing, bytes, static_cast<char>(rank + 1));
  std::vector<char> incoming(bytes);
  MPI_Sendrecv(outgoing, count, MPI_CHAR, (rank + 1) % size, 0, incoming.data(), count, MPI_CHAR,
               previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  insist(std::ranges::count(incoming, static_cast<char>(previous + 1)) == count, "a large message");
}

} // namespace

void share_memory_in_every_way() {
  if (argument == "undumpable") ::prctl(PR_SET_DUMPABLE, 0);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Win window = MPI_WIN_NULL;
  int* own = nullptr;
  MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
  check_that_all_parts_are_mapped(window, own);
  MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
  check_that_all_parts_are_mapped(window, own);

  constexpr std::size_t bytes = 300'000;
  MPI_Alloc_mem(bytes, MPI_INFO_NULL, &own);
  MPI_Win_create(own, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  check_that_all_parts_are_mapped(window, own);
  check_shift_of(reinterpret_cast<char*>(own), bytes);
  insist(total_of("actor", "pulled_bytes") == bytes, "a message from the heap takes one copy");
  static std::array<char, bytes> plain;
  check_shift_of(plain.data(), bytes);

  if (argument == "no_shm_collectives") return;
  for (int round = 0; round < 20; ++round) MPI_Barrier(MPI_COMM_WORLD);
  std::ifstream maps("/proc/self/maps");
  const std::string all(std::istreambuf_iterator<char>(maps), {});
  insist(all.find("herald-collective") != std::string::npos, "barriers use shared memory");
}

/// The last rank stops itself, and the first then maps its part.
void access_a_stopped_rank() {
  const int last = size - 1;
  MPI_Win window = MPI_WIN_NULL;
  int* own = nullptr;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
  pid_t process = ::getpid();
  MPI_Bcast(&process, 1, MPI_INT, last, MPI_COMM_WORLD);
  if (rank == last) ::raise(SIGSTOP);
  if (rank == 0) {
    for (std::string state; state != "T"; ::usleep(1000))
      std::ifstream("/proc/" + std::to_string(process) + "/stat") >> state >> state >> state;
    const int value = 7;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window);
    MPI_Put(&value, 1, MPI_INT, last, 0, 1, MPI_INT, window);
    MPI_Win_unlock(last, window);
    ::kill(process, SIGCONT);
  }
  insist(rank != last || *own == 7, "the put has come");
  MPI_Win_free(&window);
}

} // namespace herald::test::scene
