// buggy FAULT [ARGUMENTS]: MPI programs with one mistake each. A comment in brackets marks a line
// that the tools are to name.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include <mpi.h>

namespace {

int rank = 0;
int size = 0;
std::vector<std::string> words;
std::vector<double> out(1 << 18, 1.0);
std::vector<double> in(1 << 20);

/// `CALL COUNT ROOT OPERATOR`, from `words[first]` on.
int collective(std::size_t first) {
  const std::string& call = words.at(first);
  const int count = std::stoi(words.at(first + 1));
  const int root = std::stoi(words.at(first + 2));
  MPI_Op op = words.at(first + 3) == "max" ? MPI_MAX : MPI_SUM;
  MPI_Comm all = MPI_COMM_WORLD;
  if (call == "barrier") return MPI_Barrier(all);
  if (call == "bcast") return MPI_Bcast(out.data(), count, MPI_DOUBLE, root, all);
  if (call == "allreduce") return MPI_Allreduce(out.data(), in.data(), count, MPI_DOUBLE, op, all);
  if (call == "reduce") return MPI_Reduce(out.data(), in.data(), count, MPI_DOUBLE, op, root, all);
  if (call == "gather")
    return MPI_Gather(out.data(), count, MPI_DOUBLE, in.data(), count, MPI_DOUBLE, root, all);
  if (call == "alltoall")
    return MPI_Alltoall(out.data(), count, MPI_DOUBLE, in.data(), count, MPI_DOUBLE, all);
  return MPI_SUCCESS;
}

/// The last rank makes the second call, and the others the first.
void mismatch() {
  collective(rank + 1 == size ? 5 : 1);
}

[[gnu::noinline]] void compute_for_ever() {
  for (;;) ::usleep(1000); // [compute]
}

void straggle() {
  if (rank == 1) compute_for_ever();
  MPI_Reduce(out.data(), in.data(), 3, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD); // [reduce]
  MPI_Barrier(MPI_COMM_WORLD);
}

void cross_locks() {
  double* memory = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Win_set_name(window, "grid");
  for (const int target : {rank, 1 - rank}) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
    MPI_Put(out.data(), 1, MPI_DOUBLE, target, 0, 1, MPI_DOUBLE, window);
    MPI_Win_flush(target, window);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

void skip_a_write() {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, "field.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                &file);
  if (rank == 1) compute_for_ever();
  MPI_File_write_at_all(file, 0, out.data(), 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

void probe_for_ever() {
  for (int found = 0; found == 0;)
    MPI_Iprobe(MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

void crash() {
  if (rank == 1) std::raise(SIGSEGV); // [crash]
  MPI_Barrier(MPI_COMM_WORLD);
}

void wrong_type() {
  if (rank == 0) MPI_Send(out.data(), 2, MPI_INT, 1, 0, MPI_COMM_WORLD); // [send]
  if (rank == 1)
    MPI_Recv(in.data(), 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // [recv]
}

/// With `change` the send buffer is modified in flight, and with `overlap` two receives share
/// bytes.
void exchange() {
  std::array<MPI_Request, 4> all{};
  for (std::size_t i = 0; i < 2; ++i) {
    double* const place = &in[i * (words[0] == "overlap" ? 1 : 2)];
    MPI_Irecv(place, 2, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &all[i]);          // [irecv]
    MPI_Isend(out.data(), 2, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &all[2 + i]); // [isend]
  }
  if (words[0] == "change") out[1] = 5;
  MPI_Waitall(4, all.data(), MPI_STATUSES_IGNORE);
}

void leak() {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy); // [dup]
  static MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(in.data(), 1, MPI_DOUBLE, 0, 9, MPI_COMM_WORLD, &request); // [lost]
}

/// Not a mistake: known counts for the profile.
void count_calls() {
  double* memory = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(1 << 20, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Win_lock_all(0, window);
  for (int i = 0; i < 1000; ++i) {
    MPI_Allreduce(out.data(), in.data(), 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // [allreduce]
    if (rank == 0) MPI_Put(out.data(), 1 << 10, MPI_DOUBLE, 1, 0, 1 << 10, MPI_DOUBLE, window);
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

/// Runs a command for which tracing is refused, as it is for a tool under Yama.
int without_ptrace(char** command) {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{rules.size(), rules.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
    ::execvp(command[0], command);
  return 1;
}

} // namespace

int main(int argc, char** argv) {
  words.assign(argv + 1, argv + argc);
  if (words.at(0) == "without_ptrace") return without_ptrace(argv + 2);
  if (words.back() == "handled") std::signal(SIGSEGV, [](int) { ::_exit(7); });
  const std::map<std::string, void (*)()> faults{
      {"mismatch", mismatch}, {"straggle", straggle}, {"locks", cross_locks},
      {"file", skip_a_write}, {"crash", crash},       {"probe", probe_for_ever},
      {"type", wrong_type},   {"none", exchange},     {"change", exchange},
      {"overlap", exchange},  {"leak", leak},         {"counts", count_calls}};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  faults.at(words[0])();
  MPI_Finalize();
}
