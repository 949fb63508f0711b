// survivor NAME [ARGUMENT]: an MPI job in which a rank dies, and the others print what they see.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <map>
#include <random>
#include <thread>
#include <vector>

#include <mpi.h>

namespace {

constexpr int victim = 1;
int rank = 0;
int size = 0;
std::string argument;

void die() {
  ::raise(SIGKILL);
}

void say(const std::string& words) {
  std::cout << words + "\n" << std::flush;
}

void insist(bool holds, const char* claim) {
  if (holds) return;
  say(std::string("wrong: ") + claim);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

/// Any other error is wrong.
bool works(int code) {
  int kind = MPI_SUCCESS;
  MPI_Error_class(code, &kind);
  insist(kind == MPI_SUCCESS || kind == MPI_ERR_PROC_ABORTED, "an error's class");
  return kind == MPI_SUCCESS;
}

void report(int code) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  say(works(code) ? "ok" : text.c_str());
}

int receive_word(int from) {
  int word = 0;
  return MPI_Recv(&word, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void send_word(int to) {
  MPI_Send(&rank, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
}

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

/// Rank 3's send outlasts its call, and rank 0 is late to receive it.
void finalize_with_a_send_out() {
  static std::vector<char> data(1 << 20, static_cast<char>(rank));
  const int count = static_cast<int>(data.size());
  if (rank == victim) die();
  if (rank == 3) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(data.data(), count, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
  }
  if (rank != 0) return;
  ::usleep(300'000);
  report(MPI_Recv(data.data(), count, MPI_CHAR, 3, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  insist(data.back() == 3, "the data");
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
  insist(works(MPI_Accumulate(ones.data(), count, MPI_LONG, 0, 0, count, MPI_LONG, MPI_SUM, win)) &&
             works(MPI_Win_unlock(0, win)),
         "an update of a survivor");
}

/// The victim is killed wherever it is, at a time that the argument seeds.
void die_in_traffic() {
  constexpr int most = 1 << 17;
  std::mt19937 random(static_cast<unsigned>(std::stoi(argument)));
  MPI_Win win = make_window(most);
  works(MPI_Barrier(MPI_COMM_WORLD));
  const auto delay = static_cast<unsigned>(random() % 30'000);
  if (rank == victim)
    std::thread([delay] {
      ::usleep(delay);
      die();
    }).detach();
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
  // A failed collective does not wait for all, so rank 0 has to be told when its memory may go.
  for (int other = 1; rank == 0 && other < size; ++other) receive_word(other);
  if (rank != 0) send_word(0);
  works(MPI_Win_free(&win));
  say("survived");
}

} // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  argument = argc > 2 ? argv[2] : "";
  const std::map<std::string, void (*)()> scenes{{"wait", wait_for_the_dead},
                                                 {"finalize", finalize_with_a_send_out},
                                                 {"lock", die_with_a_lock},
                                                 {"traffic", die_in_traffic}};
  scenes.at(argv[1])();
  insist(works(MPI_Finalize()), "finalizing");
}
