#pragma once

#include <atomic>
#include <optional>

#include "actors/directory.hpp"
#include "actors/progress_engine/options.hpp"
#include "actors/progress_engine/patience.hpp"
#include "actors/progress_engine/sleepers.hpp"
#include "actors/progress_engine/wait_meter.hpp"
#include "actors/progress_engine/watch_set.hpp"
#include "memory/cpus.hpp"

namespace herald::actors {

/// How many of the job's ranks share how many processors on this host.
struct crowding {
  unsigned ranks = 1;
  unsigned cpus = 1;

  bool exceeded_by(unsigned threads_per_rank) const { return ranks * threads_per_rank > cpus; }
};

/// The actor that finds threads for the others, and puts those threads to sleep.
///
/// Its turn is the watch: the right to take events from the epoll set. A caller keeps that turn
/// while it sleeps there. Everything else here is for any thread, and works through the board.
class progress_engine final : public actor {
public:
  using letters = letter_list<>;

  progress_engine(board& notices, const directory& actors, const progress_options& options,
                  crowding host);

  /// Notes which actors are transports, once the directory is complete.
  void start();

  const watch_set& watches() const { return watches_; }
  const progress_options& options() const { return options_; }
  time_point now() const { return clock_.now(); }
  bool callers_lend() const { return options_.mode != progress_mode::thread; }

  /// True while the job has more threads that want a processor than this host has processors.
  bool crowded() const;

  /// Sends a data message from a thread that holds no turn, waiting for room if it must.
  /// `wait` or `leave` must follow.
  template <class Message>
  void submit(const port<Message>& to, const Message& message) {
    if (to.lend_kept(message)) [[likely]] // No turn is kept unless callers lend.
      return;
    if (!callers_lend() || !to.lend_unkept(message)) submit_mail(to.target(), to.wrap(message));
  }

  /// Runs actors, or sleeps, until `done`, the deadline or the runtime's end. Returns whether
  /// `done` held. Like `poll` and `visit`, this does the chores that fall to its thread.
  [[gnu::noinline, gnu::flatten]] bool wait(const purpose& why, condition done,
                                            time_point deadline = never);

  /// The same, but gives up where that would sleep, show the wait or do a chore.
  [[gnu::noinline, gnu::flatten]] bool spin(const purpose& why, condition done);

  /// Makes one bounded step of progress.
  void poll(const purpose& why);

  /// The same for an event loop. While there is no work and `done` does not hold, it tries again
  /// for up to `linger`. Returns whether there was work.
  [[gnu::flatten]] bool visit(condition done, duration linger);

  bool has_chores() const { return notices().chores.has_one_for_this_thread(); }

  /// Counts an event queue among those that wait for the loops' bell, and arms the transports.
  void start_listening();
  void stop_listening() { --notices().listeners; }

  /// Handles the descriptors that are readable now, unless another thread is doing so.
  void look();

  /// To be called by each thread on its way out of Herald: sees that what it set off goes on.
  void leave() {
    if (notices().has_loose_ends()) [[unlikely]]
      hand_over();
  }

  /// Has the transports send what they hold back. `leave` must follow.
  void flush() {
    if (const actor_set holding = notices().holding.load(std::memory_order_relaxed)) [[unlikely]]
      notices().for_each(holding, [](actor& each) { each.schedule(); });
  }

  /// The body of the runtime's thread. Returns once the runtime has halted.
  void run_in_background();

  /// Tells every waiter that the actors have ended.
  void on_stop() noexcept override;

private:
  static constexpr unsigned steps_per_look = 64;

  [[gnu::noinline]] void submit_mail(actor& target, const mail& item);

  enum class stamina : bool { spins, sleeps };
  bool await(const purpose& why, condition done, time_point deadline, stamina how,
             bool& interrupted);
  [[gnu::noinline]] bool do_chores();
  bool step();
  [[gnu::noinline]] bool run_ready();
  [[gnu::noinline]] bool try_yield();
  [[gnu::noinline]] void poll_quiet_transports();
  bool idle(patience& pace, bool may_lend);
  [[gnu::noinline]] void chase(bool for_room);

  void start_spinning(bool doorbells_may_be_armed);
  void stop_spinning();
  [[gnu::noinline]] void schedule_transports();
  [[gnu::noinline]] void sleep(condition done, time_point deadline);
  bool survey_is_stale() const;
  [[gnu::noinline]] void ask_for_survey();
  [[gnu::noinline]] void show_wait(std::optional<wait_list::entry>& listed, const purpose& why,
                                   wait_meter::stopwatch& watch, time_point deadline);
  [[gnu::noinline]] void show_poll(const purpose& why);
  [[gnu::noinline]] void hand_over();
  void wake_sleepers(sleepers::whom choice);

  bool dispatch(std::span<const watch_set::event> events);
  [[gnu::noinline]] void look_if_due();

  bool work_in_background();
  bool linger();
  void set_takeover_timer();

  const directory& actors_;
  const progress_options options_;
  const clock clock_;
  const crowding host_;
  const memory::cpu_set callers_cpus_;
  actor_set transports_ = 0;
  actor_set data_client_ = 0;
  std::vector<std::pair<actor_set, port<poll_links>>> polled_;
  watch_set watches_;
  sleepers sleepers_;
  yield_guard yields_;
  wait_meter waits_;

  std::atomic<bool> background_asleep_{false};
  std::atomic<bool> timer_set_{false};
  std::atomic<bool> caller_polled_{false};
  std::atomic<unsigned> manual_steps_{0};
  std::atomic<time_point> next_poll_shown_{};

  // The runtime's thread's.
  time_point served_at_; ///< When it last found that the data server had been asked.
  time_point no_lingering_yields_until_;

  // Under the turn.
  time_point next_look_;
  duration look_interval_{};

  memory::counter events_;
  memory::counter background_wakes_;
};

} // namespace herald::actors
