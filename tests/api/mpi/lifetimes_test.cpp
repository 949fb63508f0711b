// Handles that one thread frees while another is blocked in a call that uses them.

#include <unistd.h>

#include <array>
#include <atomic>
#include <fstream>
#include <functional>
#include <map>
#include <thread>

#include "tests/api/mpi/world.hpp"

namespace herald::test {
namespace {

/// Runs `call` on a new thread, and `meanwhile` on this one once that sleeps in it or has ended.
void while_blocked(const std::function<void()>& call, const std::function<void()>& meanwhile) {
  std::atomic<pid_t> caller = 0;
  std::atomic<bool> has_ended = false;
  const std::jthread thread([&] {
    caller = ::gettid();
    call();
    has_ended = true;
  });
  for (std::string id, name, state; !has_ended && state != "S"; std::this_thread::yield())
    std::ifstream("/proc/self/task/" + std::to_string(caller) + "/stat") >> id >> name >> state;
  meanwhile();
}

/// Rank 0 frees what its call uses, and only then do the other ranks make theirs.
void free_at_rank_0(const std::function<void()>& call, const std::function<void()>& free) {
  if (rank != 0) {
    MPI_Barrier(world);
    call();
    return free();
  }
  while_blocked(call, [&] {
    free();
    MPI_Barrier(world);
  });
}

constexpr int scattered_count = 20'000; // More than is sent ahead of its receive.
constexpr int scattered_extent = 3 * scattered_count;

int scattered_place(int index, int seed) {
  return 3 * index + (index * index / 7 + seed) % 2;
}

MPI_Datatype scattered_type(int seed) {
  std::vector<int> places = series(scattered_count, 0);
  for (int& place : places) place = scattered_place(place, seed);
  MPI_Datatype listed = MPI_DATATYPE_NULL, type = MPI_DATATYPE_NULL;
  MPI_Type_create_indexed_block(scattered_count, 1, places.data(), MPI_INT, &listed);
  MPI_Type_create_resized(listed, 0, scattered_extent * sizeof(int), &type);
  MPI_Type_free(&listed);
  MPI_Type_commit(&type);
  return type;
}

/// Keeps its right operand, after it has asked about the type that it is given.
void keep_right(void* /*in*/, void* /*inout*/, int* /*count*/, MPI_Datatype* type) {
  int bytes = 0;
  MPI_Type_size(*type, &bytes);
  if (bytes != scattered_count * sizeof(int)) std::abort();
}

MPI_TEST("a blocking call completes with a datatype that another thread frees") {
  MPI_Datatype type = scattered_type(0);
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(keep_right, 0, &op);
  const int last = size - 1;
  std::vector<int> in = series(scattered_extent, 0), out = blank(scattered_extent);
  const std::vector<int> zeros(in.size());
  std::vector<int> to_last = zeros, from_first = zeros;
  to_last[static_cast<std::size_t>(last)] = rank == 0 ? 1 : 0;
  from_first[0] = rank == last ? 1 : 0;
  const std::vector types(in.size(), type);
  const auto pass = [&, type](int from, int to) {
    if (from == to) {
      MPI_Sendrecv(in.data(), 1, type, 0, 0, out.data(), 1, type, 0, 0, comm, MPI_STATUS_IGNORE);
    } else if (rank == from) {
      MPI_Send(in.data(), 1, type, to, 0, comm);
    } else if (rank == to) {
      MPI_Recv(out.data(), 1, type, from, 0, comm, MPI_STATUS_IGNORE);
    }
    return rank == to;
  };
  // Each says whether this rank gets data.
  const std::map<std::string, std::function<bool()>> calls{
      {"send", [&] { return pass(0, last); }},
      {"receive", [&] { return pass(last, 0); }},
      {"exchange",
       [&, type] {
         return MPI_Sendrecv(in.data(), 1, type, next, 0, out.data(), 1, type, previous, 0, comm,
                             MPI_STATUS_IGNORE) == MPI_SUCCESS;
       }},
      {"broadcast",
       [&, type] {
         MPI_Bcast(rank == last ? in.data() : out.data(), 1, type, last, comm);
         return rank != last;
       }},
      {"allreduce",
       [&, type, op] {
         return MPI_Allreduce(in.data(), out.data(), 1, type, op, comm) == MPI_SUCCESS;
       }},
      {"alltoallw", [&] {
         MPI_Alltoallw(in.data(), to_last.data(), zeros.data(), types.data(), out.data(),
                       from_first.data(), zeros.data(), types.data(), comm);
         return rank == last;
       }}};
  const std::string name =
      GENERATE("send", "receive", "exchange", "broadcast", "allreduce", "alltoallw");
  bool gets_data = false;
  MPI_Datatype successor = MPI_DATATYPE_NULL;
  free_at_rank_0([&] { gets_data = calls.at(name)(); },
                 [&] {
                   MPI_Type_free(&type);
                   MPI_Op_free(&op);
                   successor = scattered_type(1); // It takes the memory that has been freed.
                 });
  std::vector<int> expected = blank(scattered_extent);
  for (int i = 0; gets_data && i < scattered_count; ++i)
    expected[static_cast<std::size_t>(scattered_place(i, 0))] = scattered_place(i, 0);
  CAPTURE(name);
  CHECK((out == expected));
  MPI_Type_free(&successor);
}

int size_seen_by_handler = 0;

void ask_for_size(MPI_Comm* comm, int* /*code*/, ...) {
  MPI_Comm_size(*comm, &size_seen_by_handler);
}

TEST_CASE("a receive or a probe keeps its communicator, with the handler, past a free") {
  const bool probes = GENERATE(false, true);
  const int source = GENERATE_COPY(size - 1, MPI_ANY_SOURCE);
  MPI_Comm comm = MPI_COMM_NULL, successor = MPI_COMM_NULL;
  MPI_Comm_dup(world, &comm);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(ask_for_size, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  std::array<int, 2> data{7, 8};
  MPI_Request send = MPI_REQUEST_NULL;
  if (rank == size - 1) MPI_Send_init(data.data(), 2, MPI_INT, 0, 5, comm, &send);
  int got = 0, code = MPI_SUCCESS;
  size_seen_by_handler = 0;
  const auto receive = [&, comm] {
    MPI_Message message = MPI_MESSAGE_NULL;
    if (rank != 0) return;
    if (probes) MPI_Mprobe(source, 5, comm, &message, MPI_STATUS_IGNORE);
    code = probes ? MPI_Mrecv(data.data(), 2, MPI_INT, &message, MPI_STATUS_IGNORE)
                  : MPI_Recv(&got, 1, MPI_INT, source, 5, comm, MPI_STATUS_IGNORE);
  };
  free_at_rank_0(receive, [&] {
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_SELF, &successor);
    if (send == MPI_REQUEST_NULL) return;
    MPI_Start(&send);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Request_free(&send);
  });
  MPI_Comm_free(&successor);
  if (rank != 0) return;
  CHECK(code == (probes ? MPI_SUCCESS : MPI_ERR_TRUNCATE));
  CHECK((probes || (got == 7 && size_seen_by_handler == size)));
}

TEST_CASE("a communicator is made from a parent, a group and hints that another thread frees") {
  MPI_Comm parent = MPI_COMM_NULL, made = MPI_COMM_NULL;
  MPI_Group group = MPI_GROUP_NULL, successor = MPI_GROUP_NULL;
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Comm_dup(world, &parent);
  MPI_Comm_group(world, &group);
  MPI_Info_create(&hints);
  const int kind = GENERATE(0, 1, 2, 3);
  free_at_rank_0(
      [&made, parent, group, hints, kind] {
        if (kind == 0) MPI_Comm_create(parent, group, &made);
        if (kind == 1) MPI_Comm_create_group(parent, group, 1, &made);
        if (kind == 2) MPI_Comm_create_from_group(group, "tag", hints, MPI_ERRORS_RETURN, &made);
        if (kind == 3) {
          MPI_Dist_graph_create(parent, 0, nullptr, nullptr, nullptr, MPI_UNWEIGHTED, hints, 0,
                                &made);
        }
      },
      [&] {
        MPI_Comm_free(&parent);
        MPI_Group_free(&group);
        MPI_Info_free(&hints);
        MPI_Comm_group(MPI_COMM_SELF, &successor);
      });
  int heads = 1;
  MPI_Allreduce(MPI_IN_PLACE, &heads, 1, MPI_INT, MPI_SUM, made);
  CHECK(heads == size);
  MPI_Group_free(&successor);
  MPI_Comm_free(&made);
}

MPI_TEST("a handle that a call holds can be freed only once, and goes stale when that returns") {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &own);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Datatype type = scattered_type(0), copy = type;
  while_blocked([&, type] { MPI_Recv(nullptr, 0, type, 0, 0, own, MPI_STATUS_IGNORE); },
                [&] {
                  CHECK(MPI_Type_free(&type) == MPI_SUCCESS);
                  expect_error(MPI_Type_free(&copy), MPI_ERR_TYPE, "has been freed");
                  MPI_Send(nullptr, 0, MPI_INT, 0, 0, own);
                });
  int bytes = 0;
  expect_error(MPI_Type_size(copy, &bytes), MPI_ERR_TYPE, "has been freed");
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_free(&own);
}

MPI_TEST("a wait completes a request that another thread frees or cancels") {
  const int family = GENERATE(0, 1, 2, 3);
  const bool cancels = GENERATE(false, true);
  int got = -1, index = 0, count = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&got, 1, MPI_INT, rank, 0, comm, &request);
  MPI_Request copy = request;
  MPI_Status status;
  while_blocked(
      [&] {
        if (family == 0) MPI_Wait(&request, &status);
        if (family == 1) MPI_Waitall(1, &request, &status);
        if (family == 2) MPI_Waitany(1, &request, &index, &status);
        if (family == 3) MPI_Waitsome(1, &request, &count, &index, &status);
      },
      [&] {
        cancels ? MPI_Cancel(&copy) : MPI_Request_free(&copy);
        if (!cancels) MPI_Send(&rank, 1, MPI_INT, rank, 0, comm);
      });
  int was_cancelled = 0;
  MPI_Test_cancelled(&status, &was_cancelled);
  CHECK((was_cancelled != 0) == cancels);
  CHECK(got == (cancels ? -1 : rank));

  // A slot that had been given back twice would serve two of these.
  std::vector<int> places = blank(100);
  std::vector<MPI_Request> freed(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    MPI_Irecv(&places[i], 1, MPI_INT, rank, 1, comm, &freed[i]);
    MPI_Request_free(&freed[i]);
    MPI_Ssend(&rank, 1, MPI_INT, rank, 1, comm);
  }
  MPI_Sendrecv(nullptr, 0, MPI_INT, rank, 2, nullptr, 0, MPI_INT, rank, 2, comm, MPI_STATUS_IGNORE);
  CHECK(places == std::vector(places.size(), rank));
}

std::function<void()> in_handler;
int error_in_handler = MPI_ERR_OTHER;

void ask_for_name(MPI_Win* window, int* /*code*/, ...) {
  in_handler();
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  error_in_handler = MPI_Win_get_name(*window, name.data(), &length);
}

MPI_TEST("a call on a window outlasts another thread's free of it") {
  MPI_Win window = MPI_WIN_NULL;
  int* own = nullptr;
  MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, comm, &own, &window);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win_create_errhandler(ask_for_name, &handler);
  MPI_Win_set_errhandler(window, handler);
  MPI_Errhandler_free(&handler);
  in_handler = [&] { std::jthread([&] { MPI_Win_free(&window); }).join(); };
  MPI_Win_call_errhandler(window, MPI_ERR_OTHER);
  CHECK((window == MPI_WIN_NULL && error_in_handler == MPI_SUCCESS));
}

MPI_TEST("handles that one thread makes and another frees are used again") {
  constexpr std::size_t batch = 1000;
  std::map<int, int> uses_of_slot;
  for (int round = 0; round < 20; ++round) {
    std::vector<MPI_Request> requests(batch);
    for (MPI_Request& each : requests) {
      MPI_Send_init(nullptr, 0, MPI_INT, rank, 0, comm, &each);
      ++uses_of_slot[MPI_Request_toint(each) & 0x3fffff];
    }
    std::jthread([&] {
      for (MPI_Request& each : requests) MPI_Request_free(&each);
    }).join();
  }
  CHECK(uses_of_slot.size() < 3 * batch);
}

} // namespace
} // namespace herald::test
