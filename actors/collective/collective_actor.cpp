#include "actors/collective/collective_actor.hpp"

#include "actors/metrics/survey_draft.hpp"
#include "memory/record_bytes.hpp"

namespace herald::actors {
namespace {

// The match bits of a collective's messages. The low ones are its serial.

/// Where two groups share a context, marks what stays within one.
constexpr std::uint64_t home_bit = std::uint64_t{1} << 63;

/// The outcome that has spoilt the sender's data. Receives accept any, and so learn of a fault
/// however far away it was, with no message of its own.
constexpr int news_shift = 56;
constexpr std::uint64_t news_bits = std::uint64_t{0x7f} << news_shift;

} // namespace

collective_actor::collective_actor(board& notices, const directory& actors)
    : actor(notices, "collective"),
      actors_(actors),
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
void collective_actor::handle(const take_survey& message) {
  for (survey_draft::waiter& each : message.draft->waiters()) {
    for (const operation* work : each.operations) {
      if (each.plan == nullptr && work != nullptr && work->kind == action::receipt)
        each.plan = static_cast<const actors::schedule*>(work->reply_context);
    }
    const actors::schedule* plan = each.plan;
    if (plan == nullptr || plan->now() != schedule::state::running) continue;
    each.entry.context = plan->team_->context;
    each.entry.serial = plan->serial_;
    memory::set_field(each.entry.collective, plan->kind_ != nullptr ? plan->kind_ : "");
    for (std::size_t i = 0; i < plan->started_; ++i)
      each.operations.push_back(&plan->operations_[i]);
  }
  try_lend(actors_.requests.survey, message);
}

/// Runs steps until one has to wait.
void collective_actor::advance(actors::schedule& plan) {
  using kind = schedule::step::kind;
  plan.started_ = 0;
  for (; plan.next_step_ < plan.steps_.size(); ++plan.next_step_, steps_.add()) {
    const schedule::step& step = plan.steps_[plan.next_step_];
    switch (step.what) {
      case kind::send:
      case kind::receive: start(plan, step); break;
      case kind::copy:
        if (step.from.size > step.to.size) [[unlikely]]
          note(plan, {outcome::truncated, nullptr, false, step.from.size, step.to.size}, true);
        memory::copy(step.to, step.from);
        break;
      case kind::combine:
        if (plan.pending_ != 0) return;
        if (plan.spoilt_ || step.to.size == 0) break;
        if (plan.op_.users_code) return hand_back(plan, schedule::state::needs_caller);
        plan.op_.combine(step.from, step.to);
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
  const communicator& team = *plan.team_;
  const bool at_home = transfer.among == schedule::side::home && team.is_inter();
  const std::uint64_t context = team.context + static_cast<std::uint64_t>(channel::collectives);
  const std::uint64_t bits = plan.serial_ | (at_home ? home_bit : 0);
  target.peer = (at_home ? *team.home : team.members).peer(transfer.rank);
  if (transfer.what == schedule::step::kind::send) {
    const auto news = plan.spoilt_ ? static_cast<std::uint64_t>(plan.result()) << news_shift : 0;
    target.kind = action::send;
    target.data = transfer.from.simplified();
    target.match.wanted = {context, bits | news, team.rank};
  } else {
    target.kind = action::receive;
    target.data = transfer.to.simplified();
    target.match = {{context, bits, transfer.rank}, news_bits};
  }
  target.reply_to = &actors_.collectives.step_done;
  target.reply_context = &plan;
  ++plan.pending_;
  send(actors_.requests.start, {&target});
}

void collective_actor::hand_back(actors::schedule& plan, schedule::state state) {
  set_running(running_ - 1);
  operation* receipt = plan.receipt_;
  plan.state_.store(state, std::memory_order_release);
  if (receipt == nullptr) return; // Its owner is waiting, and has it back.
  if (state == schedule::state::needs_caller) return notices().chores.post(plan);
  send(actors_.requests.finish, {receipt});
}

} // namespace herald::actors
