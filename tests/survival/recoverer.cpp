// recoverer NAME [ARGUMENT]: an MPI job in which ranks die amid collective calls, and the others
// recover as the manual says.

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <vector>

#include <herald/mpi.hpp>

#include "tests/survival/scene.hpp"

namespace {

using namespace herald::test::scene;

/// Any error but those of a death is wrong.
bool ok(int code) {
  int kind = MPI_SUCCESS;
  MPI_Error_class(code, &kind);
  return kind != MPIX_ERR_REVOKED && works(code);
}

template <class T>
bool ok(const herald::result<T>& outcome) {
  if (outcome) return true;
  const std::error_code code = outcome.error().code();
  insist(code == herald::errc::peer_failed || code == herald::errc::revoked ||
             code == herald::errc::released,
         "an error's code");
  return false;
}

/// Some collective calls on `all`, and on objects made from it. They stop at the first error, and
/// free what they have made only if there is none, so the others get no help from that.
struct steps {
  explicit steps(MPI_Comm parent) : all(parent) {
    MPI_Comm_rank(all, &me);
    MPI_Comm_size(all, &count);
    MPI_Comm_group(all, &group);
  }
  steps(const steps&) = delete;
  steps& operator=(const steps&) = delete;
  ~steps() { MPI_Group_free(&group); }

  MPI_Group some_of(const std::vector<int>& ranks) const {
    MPI_Group part = MPI_GROUP_NULL;
    MPI_Group_incl(group, static_cast<int>(ranks.size()), ranks.data(), &part);
    return part;
  }

  MPI_Group half(int side) const {
    std::vector<int> ranks;
    for (int each = side; each < count; each += 2) ranks.push_back(each);
    return some_of(ranks);
  }

  /// So many that the later ones go through shared memory. Each has a sum of its own.
  static bool add_up(MPI_Comm comm, int rounds = 2, int length = 1) {
    int is_inter = 0;
    int members = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter != 0 ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &members);
    for (int round = 1; round <= rounds; ++round) {
      const std::vector<int> own(static_cast<unsigned>(length), round);
      std::vector<int> sums(own.size());
      if (!ok(MPI_Allreduce(own.data(), sums.data(), length, MPI_INT, MPI_SUM, comm))) return false;
      insist(std::ranges::count(sums, round * members) == length, "a sum");
    }
    return true;
  }

  bool use(int code) {
    return ok(code) && (made == MPI_COMM_NULL || (add_up(made) && ok(MPI_Comm_free(&made))));
  }

  bool use_intercommunicator(int code) {
    return ok(code) && add_up(inter) && use(MPI_Intercomm_merge(inter, me % 2, &made)) &&
           use(MPI_Comm_dup(inter, &made)) && ok(MPI_Comm_disconnect(&inter));
  }

  bool use_topology(int code) {
    std::array<int, 8> theirs{};
    return ok(code) &&
           (made == MPI_COMM_NULL ||
            (ok(MPI_Neighbor_allgather(&me, 1, MPI_INT, theirs.data(), 1, MPI_INT, made)) &&
             use(MPI_SUCCESS)));
  }

  bool has_window(int code) const {
    return ok(code) && ok(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
  }

  bool put() const { return ok(MPI_Put(&me, 1, MPI_INT, next(), 0, 1, MPI_INT, win)); }

  bool use_window(int code, int fences, bool has_memory = true) {
    if (!has_window(code) || !ok(MPI_Win_set_info(win, MPI_INFO_NULL))) return false;
    for (int round = 0; round < fences; ++round) {
      if (!ok(MPI_Win_fence(0, win)) || (has_memory && !put())) return false;
    }
    return ok(MPI_Win_fence(0, win)) && ok(MPI_Win_free(&win));
  }

  int allocate() { return MPI_Win_allocate(8, 1, MPI_INFO_NULL, all, &base, &win); }

  /// This one frees its window whatever has happened, and whichever epoch is open.
  bool post_and_start() {
    if (!has_window(allocate())) return false;
    std::array groups{some_of({previous()}), some_of({next()})};
    bool done = true;
    for (int round = 0; done && round < 5; ++round) {
      done = ok(MPI_Win_post(groups[0], 0, win)) && ok(MPI_Win_start(groups[1], 0, win)) && put() &&
             ok(MPI_Win_complete(win)) && ok(MPI_Win_wait(win));
    }
    for (MPI_Group& each : groups) MPI_Group_free(&each);
    return ok(MPI_Win_free(&win)) && done;
  }

  bool lock_all() {
    if (!has_window(allocate())) return false;
    const bool done = ok(MPI_Win_lock_all(0, win)) && put() && ok(MPI_Win_unlock_all(win));
    return ok(MPI_Win_free(&win)) && done;
  }

  bool region() const {
    const herald::communicator comm = herald::from_mpi(all).value();
    const auto part = comm.async_split(0, me).wait();
    if (!ok(part)) return false;
    const auto memory = herald::region<int>::async_allocate(*part, 1).wait();
    return ok(memory) && ok(memory->async_fence().wait()) &&
           ok(memory->async_fetch_and_op(1, {.rank = next()}).wait()) &&
           ok(memory->async_fence().wait()) && ok(memory->async_release().wait());
  }

  bool idup() {
    MPI_Request request = MPI_REQUEST_NULL;
    return ok(MPI_Comm_idup(all, &made, &request)) && use(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }

  bool persistent() {
    if (!ok(MPI_Comm_dup(all, &made))) return false;
    std::vector<int> data(20'000);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Bcast_init(data.data(), static_cast<int>(data.size()), MPI_INT, 1, made, MPI_INFO_NULL,
                   &request);
    bool done = true;
    for (int round = 0; done && round < 4; ++round) {
      data.back() = me == 1 ? round : -1;
      done = ok(MPI_Start(&request)) && ok(MPI_Wait(&request, MPI_STATUS_IGNORE));
      insist(!done || data.back() == round, "a persistent broadcast");
    }
    MPI_Request_free(&request);
    return done && ok(MPI_Comm_disconnect(&made));
  }

  bool by_groups(int way) {
    std::array groups{half(me % 2), half(1 - me % 2)};
    const bool done =
        way == 0   ? use(MPI_Comm_create(all, groups[0], &made))
        : way == 1 ? use(MPI_Comm_create_group(all, groups[0], 7, &made))
        : way == 2
            ? use(MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made))
            : use_intercommunicator(MPI_Intercomm_create_from_groups(
                  groups[0], 0, groups[1], 0, "halves", MPI_INFO_NULL, MPI_ERRORS_RETURN, &inter));
    for (MPI_Group& each : groups) MPI_Group_free(&each);
    return done;
  }

  bool join_halves() {
    MPI_Comm side = MPI_COMM_NULL;
    return ok(MPI_Comm_split(all, me % 2, 0, &side)) &&
           use_intercommunicator(MPI_Intercomm_create(side, 0, all, 1 - me % 2, 7, &inter)) &&
           ok(MPI_Comm_free(&side));
  }

  bool cartesian() {
    const std::array sizes{count / 2, 2};
    const std::array flags{1, 0};
    MPI_Comm grid = MPI_COMM_NULL;
    return ok(MPI_Cart_create(all, 2, sizes.data(), flags.data(), 0, &grid)) &&
           (grid == MPI_COMM_NULL ||
            (use_topology(MPI_Cart_sub(grid, flags.data(), &made)) && ok(MPI_Comm_free(&grid))));
  }

  bool graphs() {
    const std::array ends{1, 2};
    const std::array edges{1, 0};
    const int from = previous();
    const int to = next();
    const int one = 1;
    return use_topology(MPI_Dist_graph_create(all, 1, &me, &one, &to, MPI_UNWEIGHTED, MPI_INFO_NULL,
                                              0, &made)) &&
           use_topology(MPI_Dist_graph_create_adjacent(all, 1, &from, MPI_UNWEIGHTED, 1, &to,
                                                       MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &made)) &&
           use_topology(MPI_Graph_create(all, 2, ends.data(), edges.data(), 0, &made));
  }

  /// Each rank writes interleaved pieces, so that all go through an aggregator.
  bool file(int way) const {
    MPI_File handle = MPI_FILE_NULL;
    constexpr int mode = MPI_MODE_CREATE | MPI_MODE_RDWR;
    if (!ok(MPI_File_open(all, "soak.dat", way == 0 ? mode | MPI_MODE_DELETE_ON_CLOSE : mode,
                          MPI_INFO_NULL, &handle)))
      return false;
    std::vector<int> data(64, me);
    MPI_Datatype share = MPI_DATATYPE_NULL;
    MPI_Type_vector(64, 1, count, MPI_INT, &share);
    MPI_Type_commit(&share);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status* const ignore = MPI_STATUS_IGNORE;
    bool done = true;
    if (way == 1) {
      done = ok(MPI_File_set_view(handle, 4L * me, MPI_INT, share, "native", MPI_INFO_NULL)) &&
             ok(MPI_File_write_at_all(handle, 0, data.data(), 64, MPI_INT, ignore)) &&
             ok(MPI_File_iread_at_all(handle, 0, data.data(), 64, MPI_INT, &request)) &&
             ok(MPI_Wait(&request, ignore));
      insist(!done || std::ranges::count(data, me) == 64, "a collective read");
    } else if (way == 2) {
      done = ok(MPI_File_set_size(handle, 0)) && ok(MPI_File_set_atomicity(handle, 1)) &&
             ok(MPI_File_write_ordered(handle, data.data(), 64, MPI_INT, ignore)) &&
             ok(MPI_File_seek_shared(handle, 0, MPI_SEEK_SET));
    }
    MPI_Type_free(&share);
    return ok(MPI_File_close(&handle)) && done;
  }

  static constexpr int kinds = 23;

  bool run(int kind) {
    static std::array<int, 2> own{}; // It outlasts a window that is never freed.
    switch (kind) {
      case 0: return has_window(allocate()) && ok(MPI_Win_free(&win));
      case 1: return use_window(allocate(), 12);
      case 2: return use_window(MPI_Win_create(own.data(), 8, 1, MPI_INFO_NULL, all, &win), 1);
      case 3: return use_window(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, all, &base, &win), 1);
      case 4: return use_window(MPI_Win_create_dynamic(MPI_INFO_NULL, all, &win), 1, false);
      case 5: return post_and_start();
      case 6: return lock_all();
      case 7: return region();
      case 8:
        return ok(MPI_Comm_dup(all, &made)) && add_up(made, 12) && add_up(made, 5, 100'000) &&
               ok(MPI_Comm_disconnect(&made));
      case 9: return idup();
      case 10: return persistent();
      case 11:
        return use(MPI_Comm_split(all, me % 2, 0, &made)) &&
               use(MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made));
      case 12: return join_halves();
      case 13: return cartesian();
      case 14: return graphs();
      default: return kind < 19 ? by_groups(kind - 15) : file(kind % 3);
    }
  }

  int next() const { return (me + 1) % count; }
  int previous() const { return (me + count - 1) % count; }

  MPI_Comm all;
  int me = 0;
  int count = 0;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Win win = MPI_WIN_NULL;
  void* base = nullptr;
};

/// Ranks die one at a time until three are left, each amid another kind of call. The argument
/// seeds which, who and when.
void die_amid_collectives() {
  const int seed = std::stoi(argument);
  std::mt19937 random(static_cast<unsigned>(seed));
  MPI_Comm comm = MPI_COMM_NULL;
  MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);
  for (int members = size; members > 3; --members) {
    const int kind = (4 * seed + members) % steps::kinds;
    const auto victim = static_cast<int>(random() % static_cast<unsigned>(members));
    const double share = static_cast<double>(random() % 1000) / 1000;
    for (int round = 0, done = 1; done != 0; ++round) {
      static double last_seconds = 0;
      steps calls(comm);
      if (round == 2 && calls.me == victim)
        die_after(std::chrono::microseconds(static_cast<long>(share * last_seconds * 1e6)));
      const double start = MPI_Wtime();
      done = calls.run(kind) && calls.run(kind) ? 1 : 0;
      last_seconds = MPI_Wtime() - start;
      if (done == 0) MPIX_Comm_revoke(comm);
      if (!ok(MPIX_Comm_agree(comm, &done))) done = 0;
    }
    MPI_Comm left = MPI_COMM_NULL;
    insist(ok(MPIX_Comm_shrink(comm, &left)) && steps(left).count == members - 1, "shrinking");
    MPI_Comm_free(&comm);
    comm = left;
  }
  say("survived");
}

/// Rank 0 learns that rank 3 has died, revokes nothing, and goes to agree. Rank 1 waits for it in
/// the call that the argument names.
void leave_the_others_waiting() {
  steps calls(MPI_COMM_WORLD);
  insist(calls.has_window(calls.allocate()), "making a window");
  if (rank == 3) die();
  MPI_Group first = calls.some_of({0});
  std::vector<char> data(1 << 20);
  if (rank == 0) receive_word(3);
  if (rank == 1 && argument == "fence") report(MPI_Win_fence(0, calls.win));
  if (rank == 1 && argument == "start") report(MPI_Win_start(first, 0, calls.win));
  if (rank == 1 && argument == "wait") {
    MPI_Win_post(first, 0, calls.win);
    report(MPI_Win_wait(calls.win));
  }
  if (rank == 1 && argument == "gather")
    report(MPI_Gather(data.data(), 1 << 20, MPI_CHAR, nullptr, 0, MPI_CHAR, 0, MPI_COMM_WORLD));
  int flag = 1;
  MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
}

/// Rank 3 dies after its part of a broadcast. Rank 1 starts its own only once rank 0 has found
/// that.
void come_late() {
  int word = rank == 0 ? 42 : 0;
  if (rank == 1) receive_word(0);
  if (rank == 1) receive_word(3);
  const int code = MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 3) die();
  if (rank == 0) {
    receive_word(3);
    send_word(1);
  }
  say(works(code) ? std::to_string(word) : "failed");
}

} // namespace

int main(int argc, char** argv) {
  play(argc, argv,
       {{"soak", die_amid_collectives}, {"leave", leave_the_others_waiting}, {"late", come_late}});
}
