#include "actors/protocols/collective/collective_actor.hpp"

#include "actors/operations/receipt.hpp"
#include "memory/encoding/record_bytes.hpp"

namespace herald::actors {
namespace {

// The match bits of a collective's messages. The low ones are its serial.

/// Where two groups share a context, marks what stays within one.
constexpr std::uint64_t home_bit = std::uint64_t{1} << 63;

/// How much one turn copies and reduces for a schedule. That turn may run under the request
/// handler's and a transport's, which can serve nobody meanwhile.
constexpr std::size_t bytes_per_turn = 256 << 10;

} // namespace

collective_actor::collective_actor(kernel& shared, const request_handlers& requests,
                                   const std::vector<port<take_wait_snapshot>>& snapshot_stops,
                                   user_steps& callers)
    : actor(shared, "collective"),
      requests_(requests),
      snapshot_stops_(snapshot_stops),
      callers_(callers),
      schedules_(add_counter({"schedules", "Collective operations that it has finished."})),
      steps_(add_counter({"steps", "The sends, receives, copies and reductions that it has run."})),
      shown_running_(add_counter(
          {"running_schedules", "Collective operations under way.", memory::metric_kind::level})) {}

void collective_actor::set_running(std::size_t count) {
  running_ = count;
  shown_running_.set(count);
  set_unfinished(count != 0);
}

void collective_actor::handle(const run_schedule& message) {
  message.target->receipt_ = message.receipt;
  set_running(running_ + 1);
  advance(*message.target);
}

void collective_actor::handle(const operation_done& message) {
  const operation& transfer = *message.target;
  auto& plan = *static_cast<actors::schedule*>(transfer.reply_context);
  if (transfer.result == outcome::truncated) [[unlikely]] {
    note(plan, {transfer.result, nullptr, false, transfer.size, transfer.data.size}, true);
  } else if (transfer.result != outcome::success) [[unlikely]] {
    note(plan, {transfer.result, transfer.failure}, !transfer.is_send());
  } else if (!transfer.is_send() && (transfer.bits & news_bits) != 0) [[unlikely]] {
    note(plan, {static_cast<outcome>((transfer.bits & news_bits) >> news_shift), nullptr, true},
         true);
  }
  if (--plan.pending_ == 0) advance(plan);
}

void collective_actor::note(actors::schedule& plan, const schedule::fault& fault,
                            bool spoils_data) {
  if (plan.fault_.result == outcome::success) plan.fault_ = fault;
  plan.spoilt_ |= spoils_data;
}

/// Adds the transfers of the schedules that callers wait for. They stay as they are only under this
/// turn, so the draft goes on from here.
void collective_actor::handle(const take_wait_snapshot& message) {
  for (snapshot_draft::waiter& each : message.draft->waiters()) {
    for (const operation* work : each.operations) {
      if (each.plan == nullptr && work != nullptr && work->kind == action::receipt)
        each.plan = static_cast<const actors::schedule*>(work->reply_context);
    }
    const actors::schedule* plan = each.plan;
    if (plan == nullptr || plan->now() != schedule::state::running) continue;
    each.entry.context = plan->comm_->context;
    each.entry.serial = plan->serial_;
    memory::set_field(each.entry.collective, plan->kind_ != nullptr ? plan->kind_ : "");
    for (std::size_t i = 0; i < plan->started_; ++i)
      each.operations.push_back(&plan->operations_[i]);
  }
  for (const port<take_wait_snapshot>& each : snapshot_stops_) {
    if (try_lend(each, message)) continue;
    message.draft->refused_by = &each.target();
    return;
  }
}

void collective_actor::resume() {
  actors::schedule* plan = paused_.front();
  if (plan == nullptr) return;
  paused_.erase(*plan);
  if (!paused_.empty()) schedule();
  --plan->pending_;
  advance(*plan);
}

/// The pause counts as pending, so that a transfer that ends meanwhile does not advance it.
void collective_actor::pause(actors::schedule& plan) {
  ++plan.pending_;
  paused_.push_back(plan);
  schedule();
}

/// Goes on with a copy or a reduction for up to `budget` bytes. Returns whether it is finished.
bool collective_actor::work_on(actors::schedule& plan, const schedule::step& local,
                               std::size_t& budget) {
  const bool copies = local.what == schedule::step::kind::copy;
  const std::size_t total = copies ? std::min(local.to.size, local.from.size) : local.to.size;
  const std::size_t done = plan.step_bytes_done_;
  std::size_t part = std::min(total - done, budget);
  if (copies) {
    memory::copy(local.to.simplified(), done, local.from.simplified(), done, part);
  } else {
    part = plan.op_.combine_part(local.from, local.to, done, part);
  }
  budget -= std::min(budget, part);
  plan.step_bytes_done_ = done + part != total ? done + part : 0;
  return done + part == total;
}

/// Runs steps until one has to wait, or the turn has done its share of work.
void collective_actor::advance(actors::schedule& plan) {
  using kind = schedule::step::kind;
  if (plan.pending_ == 0) plan.started_ = 0;
  std::size_t budget = bytes_per_turn;
  for (; plan.next_step_ < plan.steps_.size(); ++plan.next_step_, steps_.add()) {
    const schedule::step& step = plan.steps_[plan.next_step_];
    switch (step.what) {
      case kind::send:
      case kind::receive: start(plan, step); break;
      case kind::copy:
        if (step.from.size > step.to.size) [[unlikely]]
          note(plan, {outcome::truncated, nullptr, false, step.from.size, step.to.size}, true);
        if (!work_on(plan, step, budget)) return pause(plan);
        break;
      case kind::combine:
        if (plan.pending_ != 0) return;
        if (plan.spoilt_ || step.to.size == 0) break;
        if (plan.op_.users_code) return hand_back(plan, schedule::state::needs_caller);
        if (!work_on(plan, step, budget)) return pause(plan);
        break;
      case kind::call:
        if (plan.pending_ != 0) return;
        if (!plan.spoilt_) (*plan.calls_[static_cast<std::size_t>(step.rank)])();
        break;
      case kind::wait:
        if (plan.pending_ != 0) return;
        break;
    }
  }
  if (plan.pending_ != 0) return;
  schedules_.add();
  hand_back(plan, schedule::state::done);
}

void collective_actor::start(actors::schedule& plan, const schedule::step& transfer) {
  if (plan.started_ == plan.operations_.size()) plan.operations_.emplace_back();
  operation& target = plan.operations_[plan.started_++];
  const communicator& comm = *plan.comm_;
  const bool at_home = transfer.among == schedule::side::home && comm.is_inter();
  const std::uint64_t context = comm.context + static_cast<std::uint64_t>(subcontext::collectives);
  const std::uint64_t bits = plan.serial_ | (at_home ? home_bit : 0);
  target.peer = (at_home ? *comm.home : comm.members).peer(transfer.rank);
  if (transfer.what == schedule::step::kind::send) {
    const auto news = plan.spoilt_ ? static_cast<std::uint64_t>(plan.result()) << news_shift : 0;
    target.kind = action::send;
    target.data = transfer.from.simplified();
    target.match.wanted = {context, bits | news, comm.rank};
  } else {
    target.kind = action::receive;
    target.data = transfer.to.simplified();
    target.match = {{context, bits, transfer.rank}, news_bits};
  }
  target.reply_to = &step_done_;
  target.scope = failure_scope::collective;
  target.comm = &comm;
  target.reply_context = &plan;
  ++plan.pending_;
  send(requests_.route(target), {&target});
}

void collective_actor::hand_back(actors::schedule& plan, schedule::state state) {
  set_running(running_ - 1);
  operation* waiting = plan.receipt_;
  plan.state_.store(state, std::memory_order_release);
  if (waiting == nullptr) return; // Its owner is waiting, and has it back.
  if (state == schedule::state::done) return receipt::complete(*waiting);
  plan.user_step_ = {
      [](void* self) noexcept { static_cast<actors::schedule*>(self)->run_users_code(); },
      &plan,
      plan.op_.may_run_here,
      plan.op_.context,
      this,
      run_.wrap({&plan, waiting}),
      {}};
  callers_.post(plan.user_step_);
}

} // namespace herald::actors
