// The job whose checkpoint is in checkpoint-format-1/. Commit 60bc6f1 made that on x86-64, with
// `mpiexec -n 2 format_1_job DIR`. Under --restart, it prints what the checkpoint gives back.

#include <cstdio>
#include <string>
#include <vector>

#include <mpi-ext.h>

namespace {

struct message {
  int from;
  int to;
  int tag;
  std::string text;
};

void save(int rank, const char* directory) {
  const std::string state = rank == 0 ? "the state of rank 0" : "";
  const std::vector<message> in_flight{{0, 1, 5, "first"},
                                       {0, 1, 2147483647, ""},
                                       {0, 1, 5, std::string(300, 'x') + "second"},
                                       {1, 0, 0, "back"},
                                       {1, 1, 9, "to itself"}};
  std::vector<MPI_Request> requests;
  for (const message& each : in_flight) {
    if (each.from != rank) continue;
    MPI_Issend_c(each.text.data(), std::ssize(each.text), MPI_CHAR, each.to, each.tag,
                 MPI_COMM_WORLD, &requests.emplace_back());
  }
  MPIX_Checkpoint_start(directory, state.data(), std::ssize(state), MPI_COMM_WORLD,
                        &requests.emplace_back());
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void show_messages(int rank, int source) {
  for (int found = 0;;) {
    MPI_Status status;
    MPI_Iprobe(source, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
    if (found == 0) return;
    int bytes = 0;
    MPI_Get_count(&status, MPI_CHAR, &bytes);
    std::string text(static_cast<std::size_t>(bytes), ' ');
    MPI_Recv(text.data(), bytes, MPI_CHAR, source, status.MPI_TAG, MPI_COMM_WORLD, &status);
    std::printf("%d from %d, tag %d: '%s'\n", rank, source, status.MPI_TAG, text.c_str());
  }
}

} // namespace

int main(int argc, char** argv) {
  int rank = 0;
  int resumes = 0;
  char* state = nullptr;
  MPI_Count bytes = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPIX_Checkpoint_restore(MPI_COMM_WORLD, static_cast<void*>(&state), &bytes, &resumes);
  if (resumes == 0) {
    save(rank, argv[1]);
  } else {
    std::printf("%d has '%.*s'\n", rank, static_cast<int>(bytes), bytes != 0 ? state : "");
    for (const int source : {0, 1}) show_messages(rank, source);
  }
  return MPI_Finalize();
}
