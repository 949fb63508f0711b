// scenario NAME: rank 1 misbehaves in the named way, while the others wait for it.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <mpi.h>

namespace {

/// Keeps the launcher from running for a moment, as a busy host might.
void hold_up_launcher() {
  const pid_t launcher = ::getppid();
  ::kill(launcher, SIGSTOP);
  if (::fork() != 0) return;
  ::usleep(100'000);
  ::_exit(::kill(launcher, SIGCONT));
}

MPI_Comm communicator_for(MPI_Session session, const char* process_set) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Group_from_session_pset(session, process_set, &group);
  MPI_Comm_create_from_group(group, "late", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
  MPI_Group_free(&group);
  return made;
}

/// Works alone, says so in a file, and only then needs the others.
void meet_late_rank() {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  int sum = 1;
  for (const char* process_set : {"mpi://SELF", "mpi://WORLD"}) {
    MPI_Comm members = communicator_for(session, process_set);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, members);
    MPI_Comm_free(&members);
    std::fclose(std::fopen("alone", "w"));
  }
  std::printf("%d together\n", sum);
  MPI_Session_finalize(&session);
}

} // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  int rank = 0;
  if (name == "early") MPI_Barrier(MPI_COMM_WORLD);
  if (name == "between_sessions") { // The others never learn why rank 1 does not come back.
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_rank(all, &rank);
    MPI_Session_finalize(&session);
    if (rank == 1) return 6;
  }
  if (name == "late_session") meet_late_rank();
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    if (name == "abort_unheard") hold_up_launcher();
    if (name == "abort" || name == "abort_unheard") {
      std::printf("last words\n");
      MPI_Abort(MPI_COMM_WORLD, 42);
    }
    if (name == "abort256") MPI_Abort(MPI_COMM_WORLD, 256);
    if (name == "crash") std::raise(SIGSEGV);
    if (name == "exit") std::exit(7);
    if (name == "unfinalized") return 0;
    if (name == "raise256") MPI_Comm_call_errhandler(MPI_COMM_WORLD, 16384);
    if (name == "bad_rank") MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  if (name != "late") return 0;
  if (rank == 1) return 5;
  ::usleep(200'000);
  std::printf("results\n");
}
