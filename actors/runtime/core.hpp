#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "actors/metrics/identity_writer.hpp"
#include "actors/metrics/mapped_traffic.hpp"
#include "actors/metrics/snapshot.hpp"
#include "actors/network/connection_manager/address_book.hpp"
#include "actors/operations/communicator.hpp"
#include "actors/operations/receipt.hpp"
#include "actors/progress/scheduler.hpp"
#include "actors/protocols/checkpoint/cut_count.hpp"
#include "actors/protocols/collective/schedule.hpp"
#include "actors/runtime/assembly.hpp"
#include "memory/fork/fork_sentinel.hpp"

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

  /// Returns once all ranks have started. They have, unless the job was joined without waiting.
  void await_job();

  /// Lets queued frames go out, closes the links in good order, and ends the actors. Operations
  /// that are still pending never settle, but their memory is no longer touched.
  void stop();

  /// Returns a receipt for each protocol, which completes once the transports have its frames.
  std::deque<operation> flush_protocols();

  /// True once the runtime has stopped, on request or because an actor failed.
  bool halted() const { return kernel_.halted; }

  /// Frees a little memory, for a caller that has to report that there is none.
  void free_spare_memory() { kernel_.spare_memory.drop(); }
  void order_through_peers() const { kernel_.order_through_peers(); }

  /// True in a forked child, which shares its parent's rings and so must touch nothing.
  bool inherited() const { return sentinel_.in_child(); }

  /// Makes the links by which every rank hears of any that fails. `receipt` completes after that.
  void connect_neighbours(operation& receipt);

  /// See `actors::announce_failures`.
  void announce_failures();

  /// True if the job is meant to outlive a rank that fails.
  bool keeps_going() const { return keeps_going_; }

  const failed_set& failed() const { return peers_.failed(); }

  /// Comes before the program is given an error. If that tells of a failure or a revocation, the
  /// program may leave out collectives, and the other ranks stop waiting for it in those that have
  /// a failed member. `cause` is null if the failed rank is not known.
  void note_error(outcome result, const peer_failure* cause);

  /// The same, for a program that has found a failure by asking.
  void note_failures_reported();

  /// Ends a communicator's messages and collectives: here at once, and at its other members soon.
  void revoke(const communicator& comm);
  bool is_revoked(const communicator& comm) const {
    return communicators_->is_revoked(comm.context);
  }

  /// Starts an agreement, adding what this member knows of failures. `receipt` completes after it.
  void start(agreement& call, operation& receipt);

  /// Starts a step of a checkpoint, in order with this thread's sends and receives.
  void start(checkpoint_step step, recording& log, operation& receipt);

  /// Completes a new communicator, which must have no copy yet, and shows it to those who watch.
  communicator establish(communicator comm, std::string_view name);

  /// The same for the runtime's own use. Its wildcard receives outlast the death of another job.
  communicator establish_inner(communicator comm, std::string_view name);

  /// The job's ranks on a context for their last barrier, which no revocation reaches.
  communicator world_for_finalizing() const {
    return {group(job_->place().size), static_cast<int>(job_->place().rank), own_context::finalize};
  }

  transport::bootstrap& job() const { return *job_; }
  communicator world() const;
  communicator self() const;

  /// What a communicator's `hosts` should be, for the group that this rank is in.
  std::shared_ptr<const host_map> hosts_of(const group& members) const;

  /// True if the launcher says that all are on this host, and the shm transport is in use.
  bool shares_memory_with(const group& members) const;

  /// Also true where only trying can tell, as for a rank in a PID namespace, which cannot see
  /// whether it has the launcher's network.
  bool may_share_memory_with(const group& members) const;

  /// True if the launcher says that they are on several hosts. All of them get the same answer.
  bool spans_known_hosts(const group& members) const;

  /// What the shared memory of collectives takes. It may outlive the runtime.
  const std::shared_ptr<std::atomic<std::size_t>>& collective_bytes() const {
    return collective_bytes_;
  }

  /// Says whether only one thread calls at a time. Otherwise new communicators are spread over the
  /// request handlers, so that threads on different ones share no turn.
  void set_one_caller(bool one_caller);

  /// Returns a context that no other call in this job returns.
  std::uint64_t new_context() { return new_service_context() + next_shard(); }

  /// The same for a service. Its clients' frames all come to the first request handler.
  std::uint64_t new_service_context();

  /// The same for a group that may have members in other jobs.
  std::uint64_t new_context_for(const group& members);

  /// False if the settings leave out every transport that services need.
  bool takes_clients() const { return net_.gateway != route_found::none; }

  /// Serves a listener, or starts to call a service, on a new context unless it has one. Returns
  /// this side's view, or nothing if there are as many clients as there can be.
  std::optional<communicator> open(const std::shared_ptr<transport::service>& side);

  /// Ends all of a service's links, and cancels its receives.
  void close(const std::shared_ptr<transport::service>& side);

  /// Ends the link to one client.
  void disconnect(const transport::service& side, peer_id client);

  const peer_table& peers() const { return peers_; }

  checkpoint::cut_count& cuts() { return cuts_; }

  /// Makes ranks of other jobs into peers.
  address_book& addresses() { return addresses_; }

  /// Sends a message of up to 32 bytes if it can leave at once, and says whether it has. That needs
  /// no operation. Otherwise nothing has happened, and an operation must follow.
  bool try_send(peer_id to, const envelope& label, const memory::buffer& data) {
    bool sent = false;
    if (data.size > transport::whole_payload_bytes) return false;
    scheduler_.try_lend(actors_.requests.each[request_handlers::index_for(label.context)].attempt,
                        {to, label, &data, &sent});
    if (sent && kernel_.has_loose_ends()) [[unlikely]]
      scheduler_.leave();
    return sent;
  }

  /// Starts an operation, which goes on after the caller has left.
  void start(operation& target) {
    submit(target);
    if (kernel_.has_loose_ends()) [[unlikely]] // Which is nearer than the scheduler.
      scheduler_.leave();
  }

  /// Starts an operation that the caller is about to wait for.
  void submit(operation& target) {
    const start_operation message(&target);
    const port<start_operation>& handler = actors_.requests.route(target);
    target.done.store(false, std::memory_order_relaxed);
    scheduler_.submit(handler, message);
  }

  /// Starts one of the rpc actor's operations, which is about `subject`.
  void start_rpc(operation& target, action kind, void* subject, rpc::owned_data* data = nullptr) {
    target.kind = kind;
    target.reply_context = subject;
    target.done.store(false, std::memory_order_relaxed);
    give(actors_.calls.start, {&target, data});
  }

  void add_server(rpc::server& added) { give(actors_.calls.add, {&added, nullptr}); }
  void add_handler(rpc::server& owner, const rpc::handler_slot& added) {
    give(actors_.calls.add, {&owner, &added});
  }
  void finish(rpc::incoming_call& call) { give(actors_.calls.finish, {&call}); }

  /// Starts an operation and waits for it. Returns false if the runtime halted first.
  /// Here and below, `call` is a literal that tells those who watch where the caller is.
  bool perform(const char* call, operation& target) {
    submit(target);
    if (target.is_send() && target.settled()) { // One of a series, perhaps, so nothing is flushed.
      scheduler_.leave();
      return true;
    }
    return wait_for(call, target);
  }

  bool wait_for(const char* call, const operation& target, time_point deadline = never) {
    return wait({call, target}, [&] { return target.settled(); }, deadline);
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
    if (target.kind == action::receipt) {
      receipt::watch(target, listener);
    } else {
      scheduler_.submit(commands_for(target).watch, {&target, &listener});
    }
    scheduler_.leave();
  }

  /// Waits until the sends on the contexts that `ignore` leaves alike have been matched, and have
  /// left.
  void drain(const char* call, std::uint64_t context, std::uint64_t ignore);

  /// Has `listener` sent to its queue now, if it still waits for the operation.
  void recall(operation& target, const completion& listener);

  /// Has `receipt` stand for work that the runtime knows nothing of, until any thread redeems it.
  static void issue(operation& receipt) { receipt::issue(receipt); }
  void redeem(operation& receipt);

  /// Starts a collective's schedule. `receipt` completes after it. Steps that are the user's code
  /// become `user_steps`.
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
    if (!done()) return scheduler_.wait(why, done, deadline);
    flush();
    return true;
  }

  /// The same, but gives up where it would sleep. So nothing need announce `done`, and no other
  /// thread tests it.
  template <class Test>
  bool spin(const purpose& why, const Test& done) {
    if (!done()) return scheduler_.spin(why, done);
    flush();
    return true;
  }

  /// Sends the small messages that transports hold back, as every wait and poll does.
  void flush() {
    scheduler_.flush();
    scheduler_.leave();
  }

  /// Makes one bounded step of progress.
  void poll(const purpose& why = purpose("poll")) { scheduler_.poll(why); }

  // For those who watch. These work after a stop too.

  identity_writer& identity_page() { return identity_; }
  const memory::counter_page& counters() const { return kernel_.counters; }
  memory::counter_page& counters() { return kernel_.counters; }
  snapshot take_snapshot() const { return snapshot(kernel_.counters.capture()); }

  [[gnu::noinline]] mapped_traffic::counts& mapped_traffic_with(peer_id peer);

  /// Where the launcher wants records, if it does, and the trace among them, if there is one.
  const std::string& records_folder() const { return records_folder_; }
  const std::shared_ptr<trace_file>& trace() const { return trace_; }

  /// Has `sink` get the events about messages and peers, or nobody if it is null. It must outlive
  /// the runtime.
  void tap(event_sink* sink) { kernel_.events.tap(sink); }

  scheduler& progress() { return scheduler_; }
  const network& net() const { return net_; }
  const directory& actors() const { return actors_; }

  /// Memory that other ranks of this host can map. Large sends from it take one copy.
  const std::shared_ptr<memory::shared_heap>& heap() const { return heap_; }

  /// Starts a thread that gets none of the program's signals, and may use the job's processors.
  std::thread start_thread(const char* name, std::function<void()> body) const;

private:
  void leave_record() const;

  std::uint64_t next_shard();

  const operation_ports& commands_for(const operation& work) const {
    return work.kind >= action::call ? actors_.calls.commands : actors_.requests.of(work).commands;
  }

  template <class Message>
  void give(const port<Message>& to, const Message& message) {
    scheduler_.submit(to, message);
    scheduler_.leave();
  }

  template <class Command>
  void give_command(const port<Command>& to, const Command& command);

  std::unique_ptr<transport::bootstrap> job_;
  memory::fork_sentinel sentinel_;
  const std::string records_folder_;
  const log_sink log_;
  const std::shared_ptr<trace_file> trace_;
  kernel kernel_;
  const std::shared_ptr<memory::shared_heap> heap_ = std::make_shared<memory::shared_heap>();
  identity_writer identity_;
  peer_table peers_;
  const std::shared_ptr<communicator_table> communicators_;
  network net_;
  directory actors_;
  scheduler scheduler_;
  actor_system system_;
  address_book addresses_;
  const clock clock_;
  const duration stop_timeout_;
  const bool keeps_going_;
  const std::shared_ptr<const host_map> world_hosts_;
  std::atomic<bool> has_one_caller_{false};
  mapped_traffic mapped_traffic_{kernel_.counters};
  std::atomic<std::uint64_t> contexts_made_{0};
  std::atomic<std::uint64_t> shards_given_{0};
  const std::shared_ptr<std::atomic<std::size_t>> collective_bytes_ =
      std::make_shared<std::atomic<std::size_t>>(0);
  checkpoint::cut_count cuts_;
  std::once_flag has_awaited_job_;
  std::once_flag stopped_;
  std::thread background_;
};

} // namespace herald::actors
