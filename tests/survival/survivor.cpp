// survivor NAME [ARGUMENT]: an MPI job in which a rank dies, and the others print what they see.

#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <vector>

#include "tests/survival/scene.hpp"

namespace {

using namespace herald::test::scene;

int victim = 1;

/// With an argument, a child outlives the victim, and keeps its sockets open.
void wait_for_the_dead() {
  if (rank != victim) return report(receive_word(victim));
  const pid_t launcher = ::getppid();
  if (!argument.empty() && ::fork() == 0) {
    while (::kill(launcher, 0) == 0) ::usleep(20'000);
    ::_exit(0);
  }
  die();
}

/// Rank 3's send outlasts its call, and rank 0 is late to receive it. With an argument, the world
/// is revoked instead of a death.
void finalize_with_a_send_out() {
  static std::vector<char> data(1 << 20, static_cast<char>(rank));
  const int count = static_cast<int>(data.size());
  MPI_Comm comm = MPI_COMM_WORLD;
  if (argument.empty()) {
    if (rank == victim) die();
  } else {
    MPIX_Comm_revoke(MPI_COMM_WORLD);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);
  }
  if (rank == 3) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(data.data(), count, MPI_CHAR, 0, 0, comm, &request);
    MPI_Request_free(&request);
  }
  if (rank != 0) return;
  ::usleep(300'000);
  report(MPI_Recv(data.data(), count, MPI_CHAR, 3, 0, comm, MPI_STATUS_IGNORE));
  insist(data.back() == 3, "the data");
}

/// The victim sends as many bytes as the argument says, and crashes on their second half.
void die_in_mid_message() {
  const std::size_t half = std::stoul(argument) / 2;
  const std::size_t edge = 8 << 20;
  auto* memory = static_cast<char*>(
      ::mmap(nullptr, 2 * edge, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto count = static_cast<int>(2 * half);
  if (rank == victim) {
    MPI_Ssend(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    ::prctl(PR_SET_DUMPABLE, 0);
    ::mprotect(memory + edge, edge, PROT_NONE);
    MPI_Ssend(memory + edge - half, count, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
  }
  report(receive_word(victim));
  report(MPI_Recv(memory, count, MPI_CHAR, victim, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

MPI_Win make_window(int count) {
  long* own = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  works(MPI_Win_allocate(count * MPI_Aint{sizeof(long)}, sizeof(long), MPI_INFO_NULL,
                         MPI_COMM_WORLD, &own, &win));
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  return win;
}

/// The victim holds rank 0's lock in the way that the argument names. Rank 2 wants that lock, then
/// one that is free, and then the victim's memory.
void die_with_a_lock() {
  MPI_Win win = make_window(1);
  if (rank == victim) {
    MPI_Win_lock(argument == "shared" ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, win);
    send_word(2);
    receive_word(2);
    ::usleep(100'000);
    die();
  }
  if (rank == 2) {
    receive_word(victim);
    MPI_Win_lock(MPI_LOCK_SHARED, victim, MPI_MODE_NOCHECK, win);
    send_word(victim);
    for (const int owner : {0, 0, 2}) report(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, win));
    MPI_Win_unlock(2, win);
    receive_word(victim);
    long word = 0;
    works(MPI_Get(&word, 1, MPI_LONG, victim, 0, 1, MPI_LONG, win));
    report(MPI_Win_unlock(victim, win));
    send_word(0);
  }
  if (rank == 0) receive_word(2);
  insist(!works(MPI_Win_free(&win)) && win == MPI_WIN_NULL, "freeing the window");
}

void exchange(int round, int count, int distance) {
  const int from = (rank + distance) % size;
  const int to = (rank + size - distance) % size;
  const std::vector<int> out(static_cast<unsigned>(count), round * size + rank);
  std::vector<int> in(out.size(), -1);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(in.data(), count, MPI_INT, from, 1, MPI_COMM_WORLD, &request);
  insist(works(MPI_Send(out.data(), count, MPI_INT, to, 1, MPI_COMM_WORLD)) || to == victim,
         "a send");
  if (!works(MPI_Wait(&request, MPI_STATUS_IGNORE))) return insist(from == victim, "a receive");
  insist(std::ranges::count(in, round * size + from) == count, "a message's data or order");
}

void add_up(int count) {
  std::vector<int> sums(static_cast<unsigned>(count), 1);
  if (works(MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD)))
    insist(std::ranges::count(sums, size) == count, "a sum");
}

void update(MPI_Win win, int count, int lock_type) {
  const std::vector<long> ones(static_cast<unsigned>(count), 1);
  if (!works(MPI_Win_lock(lock_type, 0, 0, win))) return;
  const bool added =
      works(MPI_Accumulate(ones.data(), count, MPI_LONG, 0, 0, count, MPI_LONG, MPI_SUM, win));
  const bool unlocked = works(MPI_Win_unlock(0, win));
  insist((added && unlocked) || victim == 0, "an update of a survivor");
}

/// The argument seeds which rank is killed, and when. Rank 0 has the memory that all update.
void die_in_traffic() {
  constexpr int most = 1 << 17;
  std::mt19937 random(static_cast<unsigned>(std::stoi(argument)));
  victim = static_cast<int>(random() % static_cast<unsigned>(size));
  MPI_Win win = make_window(most);
  works(MPI_Barrier(MPI_COMM_WORLD));
  const std::chrono::microseconds delay(random() % 30'000);
  if (rank == victim) die_after(delay);
  for (int round = 0; round < 120; ++round) {
    const int count = 1 + static_cast<int>(random() % (most >> random() % 17));
    switch (random() % 4) {
      case 0: add_up(count); break;
      case 1: update(win, count, random() % 2 == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE); break;
      default:
        exchange(round, count, 1 + static_cast<int>(random() % static_cast<unsigned>(size - 1)));
    }
  }
  if (rank == victim) ::pause();
  // Unlike a collective that fails, this waits for all survivors. So rank 0's memory may go then.
  MPI_Comm left = MPI_COMM_NULL;
  int heads = 1;
  insist(works(MPIX_Comm_shrink(MPI_COMM_WORLD, &left)) &&
             works(MPI_Allreduce(MPI_IN_PLACE, &heads, 1, MPI_INT, MPI_SUM, left)) &&
             heads == size - 1,
         "shrinking");
  MPI_Comm_free(&left);
  works(MPI_Win_free(&win));
  say("survived");
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

} // namespace

int main(int argc, char** argv) {
  const std::ptrdiff_t before = open_descriptors();
  play(argc, argv,
       {{"wait", wait_for_the_dead},
        {"finalize", finalize_with_a_send_out},
        {"torn", die_in_mid_message},
        {"lock", die_with_a_lock},
        {"traffic", die_in_traffic}});
  if (open_descriptors() > before) say("a descriptor has leaked");
}
