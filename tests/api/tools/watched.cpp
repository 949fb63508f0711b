// watched [NAME]: a job for the tools to look at. Each rank sends the next 10 small messages and a
// large one, forks twice, and prints its rank and process id. Then rank 0 computes until the file
// `finish` appears, while the others wait for it. MPI_COMM_WORLD is given the NAME.

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <mpi.h>

namespace {

/// One child leaves through `exit`. The other holds its parent's descriptors for as long as that
/// lives.
void fork_children() {
  if (::fork() == 0) std::exit(0);
  ::wait(nullptr);
  std::array<int, 2> leash{};
  if (::pipe(leash.data()) != 0) std::abort();
  if (::fork() != 0) return;
  ::close(leash[1]);
  char nothing = 0;
  ::_exit(static_cast<int>(::read(leash[0], &nothing, 1)));
}

} // namespace

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc > 1) MPI_Comm_set_name(MPI_COMM_WORLD, argv[1]);

  std::vector<char> out(1 << 20);
  std::vector<char> in(out.size());
  for (int i = 0; i <= 10; ++i) {
    const int bytes = i < 10 ? 100 : 1 << 20;
    MPI_Sendrecv(out.data(), bytes, MPI_BYTE, (rank + 1) % size, 0, in.data(), bytes, MPI_BYTE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  fork_children();
  std::printf("%d %d\n", rank, ::getpid());
  std::fflush(stdout);

  if (rank == 0) {
    while (::access("finish", F_OK) != 0) continue;
    for (int other = 1; other < size; ++other)
      MPI_Send(nullptr, 0, MPI_BYTE, other, 1, MPI_COMM_WORLD);
  } else {
    MPI_Recv(nullptr, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
