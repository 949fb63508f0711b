// Groups, communicators, their attributes and their topologies.

#include <malloc.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <thread>

#include <herald/mpi.hpp>

#include "tests/api/mpi/world.hpp"

namespace herald::test::communicators {
namespace {

using ranks = std::vector<int>;

int length(const ranks& list) {
  return static_cast<int>(list.size());
}

/// Owns a handle, and takes the place of one in calls.
template <class Handle, int (*Free)(Handle*)>
class owned {
public:
  owned() = default;
  owned(owned&& other) noexcept : handle_(std::exchange(other.handle_, null())) {}
  ~owned() {
    if (handle_ != null()) Free(&handle_);
  }

  operator Handle() const { return handle_; }
  Handle* out() { return &handle_; }
  bool is_null() const { return handle_ == null(); }

private:
  static Handle null() {
    return std::get<Handle>(std::tuple(MPI_COMM_NULL, MPI_GROUP_NULL, MPI_INFO_NULL));
  }

  Handle handle_ = null();
};

using owned_comm = owned<MPI_Comm, MPI_Comm_free>;
using owned_group = owned<MPI_Group, MPI_Group_free>;
using owned_info = owned<MPI_Info, MPI_Info_free>;

owned_group group_in(MPI_Comm comm, int (*which)(MPI_Comm, MPI_Group*) = MPI_Comm_group) {
  owned_group group;
  which(comm, group.out());
  return group;
}

owned_group group_of(const ranks& in_world) {
  owned_group group;
  MPI_Group_incl(group_in(world), length(in_world), in_world.data(), group.out());
  return group;
}

/// As ranks of the world.
ranks members(MPI_Group group) {
  int count = 0, own = 0;
  MPI_Group_size(group, &count);
  MPI_Group_rank(group, &own);
  ranks found = blank(count);
  MPI_Group_translate_ranks(group, count, series(count, 0).data(), group_in(world), found.data());
  const auto place = std::ranges::find(found, rank);
  CHECK(own == (place != found.end() ? place - found.begin() : long{MPI_UNDEFINED}));
  return found;
}

template <class Test>
ranks those(ranks list, Test keep) {
  std::erase_if(list, [&](int each) { return !keep(each); });
  return list;
}

ranks reversed(const ranks& list) {
  return {list.rbegin(), list.rend()};
}

ranks joined(ranks first, const ranks& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

ranks with_parity(int parity) {
  return those(series(size, 0), [&](int each) { return each % 2 == parity % 2; });
}

/// Checks a communicator's groups, and that its messages reach whom those say.
void check_members(MPI_Comm comm, const ranks& local, const ranks& remote = {}) {
  CHECK(members(group_in(comm)) == local);
  if (!remote.empty()) CHECK(members(group_in(comm, MPI_Comm_remote_group)) == remote);
  const ranks& addressed = remote.empty() ? local : remote;
  ranks heard = blank(length(addressed));
  for (int to = 0; to < length(heard); ++to) MPI_Send(&rank, 1, MPI_INT, to, 0, comm);
  for (int from = 0; int& each : heard)
    MPI_Recv(&each, 1, MPI_INT, from++, 0, comm, MPI_STATUS_IGNORE);
  CHECK(heard == addressed);
}

int relation_of(MPI_Comm one, MPI_Comm other) {
  int relation = 0;
  MPI_Comm_compare(one, other, &relation);
  return relation;
}

owned_comm split(MPI_Comm comm, int color, int key = 0) {
  owned_comm part;
  MPI_Comm_split(comm, color, key, part.out());
  return part;
}

owned_comm evens_and_odds(MPI_Comm comm) {
  owned_comm both;
  MPI_Intercomm_create(split(comm, rank % 2), 0, comm, 1 - rank % 2, 5, both.out());
  return both;
}

owned_info info_with(const char* key, const char* value) {
  owned_info info;
  MPI_Info_create(info.out());
  MPI_Info_set(info, key, value);
  return info;
}

std::string value_of(MPI_Info info, const char* key) {
  std::array<char, 64> value{};
  int room = value.size(), found = 0;
  MPI_Info_get_string(info, key, &room, value.data(), &found);
  return found != 0 ? value.data() : "none";
}

struct lenient_comm : fresh_comm {
  lenient_comm() {
    for (MPI_Comm each : {comm, MPI_COMM_SELF}) MPI_Comm_set_errhandler(each, MPI_ERRORS_RETURN);
  }
  lenient_comm(const lenient_comm&) = delete;
  lenient_comm& operator=(const lenient_comm&) = delete;
  ~lenient_comm() { MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL); }
};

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

/// A key whose values point into an array of numbers. A copy points to the next.
struct recording_key {
  recording_key() {
    const auto copy = [](MPI_Comm, int, void* self, void* value, void* result, int* flag) -> int {
      *static_cast<int**>(result) = static_cast<int*>(value) + 1;
      *flag = 1;
      return *static_cast<int*>(value) == static_cast<recording_key*>(self)->refused ? MPI_ERR_IO
                                                                                     : MPI_SUCCESS;
    };
    const auto drop = [](MPI_Comm, int, void* value, void*) -> int {
      deleted.push_back(*static_cast<int*>(value));
      return MPI_SUCCESS;
    };
    MPI_Comm_create_keyval(copy, drop, &number, this);
  }

  static inline ranks deleted;
  int number = MPI_KEYVAL_INVALID;
  int refused = -1;
};

TEST_CASE_METHOD(lenient_comm, "attributes are copied by their keys, and deleted newest first") {
  ranks values = series(30, 0);
  recording_key older, newer;
  MPI_Comm_set_attr(comm, older.number, &values[5]);
  MPI_Comm_set_attr(comm, older.number, &values[10]);
  MPI_Attr_put(comm, newer.number, &values[20]);
  CHECK(std::exchange(recording_key::deleted, {}) == ranks{5});

  owned_comm copy;
  MPI_Comm_dup(comm, copy.out());
  MPI_Comm_free(copy.out());
  CHECK(std::exchange(recording_key::deleted, {}) == ranks{21, 11});

  newer.refused = 20;
  CHECK(MPI_Comm_dup(comm, copy.out()) == MPI_ERR_IO);
  CHECK(copy.is_null());
  CHECK(std::exchange(recording_key::deleted, {}) == ranks{11});
  CHECK(MPI_Comm_set_attr(comm, MPI_TAG_UB, nullptr) == MPI_ERR_KEYVAL);

  // A freed key lasts as long as its attributes, and until then it may be freed again.
  for (const int key : {older.number, newer.number}) {
    for (int alias : {key, key}) CHECK(MPI_Comm_free_keyval(&alias) == MPI_SUCCESS);
    CHECK(MPI_Comm_delete_attr(comm, key) == MPI_SUCCESS);
    CHECK(MPI_Comm_delete_attr(comm, key) == MPI_ERR_KEYVAL);
  }
  CHECK(std::exchange(recording_key::deleted, {}) == ranks{10, 20});
}

MPI_TEST("a communicator whose attribute refuses to go stays, and its own handler hears why") {
  owned_comm copy = split(comm, 0);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  const auto drop = [](MPI_Comm, int, void* code, void*) { return *static_cast<int*>(code); };
  int key = 0, code = MPI_ERR_IO;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, drop, &key, nullptr);
  MPI_Comm_set_attr(copy, key, &code);
  MPI_Comm_free_keyval(&key);
  CHECK(MPI_Comm_free(copy.out()) == MPI_ERR_IO);
  code = MPI_SUCCESS;
  CHECK(MPI_Comm_free(copy.out()) == MPI_SUCCESS);
}

TEST_CASE("MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works") {
  // It comes after the last test, so a fault can only show in the exit status.
  static std::array<int, 3> turns{2, 1, 0};
  static int deleted = 0;
  const auto drop = [](MPI_Comm, int, void* turn, void*) -> int {
    return *static_cast<int*>(turn) == deleted++ ? MPI_Barrier(world) : MPI_ERR_OTHER;
  };
  for (int* turn = turns.data(); MPI_Comm owner : {world, MPI_COMM_SELF, MPI_COMM_SELF}) {
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drop, &key, nullptr);
    MPI_Comm_set_attr(owner, key, turn++);
  }
  std::atexit([] { deleted == 3 ? void() : std::abort(); });
}

MPI_TEST("a grid has its ranks in row-major order, and wraps only where it is periodic") {
  const int columns = size < 4 ? 1 : 2, rows = size / columns;
  owned_comm grid, copy, column;
  MPI_Cart_create(comm, 2, ranks{rows, columns}.data(), ranks{7, 0}.data(), 1, grid.out());
  REQUIRE(grid.is_null() == (rank >= rows * columns));
  if (grid.is_null()) return;
  MPI_Comm_dup(grid, copy.out());
  ranks dims(2), periods(2), place(2), ends(2);
  MPI_Cart_get(copy, 2, dims.data(), periods.data(), place.data());
  CHECK(joined(dims, joined(periods, place)) ==
        ranks{rows, columns, 1, 0, rank / columns, rank % columns});
  MPI_Cart_shift(grid, 0, 1 - 5 * rows, ends.data(), &ends[1]);
  const int cells = rows * columns;
  CHECK(ends == ranks{(rank - columns + cells) % cells, (rank + columns) % cells});
  MPI_Cart_shift(grid, 1, 1, ends.data(), &ends[1]);
  CHECK(ends == ranks{place[1] == 0 ? MPI_PROC_NULL : rank - 1,
                      place[1] == columns - 1 ? MPI_PROC_NULL : rank + 1});
  MPI_Cart_rank(grid, ranks{-1, columns - 1}.data(), ends.data());
  CHECK(ends[0] == cells - 1);
  MPI_Cart_sub(grid, ranks{1, 0}.data(), column.out());
  check_members(column,
                those(series(cells, 0), [&](int each) { return each % columns == place[1]; }));
  MPI_Cart_get(column, 1, dims.data(), periods.data(), place.data());
  CHECK(ranks{dims[0], periods[0], place[0]} == ranks{rows, 1, rank / columns});
}

TEST_CASE("MPI_Dims_create finds the narrowest spread") {
  if (rank != 0) return;
  const auto balanced = [](int nodes, ranks dims) {
    MPI_Dims_create(nodes, length(dims), dims.data());
    return dims;
  };
  std::map<int, int> narrowest;
  for (int a = 1; a <= 600; ++a) {
    for (int b = 1; b <= a && a * b <= 600; ++b) {
      for (int c = 1; c <= b && a * b * c <= 600; ++c) {
        int& spread = narrowest.try_emplace(a * b * c, a).first->second;
        spread = std::min(spread, a - c);
      }
    }
  }
  for (const auto& [nodes, spread] : narrowest) {
    const ranks dims = balanced(nodes, ranks(3));
    REQUIRE((dims[0] * dims[1] * dims[2] == nodes && dims[0] - dims[2] == spread));
  }
  CHECK(balanced(360, {0, 5, 0}) == ranks{9, 5, 8});
  CHECK(balanced(INT_MAX, ranks(2)) == ranks{INT_MAX, 1});
  CHECK(balanced(1 << 30, ranks(40)) == joined(ranks(30, 2), ranks(10, 1)));
  CHECK(balanced(2'095'133'040, ranks(9)).front() == 19); // No int has more divisors.
}

MPI_TEST("a graph gives back each node's neighbours in their order") {
  ranks ends, edges;
  for (int node = 0; node < size; ++node) {
    edges = joined(edges, reversed(series(node, 0)));
    ends.push_back(length(edges));
  }
  owned_comm graph;
  MPI_Graph_create(comm, size, ends.data(), edges.data(), 0, graph.out());
  int count = 0;
  MPI_Graph_neighbors_count(graph, next, &count);
  ranks found = blank(count + 1);
  MPI_Graph_neighbors(graph, next, count + 1, found.data());
  CHECK(found == reversed(series(next + 1, -1)));
  MPI_Topo_test(graph, &count);
  CHECK(count == MPI_GRAPH);
}

MPI_TEST("an edge of a distributed graph reaches both its ends, whichever rank names it") {
  std::mt19937 random(11);
  const auto any = [&] { return static_cast<int>(random() % static_cast<unsigned>(size)); };
  ranks from, to, weights;
  std::multiset<std::pair<int, int>> in, out;
  for (int weight = 0; weight < 60; ++weight) {
    const int source = any(), destination = any();
    if (source == rank) out.emplace(destination, weight);
    if (destination == rank) in.emplace(source, weight);
    if (any() != rank) continue;
    from.push_back(source), to.push_back(destination), weights.push_back(weight);
  }
  owned_comm graph;
  MPI_Dist_graph_create(comm, length(from), from.data(), ranks(from.size(), 1).data(), to.data(),
                        weights.data(), MPI_INFO_NULL, 0, graph.out());
  int indegree = 0, outdegree = 0, weighted = 0;
  MPI_Dist_graph_neighbors_count(graph, &indegree, &outdegree, &weighted);
  CHECK(weighted == 1);
  ranks in_weights = from = blank(indegree), out_weights = to = blank(outdegree);
  MPI_Dist_graph_neighbors(graph, indegree, from.data(), in_weights.data(), outdegree, to.data(),
                           out_weights.data());
  const auto paired = [](const ranks& ends, const ranks& loads) {
    std::multiset<std::pair<int, int>> pairs;
    for (std::size_t i = 0; i < ends.size(); ++i) pairs.emplace(ends[i], loads[i]);
    return pairs;
  };
  CHECK(paired(from, in_weights) == in);
  CHECK(paired(to, out_weights) == out);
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
  CHECK(::mallinfo2().uordblks < bytes_before + 1'000'000);
}

} // namespace
} // namespace herald::test::communicators
