#include "actors/core.hpp"

#include <pthread.h>

#include <csignal>

#include "actors/connection_manager/connection_manager.hpp"

namespace herald::actors {
namespace {

constexpr std::uint64_t world_context = 0;
constexpr std::uint64_t self_context = 2;

/// Blocks every signal while it lives. A thread started meanwhile inherits that, so the program's
/// signals never go to a thread of Herald's.
class signals_blocked {
public:
  signals_blocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t before_{};
};

} // namespace

core::core(core_options options, std::unique_ptr<transport::bootstrap> job)
    : job_(std::move(job)),
      cast_(board_, actors_, options, *job_),
      engine_(cast_.engine()),
      clock_(options.time),
      stop_timeout_(options.stop_timeout) {
  job_->exchange(connection_manager::card_for(actors_));
  if (options.progress.mode == progress_mode::manual) return;
  const signals_blocked guard;
  background_ = std::thread([this] {
    pthread_setname_np(pthread_self(), "herald");
    // The rank's own core is the one that is busy when this thread is needed.
    job_->place().host_cpus.bind_this_thread();
    engine_.run_in_background();
  });
}

void core::stop() {
  std::call_once(stopped_, [&] {
    operation flush;
    flush.kind = action::flush;
    submit(flush);
    wait([&] { return flush.settled(); }, clock_.now() + stop_timeout_);
    actors_.supervisor.stop({});
    wait([&] { return halted(); });
    engine_.watches().wake_background_after({}); // In case the supervisor itself has failed.
    if (background_.joinable()) background_.join();
  });
}

communicator core::world() const {
  return {group(job_->place().size), static_cast<int>(job_->place().rank), world_context};
}

communicator core::self() const {
  return {group({peer_id{job_->place().rank, 0}}), 0, self_context};
}

/// Made of this rank and a count, so that ranks need not agree before they use one.
std::uint64_t core::new_context() {
  return 2 * ((++contexts_made_ + 1) * job_->place().size + job_->place().rank);
}

void core::cancel(operation& target) {
  if (target.cancelling.exchange(true)) return;
  engine_.submit(actors_.requests.cancel, {&target});
  engine_.leave();
}

void core::cancel_if_pending(operation& target) {
  if (target.done || target.cancelling.exchange(true)) return;
  // Either the waiter sees `cancelling` and waits on, or this sees `done` and changes nothing.
  if (target.done) {
    target.cancelling = false;
  } else {
    engine_.submit(actors_.requests.cancel, {&target});
  }
  engine_.leave();
}

bool core::perform(schedule& plan) {
  while (plan.now() != schedule::state::done) {
    if (plan.now() == schedule::state::needs_caller) plan.run_users_code();
    engine_.submit(actors_.collectives.run, {&plan});
    if (!wait([&] { return plan.now() != schedule::state::running; })) return false;
  }
  plan.trim();
  return true;
}

} // namespace herald::actors
