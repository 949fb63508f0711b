// Waiting until other ranks have written into this rank's part, and waking one that does.

#include "actors/client/region/region.hpp"
#include "memory/cpu/thread_fence.hpp"

namespace herald::actors {
namespace {

/// A write from this host needs no progress, and an answer to one comes within a microsecond.
constexpr int prompt_looks = 256;

/// A silent write is seen up to a millisecond late once its waiter sleeps. So that spins this many
/// times as long as others first, which makes the delay a small part of the wait.
constexpr int spins_for_silent_writers = 100;

} // namespace

/// Keeps the part's watch armed for some of its bytes.
class region::watching {
public:
  watching(region& home, const area& where) : home_(home) {
    const std::scoped_lock lock(home.watch_mutex_);
    ticket_ = watch().arm(where.offset, where.offset + static_cast<std::int64_t>(where.size),
                          home.watchers_++ == 0, ++home.watch_tickets_);
  }
  watching(const watching&) = delete;
  watching& operator=(const watching&) = delete;

  ~watching() {
    const std::scoped_lock lock(home_.watch_mutex_);
    if (--home_.watchers_ == 0) watch().disarm();
  }

  bool has_fired() const { return watch().has_fired(ticket_); }

private:
  write_watch& watch() const { return home_.own_.control->watch; }

  region& home_;
  std::uint64_t ticket_;
};

bool region::await_writes(const purpose& why, const area& where, condition done,
                          bool has_own_writers) {
  scheduler& progress = runtime_.progress();
  const write_watch& watch = own_.control->watch;
  runtime_.flush();
  for (int left = progress.crowded() ? 0 : prompt_looks; left != 0; --left) {
    if (done()) return true;
  }
  while (!runtime_.halted()) {
    const bool spins_long = watch.has_silent_writers() && !progress.crowded();
    for (int left = spins_long ? spins_for_silent_writers : 1; left != 0; --left) {
      if (runtime_.spin(why, done)) return true;
    }
    const watching armed(*this, where);
    const bool is_fenced = memory::fence_all_processes();
    progress.sleep_until(
        why, [&] { return done() || armed.has_fired(); },
        !is_fenced || has_own_writers || watch.has_silent_writers());
  }
  return false;
}

void region::wake_if_awaited(int rank, control_block& control, const area& written) {
  const std::optional<area::bounds> reach = written.reach();
  if (reach && control.watch.fire(reach->low, reach->high)) wake(rank);
}

void region::expect_silent_writes(int rank) {
  control_block* const control = view_of(rank).control;
  if (control != nullptr && control->watch.add_silent_writer()) wake(rank);
}

void region::wake(int rank) {
  runtime_.progress().submit(runtime_.actors().rma.wake, {parent_.members.peer(rank)});
  runtime_.flush();
}

} // namespace herald::actors
