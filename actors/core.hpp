#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "actors/caf/cast.hpp"
#include "actors/collective/schedule.hpp"
#include "actors/communicator.hpp"
#include "actors/connection_manager/address_book.hpp"
#include "actors/metrics/nameplate.hpp"
#include "actors/metrics/snapshot.hpp"
#include "actors/progress_engine/progress_engine.hpp"
#include "memory/fork_sentinel.hpp"

namespace herald::actors {

struct agreement;
class partitioned_send;
class trace_file;

/// One runtime: its actors, and the calls through which threads give them work.
/// Both of Herald's faces, C++ and MPI, are clients of this class. Any thread may call it.
class core {
public:
  /// Starts the actors, and returns once every rank of the job has. Throws on failure.
  core(core_options options, std::unique_ptr<transport::bootstrap> job);
  core(const core&) = delete;
  core& operator=(const core&) = delete;
  ~core();

  /// Lets queued frames go out, closes the links in good order, and ends the actors. Operations
  /// that are still pending never settle, but their memory is no longer touched.
  void stop();

  /// True once the runtime has stopped, on request or because an actor failed.
  bool halted() const { return board_.halted; }

  /// Frees a little memory, for a caller that has to report that there is none.
  void drop_ballast() { board_.ballast.drop(); }

  /// True in a forked child, which shares its parent's rings and so must touch nothing.
  bool inherited() const { return sentinel_.in_child(); }

  /// Makes the links by which every rank hears of any that fails, and waits for them.
  void muster();

  /// From now on, each rank that has failed is told of in a message on `channel::failures`. That
  /// rank is its source, the outcome its match bits, and the cause its text.
  void announce_failures();

  /// True if the job is meant to outlive a rank that fails.
  bool keeps_going() const { return keeps_going_; }

  const obituaries& failed_ranks() const { return board_.failed; }

  const casualty_list& casualties() const { return board_.casualties; }

  /// Ends a communicator's messages and collectives: here at once, and at its other members soon.
  void revoke(const communicator& team);
  bool is_revoked(const communicator& team) const { return board_.revoked.contains(team.context); }

  /// Starts an agreement, adding what this member knows of failures. `receipt` completes after it.
  void start(agreement& call, operation& receipt);

  /// Completes a new communicator, which must have no copy yet, and shows it to those who watch.
  communicator establish(communicator team, std::string_view name);

  transport::bootstrap& job() const { return *job_; }
  communicator world() const;
  communicator self() const;

  /// What a communicator's `hosts` should be, for the group that this rank is in.
  std::shared_ptr<const host_map> hosts_of(const group& members) const;

  /// True if the launcher says that all are on this host, and the shm transport is in use.
  bool shares_memory_with(const group& members) const;

  /// Lets this rank map a whiteboard with these members, for as long as it keeps the permit.
  /// Returns null unless they share this host's memory, there is room, and it pays.
  std::shared_ptr<const void> permit_whiteboard(const group& members, std::size_t bytes);

  /// Returns a context that no other call in this job returns.
  std::uint64_t new_context();

  /// The same for a group that may have members in other jobs.
  std::uint64_t new_context_for(const group& members);

  /// False if the settings leave out every transport that services need.
  bool takes_guests() const { return actors_.gateway != route_found::none; }

  /// Serves a door, or starts to call a service, on a new context unless it has one. Returns this
  /// side's view, or nothing if there are as many guests as there can be.
  std::optional<communicator> open(const std::shared_ptr<transport::service>& side);

  /// Ends all of a service's links, and cancels its receives.
  void close(const std::shared_ptr<transport::service>& side);

  /// Ends the link to one guest.
  void disconnect(const transport::service& side, peer_id guest);

  const roster& guests() const { return board_.guests; }

  /// Makes ranks of other jobs into peers.
  address_book& addresses() { return addresses_; }

  /// Starts an operation, which goes on after the caller has left.
  void start(operation& target) {
    submit(target);
    if (board_.has_loose_ends()) [[unlikely]] // Which is nearer than the engine.
      engine_.leave();
  }

  /// Starts an operation that the caller is about to wait for.
  void submit(operation& target) {
    const start_operation message(&target);
    target.done.store(false, std::memory_order_relaxed);
    engine_.submit(actors_.requests.start, message);
  }

  /// Starts an operation and waits for it. Returns false if the runtime halted first.
  /// Here and below, `call` is a literal that tells those who watch where the caller is.
  bool perform(const char* call, operation& target) {
    submit(target);
    if (target.is_send() && target.settled()) { // One of a series, perhaps, so nothing is flushed.
      engine_.leave();
      return true;
    }
    return wait_for(call, target);
  }

  bool wait_for(const char* call, const operation& target, time_point deadline = never) {
    return wait(
        {call, target}, [&] { return target.settled(); }, deadline);
  }

  /// Asks for an operation to be cancelled. Once it has settled, its result tells whether it was.
  /// A send that is done is taken back if no receive has matched it yet, so its owner must not
  /// have read its result.
  void cancel(operation& target);

  /// The same, but leaves an operation that is done as it is. Its owner may be waiting for it.
  [[gnu::noinline]] void cancel_if_pending(operation& target);

  /// Has an operation cancelled if it is still pending at `deadline`.
  void expire_at(operation& target, time_point deadline);

  /// Has `listener` sent to its queue once the operation has settled. The operation must live
  /// until `listener` has come.
  void watch(operation& target, completion& listener) {
    engine_.submit(actors_.requests.watch, {&target, &listener});
    engine_.leave();
  }

  /// Has `listener` sent to its queue now, if it still waits for the operation.
  void recall(operation& target, const completion& listener);

  /// Has `receipt` stand for work that the runtime knows nothing of, until any thread redeems it.
  void issue(operation& receipt);
  void redeem(operation& receipt);

  /// Starts a collective's schedule. `receipt` completes after it. Steps that are the user's code
  /// become chores.
  void start(schedule& plan, operation& receipt);

  /// Runs a collective's schedule to its end. Returns false if the runtime halted first.
  bool perform(const char* call, schedule& plan);

  /// Enters one side of a partitioned transfer into the order in which those are matched.
  void open(const std::shared_ptr<partitioned_transfer>& side);

  /// Starts one of its rounds. `receipt` completes after it.
  void start(partitioned_transfer& side, operation& receipt);

  /// Lets `count` partitions go that have just been marked ready.
  void announce(partitioned_send& side, std::size_t count);

  /// Makes progress until `done` holds, which returns true, or the deadline or the runtime's end.
  template <class Test>
  bool wait(const purpose& why, const Test& done, time_point deadline = never) {
    if (!done()) return engine_.wait(why, done, deadline);
    flush();
    return true;
  }

  /// The same, but gives up where it would sleep. So nothing need announce `done`, and no other
  /// thread tests it.
  template <class Test>
  bool spin(const purpose& why, const Test& done) {
    if (!done()) return engine_.spin(why, done);
    flush();
    return true;
  }

  /// Sends the small messages that transports hold back, as every wait and poll does.
  void flush() {
    engine_.flush();
    engine_.leave();
  }

  /// Makes one bounded step of progress.
  void poll(const purpose& why = purpose("poll")) { engine_.poll(why); }

  // For those who watch. These work after a stop too.

  nameplate& plate() { return plate_; }
  const memory::counter_page& counters() const { return board_.counters; }
  snapshot take_snapshot() const { return snapshot(board_.counters.capture()); }

  /// Has `sink` get the events about messages and peers, or nobody if it is null. It must outlive
  /// the runtime.
  void tap(event_sink* sink) { board_.events.tap(sink); }

  progress_engine& engine() const { return engine_; }
  const directory& actors() const { return actors_; }

  /// Memory that other ranks of this host can map. Large sends from it take one copy.
  const std::shared_ptr<memory::shared_heap>& heap() const { return board_.heap; }

  /// Starts a thread that gets none of the program's signals, and may use the job's processors.
  std::thread start_thread(const char* name, std::function<void()> body) const;

private:
  void leave_record() const;

  template <class Errand>
  void run_errand(const port<Errand>& to, const Errand& errand);

  std::unique_ptr<transport::bootstrap> job_;
  memory::fork_sentinel sentinel_;
  const std::string records_folder_;
  const log_sink log_;
  const std::unique_ptr<trace_file> trace_;
  board board_;
  nameplate plate_;
  directory actors_;
  cast cast_;
  progress_engine& engine_;
  address_book addresses_;
  const clock clock_;
  const duration stop_timeout_;
  const bool keeps_going_;
  const std::shared_ptr<const host_map> world_hosts_;
  std::atomic<std::uint64_t> contexts_made_{0};
  const std::shared_ptr<std::atomic<std::size_t>> whiteboard_bytes_ =
      std::make_shared<std::atomic<std::size_t>>(0);
  std::once_flag stopped_;
  std::thread background_;
};

} // namespace herald::actors
