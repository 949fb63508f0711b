#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "actors/network/network.hpp"
#include "actors/network/watch_set.hpp"
#include "actors/progress/backoff.hpp"
#include "actors/progress/options.hpp"
#include "actors/progress/progress_engine.hpp"
#include "actors/progress/takeover_timer.hpp"
#include "actors/progress/user_steps.hpp"
#include "actors/progress/wait_list.hpp"
#include "actors/progress/wait_meter.hpp"
#include "actors/progress/wait_streaks.hpp"
#include "memory/machine/cpus.hpp"

namespace herald::actors {

/// How many of the job's ranks share how many processors on this host.
struct crowding {
  unsigned ranks = 1;
  unsigned cpus = 1;
  bool is_alone = true;   ///< The job has no other rank on any host, as a service has none.
  bool has_quota = false; ///< It may not keep all its processors busy.

  bool exceeded_by(unsigned threads_per_rank) const { return ranks * threads_per_rank > cpus; }
};

/// Finds threads for the actors, and puts those threads to sleep. It is no actor, but the code that
/// every thread runs when it gives work to one or waits for one. Any thread may call it.
class scheduler {
public:
  /// The actors that it has to know.
  struct roles {
    port<look_for_events> look;
    port<wait_for_events> block;
    actor* snapshot_taker = nullptr; ///< Scheduling it writes down what callers wait for.
    actor_set matchers = 0;          ///< Their work outdates that.
  };

  scheduler(kernel& shared, const network& net, const progress_options& options, crowding host);

  /// Comes once all actors exist.
  void start(const roles& actors);

  user_steps& steps() { return user_steps_; }
  wait_list& waiters() { return wait_list_; }
  watch_set& watches() { return watches_; }
  const crowding& host() const { return host_; }
  const progress_options& options() const { return options_; }
  time_point now() const { return clock_.now(); }
  bool callers_lend() const { return options_.mode != progress_mode::thread; }

  /// True while the job has more threads that want a processor than this host has processors.
  bool crowded() const;

  /// Sends a data message from a thread that holds no turn, waiting for room if it must.
  /// `wait` or `leave` must follow.
  template <class Message>
  void submit(const port<Message>& to, const Message& message) {
    if (!try_lend(to, message)) [[unlikely]]
      submit_mail(to.target(), to.wrap(message));
  }

  /// Runs a message's handler on this thread, or returns false. `leave` must follow.
  template <class Message>
  bool try_lend(const port<Message>& to, const Message& message) {
    if (to.lend_kept(message)) [[likely]] // No turn is kept unless callers lend.
      return true;
    return callers_lend() && to.lend_unkept(message);
  }

  /// Runs actors, or sleeps, until `done`, the deadline or the runtime's end. Returns whether
  /// `done` held. Like `poll` and `visit`, this runs the user steps that fall to its thread.
  [[gnu::noinline, gnu::flatten]] bool wait(const purpose& why, condition done,
                                            time_point deadline = never);

  /// The same, but gives up where that would sleep, show the wait or run the user's code.
  [[gnu::noinline, gnu::flatten]] bool spin(const purpose& why, condition done);

  /// The rest of a wait whose `spin` has given up. With `naps`, it also wakes by itself now and
  /// then, for a condition that may come to hold with no wake-up.
  [[gnu::noinline]] void sleep_until(const purpose& why, condition done, bool naps);

  /// Makes one bounded step of progress.
  void poll(const purpose& why);

  /// Makes steps until one finds no work, or for a bounded time. It never yields.
  void catch_up();

  /// A step for an event loop. While there is no work and `done` does not hold, it tries again
  /// for up to `linger`. Returns whether there was work.
  [[gnu::flatten]] bool visit(condition done, duration linger);

  bool has_user_steps() { return user_steps_.has_one_for_this_thread(); }

  /// Counts an event queue among those that wait for the loops' bell, and arms the transports.
  void start_listening();
  void stop_listening() { --kernel_.listeners; }

  /// Handles the descriptors that are readable now, unless another thread is doing so.
  void look() const { roles_.look.lend({}); }

  /// Wakes the actors whose alarms are due. Only the owner of a simulated clock need call this.
  void ring_alarms() const { actors::ring_alarms(kernel_); }

  /// To be called by each thread on its way out of Herald: sees that what it set off goes on.
  void leave() {
    if (kernel_.has_loose_ends()) [[unlikely]]
      hand_over();
  }

  /// Has the transports send what they hold back. `leave` must follow.
  void flush() {
    if (const actor_set holding = kernel_.holding.load(std::memory_order_relaxed)) [[unlikely]]
      kernel_.for_each(holding, [](actor& each) { each.schedule(); });
  }

  /// The body of the runtime's thread. Returns once the runtime has halted.
  void run_in_background();

  /// Waits until that thread sleeps, and keeps it from running any actor while the result lives.
  std::unique_lock<std::mutex> pause_background() { return std::unique_lock(background_awake_); }

  bool has_unfinished_transfers() const { return kernel_.unfinished != 0; }

private:
  static constexpr unsigned steps_per_look = 64;

  [[gnu::noinline]] void submit_mail(actor& target, const actor::mail& item);

  [[gnu::noinline]] bool ends_after_a_yield(const purpose& why, condition done);

  enum class stamina : std::uint8_t { spins, sleeps, sleeps_at_once, naps };
  bool await(const purpose& why, condition done, time_point deadline, stamina how,
             bool& interrupted);
  [[gnu::noinline]] bool run_user_steps();
  bool step();
  bool run_and_poll();
  [[gnu::noinline]] bool run_ready();
  [[gnu::noinline]] bool try_yield();
  [[gnu::noinline]] bool poll_all_transports();
  bool idle(backoff& pace, bool may_lend);
  [[gnu::noinline]] void wake_peers(bool for_room);

  void start_spinning(bool doorbells_may_be_armed);
  void stop_spinning();
  [[gnu::noinline]] void note_wait_beside_sleepers();
  [[gnu::noinline]] void schedule_transports();
  [[gnu::noinline]] void sleep(condition done, time_point since, time_point deadline);
  time_point end_of_nap(time_point waiting_since) const;
  bool snapshot_is_stale() const;
  [[gnu::noinline]] void ask_for_snapshot();
  [[gnu::noinline]] void show_wait(std::optional<wait_list::entry>& listed, const purpose& why,
                                   wait_meter::stopwatch& watch, time_point deadline);
  [[gnu::noinline]] void show_poll(const purpose& why);
  [[gnu::noinline]] void hand_over();
  void wake_sleepers(sleepers::whom choice);

  [[gnu::noinline]] void look_if_due();

  bool work_in_background();
  bool linger();

  kernel& kernel_;
  const network& net_;
  roles roles_;
  const progress_options options_;
  const clock clock_;
  const crowding host_;
  const memory::cpu_set callers_cpus_;
  actor_set transports_ = 0;
  std::vector<std::pair<actor_set, port<poll_links>>> polled_;
  watch_set watches_;
  sleepers sleepers_;
  user_steps user_steps_;
  wait_list wait_list_;
  yield_guard yields_;
  long_spin_guard long_spins_;
  wait_meter waits_;

  std::mutex background_awake_;
  std::atomic<bool> background_asleep_{false};
  takeover_timer takeover_{watches_, clock_, options_.takeover};

  std::atomic<bool> caller_polled_{false};
  std::atomic<unsigned> manual_steps_{0};
  std::atomic<unsigned> spins_{0};
  std::atomic<time_point> next_poll_shown_{};
  wait_streaks streaks_{options_.takeover};

  // The runtime's thread's.
  time_point served_at_; ///< When it last found that a peer had been served.
  time_point no_lingering_yields_until_;

  memory::counter background_wakes_;
};

} // namespace herald::actors
