// The collectives with unequal parts, two groups or neighbours, and those behind requests.

#include <poll.h>

#include <thread>

#include <mpi-ext.h>

#include "tests/api/mpi/world.hpp"

namespace herald::test::collective_forms {
namespace {

/// Calls a collective in one of its forms, and waits for it.
struct in_form {
  template <class... Arguments>
  int operator()(auto blocking, auto nonblocking, auto persistent, Arguments... arguments) const {
    if (form == 0) return blocking(arguments...);
    MPI_Request request = MPI_REQUEST_NULL;
    int code = form == 1 ? nonblocking(arguments..., &request)
                         : persistent(arguments..., MPI_INFO_NULL, &request);
    if (code != MPI_SUCCESS) return code;
    if (form == 2) MPI_Start(&request);
    code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == 2) MPI_Request_free(&request);
    return code;
  }

  int form = GENERATE(0, 1, 2);
};

/// Rank r has r numbers. Their parts lie in reverse order, each with a gap after it.
template <class Int, class Place = Int>
struct ragged {
  explicit ragged(int ranks) {
    for (int each = 0; each < ranks; ++each) {
      counts.push_back(each);
      places.push_back((ranks - 1 - each) * ranks);
    }
    filled = blank(ranks * ranks);
    for (int each = 0; each < ranks; ++each)
      std::ranges::copy(series(each, 100 * each), filled.begin() + places[std::size_t(each)]);
  }

  std::vector<Int> counts;
  std::vector<Place> places;
  std::vector<int> filled;
};

/// Joins runs of ranks, each given by its first and its last, and spoils those that do not meet.
void join_runs(void* in, void* inout, int* /*count*/, MPI_Datatype* /*type*/) {
  const int* left = static_cast<int*>(in);
  int* right = static_cast<int*>(inout);
  right[0] = left[1] + 1 == right[0] ? left[0] : -100;
}

MPI_TEST("unequal parts go to their places in every form and width", "[collective]") {
  const in_form call;
  const ragged<int> narrow(size);
  const ragged<MPI_Count, MPI_Aint> wide(size);
  std::vector<int> mine = blank(rank);
  std::vector<int> all = blank(size * size);
  call(MPI_Scatterv_c, MPI_Iscatterv_c, MPI_Scatterv_init_c, wide.filled.data(), wide.counts.data(),
       wide.places.data(), MPI_INT, mine.data(), rank, MPI_INT, size - 1, comm);
  CHECK(mine == series(rank, 100 * rank));
  call(MPI_Gatherv, MPI_Igatherv, MPI_Gatherv_init, mine.data(), rank, MPI_INT, all.data(),
       narrow.counts.data(), narrow.places.data(), MPI_INT, 0, comm);
  CHECK(all == (rank == 0 ? narrow.filled : blank(size * size)));
  std::ranges::copy(mine, all.begin() + narrow.places[std::size_t(rank)]);
  call(MPI_Allgatherv, MPI_Iallgatherv, MPI_Allgatherv_init, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL,
       all.data(), narrow.counts.data(), narrow.places.data(), MPI_INT, comm);
  CHECK(all == narrow.filled);

  // Everybody sends its one part to all, so the displacements on that side are zero.
  const std::vector<int> own(std::size_t(size), rank), zeros(std::size_t(size), 0);
  all = blank(size * size);
  call(MPI_Alltoallv, MPI_Ialltoallv, MPI_Alltoallv_init, mine.data(), own.data(), zeros.data(),
       MPI_INT, all.data(), narrow.counts.data(), narrow.places.data(), MPI_INT, comm);
  CHECK(all == narrow.filled);
  std::vector<int> bytes = narrow.places;
  for (int& each : bytes) each *= int{sizeof(int)};
  std::vector<MPI_Datatype> types(std::size_t(size), MPI_INT);
  all = blank(size * size);
  call(MPI_Alltoallw, MPI_Ialltoallw, MPI_Alltoallw_init, mine.data(), own.data(), zeros.data(),
       types.data(), all.data(), narrow.counts.data(), bytes.data(), types.data(), comm);
  CHECK(all == narrow.filled);

  all = series(size * (size - 1) / 2, rank);
  call(MPI_Reduce_scatter_c, MPI_Ireduce_scatter_c, MPI_Reduce_scatter_init_c, MPI_IN_PLACE,
       all.data(), wide.counts.data(), MPI_INT, MPI_MIN, comm);
  all.resize(mine.size());
  CHECK(all == series(rank, rank * (rank - 1) / 2));
}

MPI_TEST("scans keep rank order, and rank 0 needs no buffer for an exclusive one", "[collective]") {
  const in_form call;
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(join_runs, 0, &op);
  const std::array mine{rank, rank};
  std::array run{-1, -1};
  call(MPI_Exscan, MPI_Iexscan, MPI_Exscan_init, mine.data(), rank == 0 ? nullptr : run.data(), 1,
       MPI_2INT, op, comm);
  CHECK(run == std::array{rank == 0 ? -1 : 0, rank - 1});
  call(MPI_Scan, MPI_Iscan, MPI_Scan_init, mine.data(), run.data(), 1, MPI_2INT, op, comm);
  CHECK(run == std::array{0, rank});
  std::array after{rank + 1, 99};
  MPI_Reduce_local(run.data(), after.data(), 1, MPI_2INT, op);
  CHECK(after == std::array{0, 99});
  MPI_Op_free(&op);
}

MPI_TEST("between two groups, data goes from each to the other", "[collective]") {
  if (size < 2) return;
  const in_form call;
  const int side = rank % 2;
  const int others = (size + side) / 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Comm_split(comm, side, 0, &half);
  MPI_Intercomm_create(half, 0, comm, 1 - side, 0, &both);
  MPI_Comm_set_errhandler(both, MPI_ERRORS_RETURN);
  std::vector<int> theirs = series(others, 0);
  for (int& each : theirs) each = 2 * each + 1 - side;

  std::vector<int> all = blank(others);
  call(MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init, both);
  call(MPI_Allgather, MPI_Iallgather, MPI_Allgather_init, &rank, 1, MPI_INT, all.data(), 1, MPI_INT,
       both);
  CHECK(all == theirs);
  int value = -1;
  call(MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init, &rank, &value, 1, MPI_INT, MPI_MAX, both);
  CHECK(value == theirs.back());
  const int root = side == 1 ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  value = rank;
  call(MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, &value, 1, MPI_INT, root, both);
  CHECK(value == (side == 1 ? 0 : rank));
  all = blank(others);
  call(MPI_Gather, MPI_Igather, MPI_Gather_init, side == 1 ? &rank : nullptr, 1, MPI_INT,
       rank == 0 ? all.data() : nullptr, 1, MPI_INT, root, both);
  CHECK(all == (rank == 0 ? theirs : blank(others)));

  CHECK(MPI_Scan(&rank, &value, 1, MPI_INT, MPI_SUM, both) == MPI_ERR_COMM);
  CHECK(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, both) == MPI_ERR_BUFFER);
  MPI_Comm_free(&both);
  MPI_Comm_free(&half);
}

MPI_TEST("a neighbour's part comes from the right side, even if both sides are one rank",
         "[collective]") {
  const in_form call;
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Cart_create(comm, 3, std::array{size, 1, 1}.data(), std::array{1, 1, 0}.data(), 0, &grid);
  const std::vector<int> out = series(6, 10 * rank);
  std::vector<int> in = blank(6);
  call(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, MPI_Neighbor_alltoall_init, out.data(), 1,
       MPI_INT, in.data(), 1, MPI_INT, grid);
  CHECK(in == std::vector{10 * previous + 1, 10 * next, 10 * rank + 3, 10 * rank + 2, -1, -1});
  call(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, MPI_Neighbor_allgather_init, &rank, 1,
       MPI_INT, in.data(), 1, MPI_INT, grid);
  CHECK(in == std::vector{previous, next, rank, rank, -1, -1});
  MPI_Comm_free(&grid);

  // Repeated edges keep their order. The addresses are absolute.
  MPI_Dist_graph_create_adjacent(comm, 2, std::array{previous, previous}.data(), MPI_UNWEIGHTED, 2,
                                 std::array{next, next}.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                 &grid);
  const std::array counts{1, 2};
  const std::array<MPI_Datatype, 2> types{MPI_INT, MPI_INT};
  const std::array<MPI_Aint, 2> from{0, sizeof(int)};
  std::array<MPI_Aint, 2> to{};
  MPI_Get_address(&in[5], &to[0]);
  MPI_Get_address(&in[0], &to[1]);
  std::ranges::fill(in, -1);
  call(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, MPI_Neighbor_alltoallw_init, out.data(),
       counts.data(), from.data(), types.data(), MPI_BOTTOM, counts.data(), to.data(), types.data(),
       grid);
  CHECK(in == std::vector{10 * previous + 1, 10 * previous + 2, -1, -1, -1, 10 * previous});
  MPI_Comm_free(&grid);
}

MPI_TEST("a reduction works at MPI_BOTTOM, on a type that runs backwards", "[collective]") {
  constexpr int count = 20'000;
  std::vector<int> data = series(2 * count, rank);
  static MPI_Aint last;
  MPI_Get_address(&data.back(), &last);
  MPI_Datatype placed = MPI_DATATYPE_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(1, 1, &last, MPI_INT, &placed);
  MPI_Type_create_resized(placed, 0, -2 * MPI_Aint{sizeof(int)}, &type);
  MPI_Type_commit(&type);
  const auto add = [](void* in, void* inout, int* length, MPI_Datatype* /*type*/) {
    const auto* left = reinterpret_cast<int*>(reinterpret_cast<MPI_Aint>(in) + last);
    auto* right = reinterpret_cast<int*>(reinterpret_cast<MPI_Aint>(inout) + last);
    for (std::ptrdiff_t i = 0; i < *length; ++i) right[-2 * i] += left[-2 * i];
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(add, GENERATE(0, 1), &op);
  MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, count, type, op, comm);
  std::vector<int> expected = series(2 * count, 0);
  for (int& each : expected)
    each = each % 2 == 0 ? each + rank : each * size + size * (size - 1) / 2;
  CHECK((data == expected));
  MPI_Op_free(&op);
  MPI_Type_free(&type);
  MPI_Type_free(&placed);
}

MPI_TEST("a persistent collective outlives what it was made from, and starts in any order",
         "[collective]") {
  const auto join = [](void* in, void* inout, int* count, MPI_Datatype* type) {
    int bytes = 0;
    MPI_Type_size(*type, &bytes);
    if (bytes == 2 * sizeof(int)) join_runs(in, inout, count, type);
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Datatype pair = MPI_DATATYPE_NULL;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Op_create(join, 0, &op);
  MPI_Type_contiguous(2, MPI_INT, &pair);
  MPI_Type_vector(2, 1, 2, MPI_INT, &spaced);
  MPI_Type_commit(&pair);
  MPI_Type_commit(&spaced);
  MPI_Comm_dup(comm, &copy);
  std::array<int, 2> run{};
  std::array<int, 3> news{};
  std::array<MPI_Request, 2> requests{};
  MPI_Allreduce_init(MPI_IN_PLACE, run.data(), 1, pair, op, copy, MPI_INFO_NULL, &requests[0]);
  MPI_Bcast_init(news.data(), 1, spaced, 0, copy, MPI_INFO_NULL, &requests[1]);
  MPI_Op_free(&op);
  MPI_Type_free(&pair);
  MPI_Type_free(&spaced);
  MPI_Comm_free(&copy);
  if (rank % 2 == 1) std::swap(requests[0], requests[1]);
  for (int round = 0; round < 3; ++round) {
    run = {rank + round, rank + round};
    news = {rank + round, rank, rank - round};
    MPI_Startall(2, requests.data());
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    CHECK(run == std::array{round, size - 1 + round});
    CHECK(news == std::array{round, rank, -round});
  }
  for (MPI_Request& each : requests) MPI_Request_free(&each);
}

MPI_TEST("a user's operator runs on the caller's thread while that waits for something else",
         "[collective]") {
  if (size < 2) return;
  static const std::thread::id caller = std::this_thread::get_id();
  const auto join = [](void* in, void* inout, int* count, MPI_Datatype* type) {
    if (std::this_thread::get_id() == caller) join_runs(in, inout, count, type);
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(join, 0, &op);
  // Rank 0 does the last combination, and is told to go on only after the root has the result.
  const int root = size - 1;
  const std::array mine{rank, rank};
  std::array run{-1, -1};
  const int how = GENERATE(0, 1, 2);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ireduce(mine.data(), run.data(), 1, MPI_2INT, op, root, comm, &request);
  int flag = 0;
  while (rank == 0 && how == 1 && flag == 0) MPI_Iprobe(root, 0, comm, &flag, MPI_STATUS_IGNORE);
  if (rank == 0 && how == 2) {
    MPI_Request word = MPI_REQUEST_NULL;
    MPI_Irecv(nullptr, 0, MPI_INT, root, 0, comm, &word);
    MPIX_Request_on_complete(
        &word, [](MPI_Status*, void* seen) { *static_cast<int*>(seen) = 1; }, &flag);
    pollfd entry{-1, POLLIN, 0};
    MPIX_Progress_fd(&entry.fd);
    while (flag == 0 && ::poll(&entry, 1, -1) == 1) MPIX_Progress_poll(nullptr);
  } else if (rank == 0) {
    MPI_Recv(nullptr, 0, MPI_INT, root, 0, comm, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == root) {
    MPI_Send(nullptr, 0, MPI_INT, 0, 0, comm);
    CHECK(run == std::array{0, root});
  }
  MPI_Op_free(&op);
}

MPI_TEST("a collective's request can be freed once it is over, and not before", "[collective]") {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank != 0) MPI_Barrier(world);
  MPI_Ibarrier(comm, &request);
  if (rank == 0 && size > 1) CHECK(MPI_Request_free(&request) == MPI_ERR_REQUEST);
  if (rank == 0) MPI_Barrier(world);
  for (int over = 0; over == 0;) MPI_Request_get_status(request, &over, MPI_STATUS_IGNORE);
  CHECK(MPI_Request_free(&request) == MPI_SUCCESS);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

MPI_TEST("a collective's errors leave the communicator usable", "[collective]") {
  const in_form call;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  std::vector<int> all = blank(2 * size);
  const std::vector<int> mine = series(2, rank);
  if (rank == 0) { // These are refused before they count as collectives.
    const std::vector<int> negative = blank(size);
    CHECK(call(MPI_Gatherv, MPI_Igatherv, MPI_Gatherv_init, mine.data(), 1, MPI_INT, all.data(),
               negative.data(), negative.data(), MPI_INT, 0, comm) == MPI_ERR_COUNT);
    CHECK(MPI_Gatherv(mine.data(), 1, MPI_INT, all.data(), nullptr, nullptr, MPI_INT, 0, comm) ==
          MPI_ERR_ARG);
    CHECK(MPI_Bcast(all.data(), 1, MPI_INT, MPI_ROOT, comm) == MPI_ERR_ROOT);
    CHECK(MPI_Scan(all.data(), all.data(), 1, MPI_INT, MPI_SUM, comm) == MPI_ERR_BUFFER);
    CHECK(MPI_Neighbor_allgather(&rank, 1, MPI_INT, all.data(), 1, MPI_INT, comm) ==
          MPI_ERR_TOPOLOGY);
  }
  CHECK(call(MPI_Gather, MPI_Igather, MPI_Gather_init, mine.data(), 2, MPI_INT, all.data(), 1,
             MPI_INT, 0, comm) == (rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
  // Rank 3 has room, but gets its data through rank 2.
  CHECK(call(MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, all.data(), rank == 2 ? 1 : 2, MPI_INT, 0,
             comm) == (rank / 2 == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
  CHECK(call(MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init, comm) == MPI_SUCCESS);
}

} // namespace
} // namespace herald::test::collective_forms
