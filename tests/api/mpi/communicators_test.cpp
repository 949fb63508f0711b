#include "tests/api/mpi/communicators.hpp"

#include <malloc.h>
#include <sched.h>

#include <map>
#include <random>
#include <set>
#include <thread>

#include <herald/mpi.hpp>

namespace herald::test::communicators {
namespace {

TEST_CASE("operations on groups agree with those on lists") {
  std::mt19937 random(7);
  const auto some_ranks = [&] {
    ranks list = series(size, 0);
    std::ranges::shuffle(list, random);
    list.resize(random() % (list.size() + 1));
    return list;
  };
  for (int round = 0; round < 30; ++round) {
    const ranks first = some_ranks(), second = some_ranks();
    const auto in = [](const ranks& list) {
      return [&](int each) { return std::ranges::count(list, each) != 0; };
    };
    const auto result_of = [&](auto operation) {
      owned_group made;
      operation(group_of(first), group_of(second), made.out());
      return members(made);
    };
    CHECK(result_of(MPI_Group_intersection) == those(first, in(second)));
    CHECK(result_of(MPI_Group_difference) == those(first, std::not_fn(in(second))));
    CHECK(result_of(MPI_Group_union) == joined(first, those(second, std::not_fn(in(first)))));
    owned_group rest;
    MPI_Group_excl(group_in(world), length(first), first.data(), rest.out());
    CHECK(members(rest) == those(series(size, 0), std::not_fn(in(first))));
    int relation = 0;
    MPI_Group_compare(group_of(first), group_of(second), &relation);
    CHECK(relation == (first == second                              ? MPI_IDENT
                       : std::ranges::is_permutation(first, second) ? MPI_SIMILAR
                                                                    : MPI_UNEQUAL));
  }
  const ranks evens = with_parity(0);
  int downward[][3] = {{evens.back(), 0, -2}};
  owned_group taken, left;
  MPI_Group_range_incl(group_in(world), 1, downward, taken.out());
  MPI_Group_range_excl(group_in(world), 1, downward, left.out());
  CHECK(members(taken) == reversed(evens));
  CHECK(members(left) == with_parity(1));
}

TEST_CASE_METHOD(lenient_comm, "constructors refuse what makes no group or communicator") {
  const owned_group all = group_in(comm);
  owned_group group;
  CHECK(MPI_Group_incl(all, 2, ranks{0, 0}.data(), group.out()) == MPI_ERR_RANK);
  CHECK(MPI_Group_excl(all, 1, &size, group.out()) == MPI_ERR_RANK);
  int endless[][3] = {{0, 0, 0}}, huge[][3] = {{0, INT_MAX, INT_MAX}};
  CHECK(MPI_Group_range_incl(all, 1, endless, group.out()) == MPI_ERR_ARG);
  CHECK(MPI_Group_range_incl(all, 1, huge, group.out()) == MPI_ERR_RANK);
  owned_comm made;
  CHECK(MPI_Comm_create_group(comm, all, MPI_ANY_TAG, made.out()) == MPI_ERR_TAG);
  CHECK(MPI_Comm_split_type(comm, 0, 0, MPI_INFO_NULL, made.out()) == MPI_ERR_ARG);
  CHECK(MPI_Intercomm_merge(comm, 0, made.out()) == MPI_ERR_COMM);
  CHECK(MPI_Cart_create(comm, 2, ranks{size, 2}.data(), ranks{0, 0}.data(), 0, made.out()) ==
        MPI_ERR_ARG);
  CHECK(MPI_Cartdim_get(comm, ranks(1).data()) == MPI_ERR_TOPOLOGY);
  CHECK(MPI_Dims_create(7, 2, ranks{2, 0}.data()) == MPI_ERR_DIMS);
  if (size > 1) CHECK(MPI_Comm_create(MPI_COMM_SELF, all, made.out()) == MPI_ERR_GROUP);

  // Only the leader can see these, and all hear of them.
  CHECK(MPI_Intercomm_create(comm, 0, MPI_COMM_NULL, 0, 0, made.out()) == MPI_ERR_COMM);
  CHECK(MPI_Intercomm_create(comm, 0, world, size - 1, 0, made.out()) == MPI_ERR_RANK);

  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  CHECK(MPI_Comm_create_from_group(all, nullptr, MPI_INFO_NULL, MPI_ERRORS_RETURN, made.out()) ==
        MPI_ERR_ARG);
  CHECK(made.is_null());
}

MPI_TEST("a duplicate has the same ranks, and its own messages") {
  int relation = 0;
  MPI_Comm_compare(world, comm, &relation);
  CHECK(relation == MPI_CONGRUENT);
  const std::array<int, 2> values{1, 2};
  MPI_Send(values.data(), 1, MPI_INT, next, 0, world);
  MPI_Send(&values[1], 1, MPI_INT, next, 0, comm);
  std::array<int, 2> received{};
  MPI_Recv(&received[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
  MPI_Recv(received.data(), 1, MPI_INT, previous, 0, world, MPI_STATUS_IGNORE);
  CHECK(received == values);
}

MPI_TEST("a split groups by colour, orders by key, and leaves out MPI_UNDEFINED") {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(comm, rank == 2 ? MPI_UNDEFINED : rank % 2, -rank, &half);
  REQUIRE((half == MPI_COMM_NULL) == (rank == 2));
  if (half == MPI_COMM_NULL) return;
  std::vector<int> expected;
  for (int each = size - 1; each >= 0; --each) {
    if (each % 2 == rank % 2 && each != 2) expected.push_back(each);
  }
  int members = 0;
  MPI_Comm_size(half, &members);
  std::vector<int> all = blank(members);
  MPI_Allgather(&rank, 1, MPI_INT, all.data(), 1, MPI_INT, half);
  CHECK(all == expected);
  MPI_Comm_free(&half);
}

MPI_TEST("handles survive conversion to integers, and predefined attributes are there") {
  CHECK(MPI_Comm_fromint(MPI_Comm_toint(comm)) == comm);
  CHECK(MPI_Type_fromint(MPI_Type_toint(MPI_INT)) == MPI_INT);
  int* bound = nullptr;
  int flag = 0;
  MPI_Comm_get_attr(comm, MPI_TAG_UB, &bound, &flag);
  CHECK((flag == 1 && *bound == INT_MAX));
  MPI_Query_thread(&flag);
  CHECK(flag == MPI_THREAD_MULTIPLE);
}

TEST_CASE("the null communicator has a name") {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  MPI_Comm_get_name(MPI_COMM_NULL, name.data(), ranks(1).data());
  CHECK(std::string(name.data()) == "MPI_COMM_NULL");
}

MPI_TEST("each way to make a communicator of a group keeps its order, and passes wildcards by") {
  int caught = -1;
  MPI_Request trap = MPI_REQUEST_NULL;
  MPI_Irecv(&caught, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &trap);
  const ranks own = reversed(with_parity(rank));
  std::array<owned_comm, 4> made;
  MPI_Comm_create(comm, group_of(own), made[0].out());
  MPI_Comm_create_group(comm, group_of(own), 0, made[1].out());
  MPI_Comm_create_from_group(group_of(own), "", MPI_INFO_NULL, MPI_ERRORS_ABORT, made[2].out());
  MPI_Comm_create(comm, group_of({0}), made[3].out());
  for (const owned_comm& each : std::span(made).first(3)) check_members(each, own);
  CHECK(made[3].is_null() == (rank != 0));
  MPI_Send(&rank, 1, MPI_INT, rank, 0, comm);
  MPI_Wait(&trap, MPI_STATUS_IGNORE);
  CHECK(caught == rank);
}

MPI_TEST("groups that share a member and a tag do not take each other's messages") {
  for (int other = size - 1; other > 0; --other) {
    if (rank != 0 && rank != other) continue;
    owned_comm pair;
    MPI_Comm_create_from_group(group_of({other, 0}), "pair", MPI_INFO_NULL, MPI_ERRORS_ABORT,
                               pair.out());
    check_members(pair, {other, 0});
  }
}

MPI_TEST("tags keep apart the communicators that threads make at once") {
  const owned_group all = group_in(comm);
  std::array<int, 4> crossed{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(crossed.size());
    for (int tag = 0; int& wrong : crossed) {
      threads.emplace_back([&, tag = tag++] {
        for (int round = 0; round < 4; ++round) {
          owned_comm made;
          tag < 2 ? MPI_Comm_create_group(comm, all, tag, made.out())
                  : MPI_Comm_create_from_group(all, std::to_string(tag).c_str(), MPI_INFO_NULL,
                                               MPI_ERRORS_ABORT, made.out());
          int roots = tag;
          MPI_Bcast(&roots, 1, MPI_INT, 0, made);
          wrong += roots != tag ? 1 : 0;
        }
      });
    }
  }
  CHECK(crossed == std::array<int, 4>{});
}

MPI_TEST("MPI_Comm_idup returns before the other ranks have called it") {
  owned_comm copy;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank != size - 1) MPI_Recv(nullptr, 0, MPI_INT, next, 0, comm, MPI_STATUS_IGNORE);
  MPI_Comm_idup(comm, copy.out(), &request);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  if (rank != 0) MPI_Send(nullptr, 0, MPI_INT, previous, 0, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check_members(copy, series(size, 0));
  CHECK(MPI_Send(nullptr, 0, MPI_INT, size, 0, copy) == MPI_ERR_RANK);
}

MPI_TEST("an intercommunicator can be copied, narrowed and merged") {
  if (size == 1) return;
  const ranks local = with_parity(rank), remote = with_parity(rank + 1);
  const owned_comm both = evens_and_odds(comm);
  check_members(both, local, remote);
  CHECK(from_mpi(both) == errc::invalid_argument);
  CHECK(relation_of(both, split(comm, rank % 2)) == MPI_UNEQUAL);

  std::array<owned_comm, 3> copies;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(both, copies[0].out(), &request);
  MPI_Comm_dup(both, copies[1].out());
  MPI_Intercomm_create_from_groups(group_of(local), length(local) - 1, group_of(remote),
                                   length(remote) - 1, "sides", MPI_INFO_NULL, MPI_ERRORS_ABORT,
                                   copies[2].out());
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (const owned_comm& each : copies) {
    CHECK(relation_of(both, each) == MPI_CONGRUENT);
    check_members(each, local, remote);
  }

  const owned_comm turned = split(both, 0, -rank);
  check_members(turned, reversed(local), reversed(remote));
  CHECK(relation_of(both, turned) == (size > 2 ? MPI_SIMILAR : MPI_CONGRUENT));
  const owned_comm pair = split(both, rank / 2);
  REQUIRE(pair.is_null() == ((rank ^ 1) == size));
  if (!pair.is_null()) check_members(pair, {rank}, {rank ^ 1});
  owned_comm lasts;
  MPI_Comm_create(both, group_of({local.back()}), lasts.out());
  REQUIRE(lasts.is_null() == (rank != local.back()));
  if (!lasts.is_null()) check_members(lasts, {rank}, {remote.back()});

  for (const int first : {0, 1}) {
    owned_comm merged;
    MPI_Intercomm_merge(both, rank % 2 == first ? 0 : -3, merged.out());
    check_members(merged, joined(with_parity(first), with_parity(first + 1)));
  }
  owned_comm tied;
  MPI_Intercomm_merge(both, 1, tied.out());
  const int first = members(group_in(tied)).front();
  check_members(tied, joined(with_parity(first), with_parity(first + 1)));
}

MPI_TEST("a split by hardware follows the processors that each rank is bound to") {
  cpu_set_t before, one;
  ::sched_getaffinity(0, sizeof before, &before);
  const ranks allowed = those(series(CPU_SETSIZE, 0), [&](int cpu) {
    return CPU_ISSET(static_cast<unsigned>(cpu), &before);
  });
  const int cpu = rank % 2 == 0 ? allowed.front() : allowed.back();
  ranks cpus = blank(size);
  MPI_Allgather(&cpu, 1, MPI_INT, cpus.data(), 1, MPI_INT, comm);
  const ranks beside =
      those(series(size, 0), [&](int each) { return cpus[static_cast<unsigned>(each)] == cpu; });
  const auto by = [&](int type, MPI_Info info) {
    owned_comm part;
    MPI_Comm_split_type(comm, type, 0, info, part.out());
    return part.is_null() ? ranks() : members(group_in(part));
  };
  const char* const key = "mpi_hw_resource_type";
  CHECK(by(MPI_COMM_TYPE_HW_GUIDED, info_with(key, "PU")).empty() == (allowed.size() > 1));

  CPU_ZERO(&one);
  CPU_SET(static_cast<unsigned>(cpu), &one);
  ::sched_setaffinity(0, sizeof one, &one);
  CHECK(by(MPI_COMM_TYPE_SHARED, MPI_INFO_NULL) == series(size, 0));
  CHECK(by(MPI_COMM_TYPE_HW_GUIDED, info_with(key, "mpi_shared_memory")) == series(size, 0));
  CHECK(by(MPI_COMM_TYPE_RESOURCE_GUIDED, info_with(key, "hwloc://PU")) == beside);
  CHECK(by(MPI_COMM_TYPE_HW_GUIDED, info_with(key, "attic")).empty());
  const owned_info found = info_with(key, "unset");
  const ranks nearest = by(MPI_COMM_TYPE_HW_UNGUIDED, found);
  CHECK(length(nearest) < size);
  CHECK(nearest.empty() == (length(beside) == size));
  CHECK(by(MPI_COMM_TYPE_HW_GUIDED, found) == nearest);
  CHECK(by(rank == 0 ? int{MPI_COMM_TYPE_HW_UNGUIDED} : int{MPI_UNDEFINED}, found).empty());
  ::sched_setaffinity(0, sizeof before, &before);
}

MPI_TEST("a communicator keeps the hints that it knows, and a duplicate starts afresh") {
  const char* const key = "mpi_assert_no_any_tag";
  const auto hint = [](MPI_Comm subject, const char* name) {
    owned_info used;
    MPI_Comm_get_info(subject, used.out());
    return value_of(used, name);
  };
  owned_comm hinted, plain;
  MPI_Comm_dup_with_info(comm, info_with(key, "true"), hinted.out());
  MPI_Comm_set_info(hinted, info_with("colour", "red"));
  MPI_Comm_set_info(hinted, info_with(key, "perhaps"));
  MPI_Comm_dup(hinted, plain.out());
  CHECK(hint(hinted, key) == "true");
  CHECK(hint(hinted, "colour") == "none");
  CHECK(hint(plain, key) == "false");
  CHECK(hint(plain, "mpi_memory_alloc_kinds") == "mpi,system");
}

MPI_TEST("20,000 communicators live at once, and 100,000 leave nothing", "[.many_communicators]") {
  const auto listed = [] {
    return std::ranges::count_if(mpi_snapshot().value(), [](const metric& each) {
      return each.scope == "communicator" && each.name == "size";
    });
  };
  const auto listed_before = listed();
  std::vector<MPI_Comm> all(20'000);
  std::size_t bytes_before = 0;
  for (int round = 0; round < 5; ++round) {
    for (MPI_Comm& each : all) MPI_Comm_dup(comm, &each);
    for (int i = 0; MPI_Comm each : all) MPI_Send(&++i, 1, MPI_INT, next, 0, each);
    if (round == 0) { // They are shown, but leave room in the page for a peer that comes later.
      CHECK(listed() > 10'000);
      MPI_Sendrecv_replace(ranks(1).data(), 1, MPI_INT, rank, 0, rank, 0, comm, MPI_STATUS_IGNORE);
      CHECK(mpi_snapshot()->find("peer", std::to_string(rank), "sent_eager_messages"));
    }
    int wrong = 0;
    for (int received = 0; !all.empty(); all.pop_back()) {
      MPI_Recv(&received, 1, MPI_INT, previous, 0, all.back(), MPI_STATUS_IGNORE);
      wrong += received != std::ssize(all) ? 1 : 0;
      MPI_Comm_free(&all.back());
    }
    CHECK(wrong == 0);
    all.resize(all.capacity());
    MPI_Barrier(comm);
    if (round == 1) bytes_before = ::mallinfo2().uordblks;
  }
  CHECK(listed() == listed_before);
  // An actor forgets freed communicators, and the runtime's thread may be behind with that.
  const auto is_back = [&] { return ::mallinfo2().uordblks < bytes_before + 1'000'000; };
  for (const double end = MPI_Wtime() + 10; !is_back() && MPI_Wtime() < end;) ::sched_yield();
  CHECK(is_back());
}

} // namespace
} // namespace herald::test::communicators
