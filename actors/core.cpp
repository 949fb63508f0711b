#include "actors/core.hpp"

#include <pthread.h>
#include <unistd.h>

#include "actors/collective/host_map.hpp"
#include "actors/collective/whiteboard.hpp"
#include "actors/connection_manager/card.hpp"
#include "actors/metrics/records.hpp"
#include "actors/partitions/partitioned_send.hpp"
#include "actors/recovery/agreement.hpp"
#include "memory/signals_blocked.hpp"

namespace herald::actors {
namespace {

/// Mappings are scarce too, so a small whiteboard counts for more than its size.
constexpr std::size_t whiteboard_budget_bytes = 32 << 20;
constexpr std::size_t least_whiteboard_cost = 16 << 10;

/// A link takes four descriptors, and the program is left half of them all.
bool can_afford_links(int count) {
  return ::sysconf(_SC_OPEN_MAX) >= 8L * count;
}

std::unique_ptr<trace_file> open_trace(const core_options& options,
                                       const transport::job_place& place) {
  const metrics_options& wanted = options.metrics;
  if (!wanted.tracing) return nullptr;
  try {
    return std::make_unique<trace_file>(wanted.records_folder, place, wanted.trace_limit_bytes);
  } catch (const std::system_error& failure) {
    if (options.log) options.log(std::string("this rank is not traced: ") + failure.what());
    return nullptr;
  }
}

} // namespace

core::core(core_options options, std::unique_ptr<transport::bootstrap> job)
    : job_(std::move(job)),
      records_folder_(options.metrics.records_folder),
      log_(options.log),
      trace_(open_trace(options, job_->place())),
      board_(job_->place().size, options.time, trace_.get()),
      plate_(board_.counters, job_->place(), options.time.now()),
      cast_(board_, actors_, options, *job_, std::bind_front(&core::start_thread, this)),
      engine_(cast_.engine()),
      addresses_(*job_, actors_, board_.guests, options.network),
      clock_(options.time),
      stop_timeout_(options.stop_timeout),
      keeps_going_(options.protocol.keeps_going),
      world_hosts_(host_map::of(group(job_->place().size), job_->place().hosts)) {
  job_->exchange(card_for(actors_));
  plate_.mark_running(actors_, *job_);
  if (options.progress.mode == progress_mode::manual) return;
  background_ = start_thread("herald", [this] { engine_.run_in_background(); });
}

core::~core() {
  stop();
}

std::thread core::start_thread(const char* name, std::function<void()> body) const {
  const memory::signals_blocked guard;
  return std::thread([name, cpus = job_->place().host_cpus, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    // The rank's own core is the one that is busy when this thread is needed.
    cpus.bind_this_thread();
    body();
  });
}

void core::stop() {
  std::call_once(stopped_, [&] {
    operation flush;
    flush.kind = action::flush;
    submit(flush);
    const time_point deadline = clock_.now() + stop_timeout_;
    const purpose stopping("stop");
    wait(
        stopping, [&] { return flush.settled(); }, deadline);
    actor_set transports = 0;
    for (const directory::transport_entry& each : actors_.transports) {
      transports |= each.post.target().bit();
      each.close({});
    }
    wait(
        stopping, [&] { return board_.closed == transports; }, deadline);
    actors_.supervisor.stop({});
    wait(stopping, [&] { return halted(); });
    engine_.watches().wake_background_after({}); // In case the supervisor itself has failed.
    if (background_.joinable()) background_.join();
    plate_.mark_ended();
    if (!records_folder_.empty()) leave_record();
  });
}

void core::muster() {
  operation receipt;
  receipt.kind = action::muster;
  perform("start", receipt);
}

void core::announce_failures() {
  actors_.requests.announce({});
  engine_.leave();
}

void core::revoke(const communicator& team) {
  operation order;
  order.kind = action::revoke;
  order.match.wanted.context = team.context;
  perform("revoke", order);
}

void core::start(agreement& call, operation& receipt) {
  const standing::report known = call.team.failures->read(call.team, board_.casualties);
  for (std::size_t i = 0; i < known.failed.size(); ++i) {
    const int rank = call.team.members.rank_of(known.failed[i]).value_or(-1);
    call.value.failed.insert(rank);
    if (i < known.acknowledged) call.value.acknowledged.insert(rank);
  }
  call.serial = call.team.failures->next_agreement();
  call.receipt = &receipt;
  issue(receipt);
  engine_.submit(actors_.agreements.start, {&call});
  engine_.leave();
}

communicator core::establish(communicator team, std::string_view name) {
  if (!team.hosts) team.hosts = hosts_of(team.own_group());
  team = plate_.enlist(std::move(team), name);
  addresses_.watch_over(team);
  return team;
}

void core::leave_record() const {
  try {
    leave_page(records_folder_, board_.counters.capture());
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
  const std::shared_ptr<const host_map> made = host_map::of(members, job_->place().hosts);
  return made && world_hosts_ && *made == *world_hosts_ ? world_hosts_ : made;
}

bool core::shares_memory_with(const group& members) const {
  const transport::job_place& place = job_->place();
  const auto is_shm = [](const auto& each) { return each.offer.name == std::string_view("shm"); };
  if (std::ranges::none_of(actors_.transports, is_shm)) return false;
  for (int rank = 0; rank < members.size(); ++rank) {
    const std::uint32_t index = members.peer(rank).index;
    if (index >= place.size) return false;
    if (place.spans_hosts && (place.hosts.empty() || place.hosts[index] != place.hosts[place.rank]))
      return false;
  }
  return true;
}

std::shared_ptr<const void> core::permit_whiteboard(const group& members, std::size_t bytes) {
  if (!engine_.callers_lend() || !shares_memory_with(members)) return nullptr;
  if (members.size() > whiteboard::max_uncrowded_ranks &&
      !(engine_.crowded() && can_afford_links(members.size())))
    return nullptr;
  const std::size_t cost = std::max(bytes, least_whiteboard_cost);
  const bool fits = (*whiteboard_bytes_ += cost) <= whiteboard_budget_bytes;
  const std::shared_ptr<const void> permit(
      this, [used = whiteboard_bytes_, cost](const void* /*core*/) { *used -= cost; });
  return fits ? permit : nullptr;
}

communicator core::self() const {
  return {group({peer_id{job_->place().rank, 0}}), 0, self_context};
}

/// Made of this rank and a count, so that ranks need not agree before they use one.
std::uint64_t core::new_context() {
  return channel_count *
         ((contexts_made_++ + fixed_contexts) * job_->place().size + job_->place().rank);
}

std::uint64_t core::new_context_for(const group& members) {
  for (int rank = 0; rank < members.size(); ++rank) {
    if (members.peer(rank).is_foreign()) return address_book::context_across_jobs();
  }
  return new_context();
}

std::optional<communicator> core::open(const std::shared_ptr<transport::service>& side) {
  if (side->context == 0) side->context = new_context();
  const peer_id own{job_->place().rank, 0};
  const std::optional<peer_id> server = side->is_client() ? board_.guests.add(side) : own;
  if (!server) return std::nullopt;
  actors_.transports[static_cast<std::size_t>(actors_.gateway)].open({side, *server});
  engine_.leave();
  if (side->is_client()) return communicator{group({*server, own}), 1, side->context};
  return communicator{group::with_guests(own, job_->place().size), 0, side->context};
}

void core::close(const std::shared_ptr<transport::service>& side) {
  actors_.requests.close({side});
  engine_.leave();
}

void core::disconnect(const transport::service& side, peer_id guest) {
  if (board_.guests.service_of(guest).get() != &side) return;
  actors_.connections.hang_up_on({{outcome::peer_closed, guest, "this side has disconnected it"}});
  engine_.leave();
}

void core::cancel(operation& target) {
  run_errand(actors_.requests.cancel, {&target, true});
}

void core::cancel_if_pending(operation& target) {
  if (!target.done) run_errand(actors_.requests.cancel, {&target, false});
}

void core::expire_at(operation& target, time_point deadline) {
  if (!target.done) run_errand(actors_.requests.deadline, {&target, deadline});
}

void core::recall(operation& target, const completion& listener) {
  run_errand(actors_.requests.recall, {&target, &listener});
}

template <class Errand>
void core::run_errand(const port<Errand>& to, const Errand& errand) {
  if (halted()) return;
  ++errand.target->errands;
  engine_.submit(to, errand);
  engine_.leave();
}

void core::open(const std::shared_ptr<partitioned_transfer>& side) {
  side->on_its_way_ = side;
  engine_.submit(actors_.partitions.open, {side.get()});
  engine_.leave();
}

void core::start(partitioned_transfer& side, operation& receipt) {
  side.reset();
  issue(receipt);
  engine_.submit(actors_.partitions.start, {&side, &receipt});
  engine_.leave();
}

void core::announce(partitioned_send& side, std::size_t count) {
  if (!side.announce(count)) return;
  engine_.submit(actors_.partitions.ready, {&side});
  engine_.leave();
}

void core::issue(operation& receipt) {
  receipt.kind = action::receipt;
  receipt.reply_context = nullptr;
  start(receipt);
}

void core::redeem(operation& receipt) {
  engine_.submit(actors_.requests.finish, {&receipt});
  engine_.leave();
}

void core::start(schedule& plan, operation& receipt) {
  receipt.kind = action::receipt;
  receipt.reply_context = &plan;
  plan.rewind();
  submit(receipt);
  engine_.submit(actors_.collectives.run, {&plan, &receipt});
  engine_.leave();
}

bool core::perform(const char* call, schedule& plan) {
  plan.rewind();
  while (plan.now() != schedule::state::done) {
    if (plan.now() == schedule::state::needs_caller) plan.run_users_code();
    engine_.submit(actors_.collectives.run, {&plan, nullptr});
    if (!wait({call, plan}, [&] { return plan.now() != schedule::state::running; })) return false;
  }
  plan.scratch().trim();
  return true;
}

} // namespace herald::actors
