#include "actors/runtime/core.hpp"

#include <pthread.h>

#include <future>
#include <ranges>

#include "actors/kernel/caf/release.hpp"
#include "actors/metrics/trace_file.hpp"
#include "actors/network/connection_manager/address.hpp"
#include "actors/protocols/collective/host_map.hpp"
#include "actors/protocols/partitioned/partitioned_send.hpp"
#include "actors/protocols/recovery/agreement.hpp"
#include "memory/os/signals_blocked.hpp"

namespace herald::actors {
namespace {

std::shared_ptr<trace_file> open_trace(const core_options& options,
                                       const transport::job_place& place) {
  const metrics_options& wanted = options.metrics;
  if (!wanted.tracing) return nullptr;
  try {
    return std::make_shared<trace_file>(wanted, place);
  } catch (const std::system_error& failure) {
    if (options.log) options.log(std::string("this rank is not traced: ") + failure.what());
    return nullptr;
  }
}

crowding crowding_at(const transport::job_place& place) {
  const unsigned cpus = memory::usable_cpus(place.host_cpus);
  return {place.ranks_on_host, cpus, place.size == 1, cpus < place.host_cpus.count()};
}

} // namespace

core::core(core_options options, std::unique_ptr<transport::bootstrap> job)
    : job_(std::move(job)),
      records_folder_(options.metrics.records_folder),
      log_(options.log),
      trace_(open_trace(options, job_->place())),
      kernel_(options.time, trace_.get(), options.metrics.traces_internals),
      identity_(kernel_.counters, job_->place(), options.metrics.label, options.time.now()),
      peers_(job_->place().size),
      communicators_(std::make_shared<communicator_table>(job_->place().size)),
      scheduler_(kernel_, net_, options.progress, crowding_at(job_->place())),
      system_({kernel_, net_, peers_, *heap_, scheduler_, *job_}, options),
      addresses_(*job_, net_, peers_, options.network),
      clock_(options.time),
      stop_timeout_(options.stop_timeout),
      keeps_going_(options.protocol.keeps_going),
      world_hosts_(host_map::of(group(job_->place().size), job_->place().hosts)) {
  for (const std::uint64_t context : {world_context, own_context::checkpoints})
    communicators_->add({world().members, world().rank, context});
  assemble(system_, actors_, *communicators_, options, std::bind_front(&core::start_thread, this));
  job_->exchange(addresses_for(net_));
  if (job_->has_addresses_of(0)) {
    await_job();
  } else {
    identity_.mark_running();
  }
  if (options.progress.mode == progress_mode::manual) return;
  background_ = start_thread("herald", [this] { scheduler_.run_in_background(); });
}

core::~core() {
  stop();
}

std::thread core::start_thread(const char* name, std::function<void()> body) const {
  const memory::signals_blocked guard;
  std::promise<bool> prepared;
  std::future<bool> is_prepared = prepared.get_future();
  std::thread started([name, cpus = job_->place().host_cpus, body = std::move(body),
                       prepared = std::move(prepared)]() mutable {
    pthread_setname_np(pthread_self(), name);
    // The rank's own core is the one that is busy when this thread is needed.
    cpus.bind_this_thread();
    try {
      prepare_thread_for_caf();
    } catch (const std::bad_alloc&) {
      return prepared.set_value(false);
    }
    prepared.set_value(true);
    body();
  });
  if (is_prepared.get()) return started;
  started.join();
  throw std::bad_alloc();
}

void core::await_job() {
  std::call_once(has_awaited_job_, [&] { identity_.await_job(net_, *job_); });
}

void core::stop() {
  std::call_once(stopped_, [&] {
    const std::deque<operation> flushes = flush_protocols();
    const time_point deadline = clock_.now() + stop_timeout_;
    const purpose stopping("stop");
    wait(stopping, [&] { return std::ranges::all_of(flushes, &operation::settled); }, deadline);
    actor_set transports = 0;
    for (const transport_ports& each : net_.transports) transports |= each.post.target().bit();
    kernel_.owing = transports; // Until each has looked.
    for (const transport_ports& each : net_.transports) each.close({});
    wait(stopping, [&] { return kernel_.closed == transports; }, deadline);
    // Their sends have completed, so giving up on these frames would lose data.
    wait(stopping, [&] { return kernel_.owing == 0; });
    system_.stop();
    wait(stopping, [&] { return halted(); });
    scheduler_.watches().wake_background_after({}); // In case the supervisor itself has failed.
    if (background_.joinable()) background_.join();
    communicators_->on_change({});
    identity_.mark_ended();
    if (!records_folder_.empty()) leave_record();
  });
}

std::deque<operation> core::flush_protocols() {
  std::deque<operation> receipts;
  for (const protocol_ports& each : net_.protocols) {
    issue(receipts.emplace_back());
    give(each.flush, {&receipts.back()});
  }
  return receipts;
}

void core::drain(const char* call, std::uint64_t context, std::uint64_t ignore) {
  for (const request_handlers::ports& handler : actors_.requests.each) {
    operation sends;
    sends.kind = action::drain;
    sends.done = false;
    sends.match = {{context, 0, 0}, ignore};
    scheduler_.submit(handler.start, {&sends});
    if (!wait_for(call, sends)) return;
  }
}

void core::connect_neighbours(operation& receipt) {
  issue(receipt);
  give(actors_.recovery.connect, {&receipt});
}

void core::announce_failures() {
  give(actors_.recovery.announce, {});
}

void core::note_error(outcome result, const peer_failure* cause) {
  if (result != outcome::peer_failed && result != outcome::revoked) return;
  if (cause == nullptr) peers_.failed().begin_recovery();
  note_failures_reported();
}

void core::note_failures_reported() {
  if (inherited() || halted()) return;
  peers_.failed().mark_reported();
  kernel_.for_each(actors_.requests.all, [](actor& each) { each.schedule(); });
  scheduler_.leave();
}

void core::revoke(const communicator& comm) {
  note_error(outcome::revoked, nullptr);
  const std::shared_ptr<const void> lease = communicators_->add(comm, false); // If it is not there.
  operation receipt;
  issue(receipt);
  scheduler_.submit(actors_.recovery.revoke, {comm.context, &receipt});
  wait_for("revoke", receipt);
}

void core::start(checkpoint_step step, recording& log, operation& receipt) {
  issue(receipt);
  log.receipt = &receipt;
  scheduler_.submit(actors_.checkpoints.begin, {&log, step});
  for (const port<take_step>& each : actors_.checkpoints.logs)
    scheduler_.submit(each, {&log, step});
  scheduler_.leave();
}

void core::start(agreement& call, operation& receipt) {
  const member_failures::report known = call.comm.failures->read(call.comm, failed());
  for (std::size_t i = 0; i < known.failed.size(); ++i) {
    const int rank = call.comm.members.rank_of(known.failed[i]).value_or(-1);
    call.value.failed.insert(rank);
    if (i < known.acknowledged) call.value.acknowledged.insert(rank);
  }
  call.serial = call.comm.failures->next_agreement();
  call.receipt = &receipt;
  issue(receipt);
  give(actors_.recovery.agree, {&call});
}

communicator core::establish(communicator comm, std::string_view name) {
  comm = establish_inner(std::move(comm), name);
  addresses_.watch_over(comm);
  return comm;
}

communicator core::establish_inner(communicator comm, std::string_view name) {
  if (!comm.hosts) comm.hosts = hosts_of(comm.own_group());
  comm.lease = communicators_->add(comm);
  if (comm.context >= across_jobs)
    peers_.forget_departed([&] { return communicators_->externals(); });
  if (is_revoked(comm)) scheduler_.leave(); // This member has yet to pass that on.
  return identity_.publish(std::move(comm), name);
}

void core::leave_record() const {
  try {
    leave_page(records_folder_, kernel_.counters.capture());
  } catch (const std::system_error& failure) {
    if (log_) log_(std::string("this rank is left out of the report: ") + failure.what());
  }
}

communicator core::world() const {
  communicator all{group(job_->place().size), static_cast<int>(job_->place().rank), world_context};
  all.hosts = world_hosts_;
  return all;
}

/// Most communicators are copies of the world, and these share its map.
std::shared_ptr<const host_map> core::hosts_of(const group& members) const {
  return members.is_whole_job() ? world_hosts_ : host_map::of(members, job_->place().hosts);
}

bool core::shares_memory_with(const group& members) const {
  const transport::job_place& place = job_->place();
  return (!place.spans_hosts || !place.hosts.empty()) && may_share_memory_with(members);
}

bool core::may_share_memory_with(const group& members) const {
  const transport::job_place& place = job_->place();
  const auto is_shm = [](const auto& each) { return each.info.name == std::string_view("shm"); };
  if (std::ranges::none_of(net_.transports, is_shm)) return false;
  for (int rank = 0; rank < members.size(); ++rank) {
    const std::uint32_t index = members.peer(rank).index;
    if (index >= place.size) return false;
    if (place.hosts.empty()
            ? place.ranks_on_host != place.size
            : place.hosts[static_cast<int>(index)] != place.hosts[static_cast<int>(place.rank)])
      return false;
  }
  return true;
}

bool core::spans_known_hosts(const group& members) const {
  const memory::run_list& hosts = job_->place().hosts;
  if (hosts.empty() || members.has_externals()) return false;
  const auto host_of = [&](int rank) { return hosts[static_cast<int>(members.peer(rank).index)]; };
  return std::ranges::any_of(std::views::iota(1, members.size()),
                             [&](int rank) { return host_of(rank) != host_of(0); });
}

mapped_traffic::counts& core::mapped_traffic_with(peer_id peer) {
  return mapped_traffic_.with(peers_.is_rank(peer) ? peers_.name_of(peer) : "guests");
}

communicator core::self() const {
  return {group({peer_id{job_->place().rank, 0}}), 0, self_context};
}

void core::set_one_caller(bool one_caller) {
  has_one_caller_ = one_caller;
  identity_.set_one_caller(one_caller);
}

/// Made of this rank and a count, so that ranks need not agree before they use one.
std::uint64_t core::new_service_context() {
  return context_stride *
         ((contexts_made_++ + fixed_contexts) * job_->place().size + job_->place().rank);
}

/// What to add to a context. The world has the first request handler, so the turns start after it.
std::uint64_t core::next_shard() {
  return has_one_caller_ ? 0 : ++shards_given_ % shard_count * subcontext_count;
}

std::uint64_t core::new_context_for(const group& members) {
  return members.has_externals() ? address_book::context_across_jobs() + next_shard()
                                 : new_context();
}

std::optional<communicator> core::open(const std::shared_ptr<transport::service>& side) {
  if (side->context == 0) side->context = new_service_context();
  const peer_id own{job_->place().rank, 0};
  const std::optional<peer_id> server = side->is_client() ? system_.connect(side) : own;
  if (!server) return std::nullopt;
  if (!side->is_client()) net_.transport_at(net_.gateway).open({side, own});
  scheduler_.leave();
  if (side->is_client()) return communicator{group({*server, own}), 1, side->context};
  return communicator{group::with_clients(own, job_->place().size), 0, side->context};
}

void core::close(const std::shared_ptr<transport::service>& side) {
  operation receipt;
  issue(receipt);
  scheduler_.submit(actors_.calls.close, {&side, &receipt});
  wait_for("close", receipt);
  net_.connections.close({side});
  give(actors_.purge, {side->context});
}

void core::disconnect(const transport::service& side, peer_id client) {
  if (peers_.service_of(client).get() != &side) return;
  net_.connections.hang_up_on({{outcome::peer_closed, client, "this side has disconnected it"}});
  scheduler_.leave();
}

void core::cancel(operation& target) {
  give_command(commands_for(target).cancel, {&target, true});
}

void core::cancel_if_pending(operation& target) {
  if (!target.done) give_command(commands_for(target).cancel, {&target, false});
}

void core::expire_at(operation& target, time_point deadline) {
  if (!target.done) give_command(commands_for(target).deadline, {&target, deadline});
}

void core::recall(operation& target, const completion& listener) {
  if (target.kind != action::receipt)
    return give_command(commands_for(target).recall, {&target, &listener});
  if (halted()) return;
  receipt::recall(target, listener);
  scheduler_.leave();
}

/// Nothing can cancel what a receipt stands for.
template <class Command>
void core::give_command(const port<Command>& to, const Command& command) {
  if (halted() || command.target->kind == action::receipt) return;
  ++command.target->commands;
  give(to, command);
}

void core::open(const std::shared_ptr<partitioned_transfer>& side) {
  side->on_its_way_ = side;
  give(actors_.partitions.open, {side.get()});
}

void core::start(partitioned_transfer& side, operation& receipt) {
  side.reset();
  issue(receipt);
  give(actors_.partitions.start, {&side, &receipt});
}

void core::announce(partitioned_send& side, std::size_t count) {
  if (!side.announce(count)) return;
  give(actors_.partitions.ready, {&side});
}

void core::redeem(operation& receipt) {
  if (halted()) return;
  receipt::complete(receipt);
  scheduler_.leave();
}

void core::start(schedule& plan, operation& receipt) {
  plan.rewind();
  receipt::issue(receipt, &plan);
  give(actors_.collectives, {&plan, &receipt});
}

bool core::perform(const char* call, schedule& plan) {
  plan.rewind();
  while (plan.now() != schedule::state::done) {
    if (plan.now() == schedule::state::needs_caller) plan.run_users_code();
    scheduler_.submit(actors_.collectives, {&plan, nullptr});
    if (!wait({call, plan}, [&] { return plan.now() != schedule::state::running; })) return false;
  }
  plan.scratch().trim();
  return true;
}

} // namespace herald::actors
