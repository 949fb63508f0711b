#include "actors/protocols/collective/collective_actor.hpp"

#include "actors/operations/receipt.hpp"
#include "actors/protocols/collective/stamp.hpp"

namespace herald::actors {
namespace {

/// How much one turn copies and reduces for a schedule. That turn may run under the request
/// handler's and a transport's, which can serve nobody meanwhile.
constexpr std::size_t bytes_per_turn = 256 << 10;

} // namespace

collective_actor::collective_actor(kernel& shared, const request_handlers& requests,
                                   const std::vector<port<take_wait_snapshot>>& snapshot_stops,
                                   const stall_check::filter_ports& filters, user_steps& callers)
    : actor(shared, "collective"),
      requests_(requests),
      snapshot_stops_(snapshot_stops),
      callers_(callers),
      stalls_(*this, filters),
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
  if (!std::exchange(message.target->is_under_way_, true)) stalls_.on_start(*message.target);
  advance(*message.target);
}

void collective_actor::handle(const operation_done& message) {
  operation& transfer = *message.target;
  auto& plan = *static_cast<actors::schedule*>(std::exchange(transfer.reply_context, nullptr));
  if (transfer.result != outcome::success ||
      (!transfer.is_send() && (transfer.bits != transfer.match.wanted.bits ||
                               transfer.size != transfer.data.size))) [[unlikely]]
    examine(plan, transfer);
  if (--plan.pending_ == 0) advance(plan);
}

/// For a transfer that has failed, or whose message is not just like what this rank would send.
void collective_actor::examine(actors::schedule& plan, const operation& transfer) {
  const collective_signature& own = plan.signature_;
  if (transfer.result == outcome::other_call) {
    const mismatch found = query_filter::mismatch_in(transfer);
    const bool is_size =
        found.found != mismatch::evidence::gone_past && own.is_same_call(found.theirs);
    return abandon(plan, is_size ? outcome::other_size : outcome::other_call, &found);
  }
  if (transfer.result != outcome::success && transfer.result != outcome::truncated)
    return note(plan, {transfer.result, transfer.failure}, !transfer.is_send());

  const std::uint64_t size_code = stamp::size_code_in(transfer.bits);
  const bool is_whole = size_code == stamp::whole_part;
  const stamp::reading said(transfer.bits, transfer.size, own.root);
  mismatch found{
      transfer.peer,
      said.is_size_rough ? mismatch::evidence::rough_signature : mismatch::evidence::signature,
      said.signature};
  if (is_whole && transfer.size == 0) found.theirs.numbers = {}; // No data has no type.
  if (is_whole && found.theirs.what == schedule::kind::allgather)
    found.theirs.bytes *= static_cast<std::size_t>(plan.comm_->members.size());
  const outcome news = stamp::news_in(transfer.bits);
  if (is_mismatch(news)) return abandon(plan, news, nullptr);
  if (!own.is_same_call(found.theirs)) return abandon(plan, outcome::other_call, &found);
  if (size_code != stamp::size_code_in(transfer.match.wanted.bits) ||
      (!is_whole && transfer.size != transfer.data.size))
    return abandon(plan, outcome::other_size, &found);

  if (transfer.result == outcome::truncated) {
    const int sender = transfer.source ^ stamp::source_mask_for(own, plan.serial_);
    note(plan, {transfer.result, nullptr, false, transfer.size, transfer.data.size, sender}, true);
  } else if (news != outcome::success) {
    note(plan, {news, nullptr, true}, true);
  } else if (own.what == schedule::kind::broadcast && is_whole) {
    plan.broadcast_bytes_ = transfer.size;
  }
}

/// `found` is null if this rank has only heard of the mismatch.
void collective_actor::abandon(actors::schedule& plan, outcome result, const mismatch* found) {
  if (std::exchange(plan.is_abandoned_, true)) return;
  if (found != nullptr && plan.result() == outcome::success) plan.difference_ = *found;
  note(plan, {result, nullptr, found == nullptr}, true);
  if (plan.pending_ > 1) stalls_.abandon(plan);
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
    const auto is_running = [](const actors::schedule* plan) {
      return plan != nullptr && plan->is_under_way_ && plan->now() == schedule::state::running;
    };
    for (const operation* work : each.operations) {
      if (work == nullptr || work->kind != action::receipt) continue;
      const auto* its = static_cast<const actors::schedule*>(work->reply_context);
      if (is_running(its)) stalls_.on_wait(*its, shared().time.roughly_now());
      if (each.plan == nullptr) each.plan = its;
    }
    if (is_running(each.plan)) stalls_.on_wait(*each.plan, shared().time.roughly_now());
    const actors::schedule* plan = each.plan;
    if (plan == nullptr || plan->now() != schedule::state::running) continue;
    each.entry.context = plan->comm_->context;
    each.entry.serial = plan->serial_;
    each.entry.collective = plan->signature_;
    each.entry.count = plan->count_;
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
  stalls_.resume();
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
      case kind::receive:
        if (plan.is_abandoned_) [[unlikely]]
          break;
        [[fallthrough]];
      case kind::send: start(plan, step); break;
      case kind::copy:
        if (plan.is_abandoned_) [[unlikely]]
          break;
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
  if (plan.started_ == plan.operations_.size()) [[unlikely]] {
    plan.operations_.emplace_back();
    plan.peers_.resize(plan.operations_.size());
  }
  operation& target = plan.operations_[plan.started_];
  const communicator& comm = *plan.comm_;
  const bool at_home = transfer.among == schedule::side::home && comm.is_inter();
  const bool is_whole = transfer.size == schedule::fit::whole_part;
  const std::uint64_t context = comm.context + static_cast<std::uint64_t>(subcontext::collectives);
  std::uint64_t bits = stamp::bits_for(plan.signature_, plan.serial_) |
                       (is_whole ? stamp::whole_part << stamp::size_shift : 0) |
                       (at_home ? stamp::home_bit : 0);
  const std::int32_t source_mask = stamp::source_mask_for(plan.signature_, plan.serial_);
  plan.peers_[plan.started_++] = target.peer =
      (at_home ? *comm.home : comm.members).peer(transfer.rank);
  if (transfer.what == schedule::step::kind::send) {
    memory::buffer data = transfer.from;
    if (is_whole) data.size = std::min(data.size, plan.broadcast_bytes_);
    if (plan.spoilt_) [[unlikely]] {
      const outcome news =
          plan.is_abandoned_ && !is_mismatch(plan.result()) ? outcome::other_size : plan.result();
      bits |= static_cast<std::uint64_t>(news) << stamp::news_shift;
      if (plan.is_abandoned_) data = {};
    }
    target.kind = action::send;
    target.data = data.simplified();
    target.match.wanted = {context, bits, comm.rank ^ source_mask};
  } else {
    target.kind = action::receive;
    target.data = transfer.to.simplified();
    target.match = {{context, bits, transfer.rank ^ source_mask}, collective_stamp_bits};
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
  if (state == schedule::state::done) {
    plan.is_under_way_ = false;
    stalls_.on_end(plan);
  }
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
