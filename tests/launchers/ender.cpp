// ender MODE [WORD...]: a job that ends badly, or whose launcher is slow.
//
//   print HOW        prints lines without flushing, and then does HOW: crash, abort or wait
//   print buffered   the same with a buffer of its own, and then crashes
//   fail HOW REST    the last rank does HOW: crash, abort, exit or dump. The others notice, and
//                    then do REST: exit, abort or crash
//   save SECONDS     on SIGTERM or SIGINT, rank R takes R times so long to save, and then exits
//   stall            rank 0 works with rank 1 while it waits for the launcher to introduce rank 2

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include <mpi.h>

namespace {

int rank = 0;
int size = 1;

bool status_has(pid_t process, const std::string& text) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/status"), status, '\0');
  return status.find(text) != std::string::npos;
}

void say_ready() {
  const std::ofstream file("ready" + std::to_string(rank));
}

void print(const std::string& how) {
  std::cout << "from cout\n";
  if (how == "abort") MPI_Abort(MPI_COMM_WORLD, 42);
  if (how == "wait") ::pause();
  std::raise(SIGSEGV);
}

/// The others fail for a reason of their own while the last rank writes its core.
void fail_during_dump() {
  int last = ::getpid();
  MPI_Bcast(&last, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != size - 1) {
    while (status_has(last, "CoreDumping:\t0")) ::usleep(500);
    std::exit(5);
  }
  const std::vector<char> spare_memory(64 << 20, 1);
  rlimit limit{};
  ::getrlimit(RLIMIT_CORE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_CORE, &limit);
  std::raise(SIGSEGV);
}

void fail(const std::string& how, const std::string& rest) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (how == "dump") fail_during_dump();
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1) {
    if (how == "abort") MPI_Abort(MPI_COMM_WORLD, 42);
    if (how == "exit") std::exit(7);
    std::raise(SIGSEGV);
  }
  std::vector<int> values(2000);
  while (MPI_Allreduce(MPI_IN_PLACE, values.data(), 2000, MPI_INT, MPI_SUM, MPI_COMM_WORLD) ==
         MPI_SUCCESS) {
  }
  if (rest == "abort") MPI_Abort(MPI_COMM_WORLD, 5);
  if (rest == "crash") std::abort();
  std::exit(5);
}

void save(double seconds) {
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  sigaddset(&ending, SIGINT);
  ::pthread_sigmask(SIG_BLOCK, &ending, nullptr);
  MPI_Barrier(MPI_COMM_WORLD);
  say_ready();
  int number = 0;
  ::sigwait(&ending, &number);
  ::usleep(static_cast<useconds_t>(rank * seconds * 1e6));
  std::printf("saved %d\n", rank);
  std::exit(rank == 0 ? 3 : 0);
}

void stall() {
  int value = 0;
  const auto swap = [&] {
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
  };
  if (rank == 2) {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    std::printf("got %d\n", value);
    return;
  }
  swap();
  const int news = 42;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    ::kill(::getppid(), SIGSTOP);
    while (!status_has(::getppid(), "State:\tT")) ::usleep(1000);
    MPI_Isend(&news, 1, MPI_INT, 2, 1, MPI_COMM_WORLD, &request);
  }
  for (int i = 0; i < 20; ++i) swap();
  if (rank == 0) ::kill(::getppid(), SIGCONT);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

} // namespace

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(3);
  if (words[1] == "buffered") std::setvbuf(stdout, nullptr, _IOFBF, 0);
  if (words[0] == "print") std::printf("before MPI_Init\n");
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (words[0] == "print") print(words[1]);
  if (words[0] == "fail") fail(words[1], words[2]);
  if (words[0] == "save") save(std::atof(words[1].c_str()));
  if (words[0] == "stall") stall();
  MPI_Finalize();
}
