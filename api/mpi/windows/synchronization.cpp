// The calls that begin and end a window's epochs.

#include "api/mpi/groups/group.hpp"
#include "api/mpi/windows/window.hpp"

namespace herald::mpi {
namespace {

using windows::window_of;

int assertions_among(int given, int allowed) {
  if ((given & ~allowed) != 0)
    fail(MPI_ERR_ASSERT, "assert is {}, which has bits that this call does not take", given);
  return given;
}

std::vector<int> ranks_in_window(MPI_Group group, const windows::window& subject) {
  const actors::group& members = group_of(group).members;
  const actors::group& all = subject.memory.comm().members;
  std::optional<rank_finder> finder; // Most windows have the job's order, and need none.
  std::vector<int> ranks;
  for (int place = 0; place < members.size(); ++place) {
    const actors::peer_id peer = members.peer(place);
    const auto guess = static_cast<int>(peer.index);
    const bool is_there = all.contains(guess) && all.peer(guess) == peer;
    if (!is_there && !finder) finder.emplace(all);
    ranks.push_back(is_there ? guess : (*finder)(peer));
    if (ranks.back() == MPI_UNDEFINED) fail(MPI_ERR_GROUP, "rank {} of group is not in win", place);
  }
  return ranks;
}

void flush_one(actors::verb how_far, int rank, MPI_Win win) {
  windows::window& subject = window_of(win);
  if (subject.has_target(rank, "rank")) subject.sync.flush(how_far, rank);
}

} // namespace

void Win_fence(int assert, MPI_Win win) {
  windows::window& subject = window_of(win);
  subject.sync.fence(assertions_among(
      assert, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED));
}

void Win_post(MPI_Group group, int assert, MPI_Win win) {
  windows::window& subject = window_of(win);
  subject.sync.post(ranks_in_window(group, subject),
                    assertions_among(assert, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT));
}

void Win_start(MPI_Group group, int assert, MPI_Win win) {
  windows::window& subject = window_of(win);
  subject.sync.start(ranks_in_window(group, subject), assertions_among(assert, MPI_MODE_NOCHECK));
}

void Win_complete(MPI_Win win) {
  window_of(win).sync.complete();
}

void Win_wait(MPI_Win win) {
  window_of(win).sync.wait();
}

void Win_test(MPI_Win win, int* flag) {
  windows::window& subject = window_of(win);
  int& result = required(flag, "flag");
  result = subject.sync.test();
}

void Win_lock(int lock_type, int rank, int assert, MPI_Win win) {
  windows::window& subject = window_of(win);
  if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
    fail(MPI_ERR_LOCKTYPE, "lock_type is {}, which is neither shared nor exclusive", lock_type);
  assertions_among(assert, MPI_MODE_NOCHECK);
  using enum actors::lock_mode;
  if (subject.has_target(rank, "rank"))
    subject.sync.lock(rank, lock_type == MPI_LOCK_SHARED ? shared : exclusive, assert);
}

void Win_unlock(int rank, MPI_Win win) {
  windows::window& subject = window_of(win);
  if (subject.has_target(rank, "rank")) subject.sync.unlock(rank);
}

void Win_lock_all(int assert, MPI_Win win) {
  windows::window& subject = window_of(win);
  subject.sync.lock_all(assertions_among(assert, MPI_MODE_NOCHECK));
}

void Win_unlock_all(MPI_Win win) {
  window_of(win).sync.unlock_all();
}

[[gnu::flatten]] void Win_flush(int rank, MPI_Win win) {
  flush_one(actors::verb::flush, rank, win);
}

[[gnu::flatten]] void Win_flush_local(int rank, MPI_Win win) {
  flush_one(actors::verb::flush_local, rank, win);
}

void Win_flush_all(MPI_Win win) {
  window_of(win).sync.flush(actors::verb::flush, actors::every_rank);
}

void Win_flush_local_all(MPI_Win win) {
  window_of(win).sync.flush(actors::verb::flush_local, actors::every_rank);
}

void Win_sync(MPI_Win win) {
  window_of(win).memory.synchronise();
}

} // namespace herald::mpi
