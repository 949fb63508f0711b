// stuck NAME: a job that hangs in the named way. A rank that is slow waits for the file `go`.

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <map>
#include <string_view>
#include <thread>
#include <vector>

#include <mpi-ext.h>
#include <mpi.h>

namespace {

int rank = 0;
int size = 0;
int word = 0;

void dawdle() {
  while (::access("go", F_OK) != 0) ::usleep(5000);
}

void receive(int from, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  int into = 0;
  MPI_Recv(&into, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE);
}

void send(int to, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Send(&word, 1, MPI_INT, to, tag, comm);
}

MPI_Comm named_copy(const char* name) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_set_name(copy, name);
  return copy;
}

/// Rank 0 waits for ranks 1 and 2. Rank 1 waits for rank 0, and rank 2 is slow.
void with_two_requests(bool any) {
  if (rank == 0) {
    std::array<int, 2> into{};
    std::array<MPI_Request, 2> requests{};
    MPI_Irecv(&into[0], 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&into[1], 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
    int index = 0;
    if (any) MPI_Waitany(2, requests.data(), &index, MPI_STATUS_IGNORE);
    if (any) send(1, 0);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  } else {
    rank == 1 ? receive(0, 0) : dawdle();
    send(0, 0);
  }
}

const std::map<std::string_view, void (*)()> scenarios{
    {"ring", [] { receive((rank + 1) % size, 7); }},
    {"large_sends",
     [] {
       const std::vector<char> data(1 << 20);
       if (rank < 2) MPI_Send(data.data(), 1 << 20, MPI_CHAR, 1 - rank, 3, MPI_COMM_WORLD);
       if (rank >= 2) receive(0, 1);
     }},
    {"anyone", [] { receive(MPI_ANY_SOURCE, MPI_ANY_TAG); }},
    {"wrong_tag", [] { rank == 0 ? (send(1, 4), dawdle()) : receive(0, 5); }},
    {"wrong_communicator",
     [] {
       MPI_Comm other = named_copy("halo\x1b[2J");
       rank == 0 ? (send(1, 4, other), dawdle()) : receive(0, 4);
     }},
    {"across", // Rank 0 is alone in its group, and slow.
     [] {
       MPI_Comm side = MPI_COMM_NULL, both = MPI_COMM_NULL;
       MPI_Comm_split(MPI_COMM_WORLD, rank == 0, 0, &side);
       MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0 ? 1 : 0, 0, &both);
       if (rank != 0) return receive(MPI_ANY_SOURCE, 0, both);
       dawdle();
       for (int other = 0; other < size - 1; ++other) send(other, 0, both);
     }},
    {"absent",
     [] {
       MPI_Comm part = MPI_COMM_NULL;
       MPI_Comm_split(MPI_COMM_WORLD, rank == 0, -rank, &part);
       MPI_Comm_set_name(part, "workers");
       MPI_Barrier(part);
       if (rank == 0 || rank == 3) dawdle();
       MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, part);
     }},
    {"seasoned", // Its communicator has an `shm_exchange` by then.
     [] {
       for (int i = 0; i < 10; ++i) MPI_Barrier(MPI_COMM_WORLD);
       if (rank == 2) dawdle();
       MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
     }},
    {"bereaved", // The last rank dies while it waits for the first, in a large allreduce.
     [] {
       MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
       std::vector<int> data(1 << 17);
       const auto add_up = [&] {
         return MPI_Allreduce(MPI_IN_PLACE, data.data(), 1 << 17, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
       };
       for (int i = 0; i < 3; ++i) add_up();
       if (rank == 0) dawdle();
       const std::array codes{add_up(), add_up()};
       if (codes == std::array<int, 2>{MPI_ERR_PROC_ABORTED, MPI_ERR_PROC_ABORTED})
         std::puts("told");
       std::fflush(stdout);
       ::pause();
     }},
    {"requests", // One collective, through different calls, that rank 2 is slow to start.
     [] {
       MPI_Request request = MPI_REQUEST_NULL;
       MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
       if (rank == 2) dawdle();
       MPI_Start(&request);
       if (rank == 0) MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
       MPI_Wait(&request, MPI_STATUS_IGNORE);
     }},
    {"neighbours", // In a line, whose first rank waits for the second only.
     [] {
       MPI_Comm line = MPI_COMM_NULL;
       MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &word, 0, &line);
       if (rank != 0) dawdle();
       std::array<int, 2> into{};
       MPI_Neighbor_allgather(&rank, 1, MPI_INT, into.data(), 1, MPI_INT, line);
     }},
    {"two_groups",
     [] {
       MPI_Comm half = MPI_COMM_NULL;
       MPI_Comm both = MPI_COMM_NULL;
       MPI_Comm_split(MPI_COMM_WORLD, rank == 0, 0, &half);
       MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 0, 0, &both);
       MPI_Bcast(&word, 1, MPI_INT, rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, both);
       if (rank == 2) dawdle();
       MPI_Barrier(both);
     }},
    {"different_calls",
     [] {
       MPI_Request request = MPI_REQUEST_NULL;
       if (rank == 0) MPI_Bcast(&word, 1, MPI_INT, 1, MPI_COMM_WORLD);
       MPI_Ireduce(&rank, &word, 1, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD, &request);
       MPI_Wait(&request, MPI_STATUS_IGNORE);
     }},
    {"flood",
     [] {
       if (rank == 1) dawdle();
       std::vector<char> data(1000);
       for (int i = 0; i < 5000; ++i) {
         if (rank == 0) MPI_Send(data.data(), 1000, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
         if (rank == 1)
           MPI_Recv(data.data(), 1000, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
       }
     }},
    {"exit",
     [] {
       if (rank == 1) ::_exit(0);
       receive(1, 0);
     }},
    {"chain",
     [] {
       rank + 1 < size ? receive(rank + 1, 0) : dawdle();
       if (rank > 0) send(rank - 1, 0);
     }},
    {"anyone_slow",
     [] {
       rank == 2 ? dawdle() : receive(rank == 0 ? MPI_ANY_SOURCE : 0, 0);
       if (rank != 1) send(rank == 0 ? 1 : 0, 0);
     }},
    {"wait_all", [] { with_two_requests(false); }},
    {"wait_any", [] { with_two_requests(true); }},
    {"on_its_way", // The test stops rank 0 in its receive, and then lets rank 1 go.
     [] {
       if (rank == 1) dawdle(), send(0, 0);
       receive(1 - rank, 0);
       if (rank == 0) send(1, 0);
     }},
    {"polling",
     [] {
       MPI_Request request = MPI_REQUEST_NULL;
       MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 9, MPI_COMM_WORLD, &request);
       for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
     }},
    {"threads_slow",
     [] {
       const std::jthread sender([] { dawdle(), send(1 - rank, 0); });
       receive(1 - rank, 0);
     }},
    {"threads_stuck",
     [] {
       const std::jthread first(receive, 1 - rank, 1, MPI_COMM_WORLD);
       receive(1 - rank, 2);
     }},
    {"threads_joined", [] { std::thread(receive, 1 - rank, 1, MPI_COMM_WORLD).join(); }},
    {"threads_late", // A thread sends to a rank that has long been asleep, and then ends.
     [] {
       std::thread([] { dawdle(), send(1 - rank, 0), send(1 - rank, 0); }).detach();
       receive(1 - rank, 1);
     }},
    {"last_words", // The test stops rank 0 in its receive, and then lets rank 1 go.
     [] {
       if (rank == 1) dawdle(), send(0, 0), ::_exit(0);
       receive(1, 0);
     }},
    {"private",
     [] {
       if (rank == 1) ::prctl(PR_SET_DUMPABLE, 0), dawdle(), send(0, 0);
       if (rank == 0) receive(1, 0);
     }},
    {"first_exits",
     [] {
       if (rank == 0) ::_exit(0);
       receive(0, 0);
     }},
    {"first_exits_unmissed",
     [] {
       if (rank == 0) ::_exit(0);
       receive(MPI_ANY_SOURCE, 0);
     }},
    {"posted", // As an event loop does.
     [] {
       if (rank == 1) ::_exit(0);
       MPI_Request request = MPI_REQUEST_NULL;
       MPI_Irecv(&word, 1, MPI_INT, 1, 9, MPI_COMM_WORLD, &request);
       MPIX_Request_on_complete(&request, [](MPI_Status*, void*) {}, nullptr);
       pollfd queue{-1, POLLIN, 0};
       MPIX_Progress_fd(&queue.fd);
       for (int run = 0; ::poll(&queue, 1, -1) != 0;) MPIX_Progress_poll(&run);
     }},
    {"obituary", // Nor do the rest hang.
     [] {
       if (rank == 1) receive(0, 0), ::_exit(0);
       MPI_T_init_thread(MPI_THREAD_SINGLE, &word);
       MPI_T_event_get_index("herald_peer_lost", &word);
       MPI_T_event_registration handle = nullptr;
       MPI_T_event_handle_alloc(word, nullptr, MPI_INFO_NULL, &handle);
       MPI_T_event_register_callback(handle, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, nullptr,
                                     [](MPI_T_event_instance event, auto...) {
                                       MPI_T_event_read(event, 0, &word);
                                       std::printf("lost rank %d\n", word);
                                       std::exit(0);
                                     });
       MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
       send(1, 0);
       receive(1, 0);
     }},
    {"rehearsal", // What counts is done before MPI_Init.
     [] {}},
    {"talk", [] {
       std::vector<char> data(100'000);
       for (int i = 0; i < 300; ++i) {
         if (rank == 0) MPI_Ssend(data.data(), 100'000, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
         if (rank == 1)
           MPI_Recv(data.data(), 100'000, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
       }
     }}};

} // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  int provided = 0;
  if (name == "rehearsal")
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), MPI_T_pvar_get_num(&word);
  MPI_Init_thread(&argc, &argv,
                  name.starts_with("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  scenarios.at(name)();
  MPI_Finalize();
}
