#include "actors/collective/collective_actor.hpp"

#include "actors/metrics/survey_draft.hpp"

namespace herald::actors {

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
  if (plan.result_ == outcome::success) {
    plan.result_ = transfer.result;
    plan.failure_ = transfer.failure;
  }
  if (--plan.pending_ == 0) advance(plan);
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
      case kind::copy: memory::copy(step.to, step.from); break;
      case kind::combine:
        if (plan.pending_ != 0) return;
        if (plan.op_.users_code) return hand_back(plan, schedule::state::needs_caller);
        plan.apply(step);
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
  if (transfer.what == schedule::step::kind::send) {
    target.kind = action::send;
    target.data = transfer.from;
    plan.team_->aim(target, transfer.rank, plan.serial_, channel::collectives);
  } else {
    target.kind = action::receive;
    target.data = transfer.to;
    plan.team_->expect(target, transfer.rank, plan.serial_, 0, channel::collectives);
  }

  target.reply_to = &actors_.collectives.step_done;
  target.reply_context = &plan;
  ++plan.pending_;
  send(actors_.requests.start, {&target});
}

void collective_actor::hand_back(actors::schedule& plan, schedule::state state) {
  set_running(running_ - 1);
  operation* receipt = std::exchange(plan.receipt_, nullptr);
  plan.state_.store(state, std::memory_order_release);
  if (receipt != nullptr) send(actors_.requests.finish, {receipt});
}

} // namespace herald::actors
