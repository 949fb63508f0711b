#include "actors/protocols/collective/stall_check.hpp"

#include <set>

namespace herald::actors {
namespace {

/// Long enough that the queries cost a program with a late rank nothing.
constexpr duration time_before_asking = std::chrono::seconds(1);

/// Beyond this the oldest are forgotten. Their ranks only wait on, as they would have without.
constexpr std::size_t max_unanswered = 256;

} // namespace

void stall_check::on_wait(const schedule& plan, time_point now) {
  if (plan.ask_at_ != never || plan.asked_at_step_ == plan.next_step_ || plan.comm_->reuses_serials)
    return;
  plan.ask_at_ = now + time_before_asking;
  owner_.set_alarm(plan.ask_at_);
}

void stall_check::on_alarm(time_point now) {
  for (schedule* plan = running_.front(); plan != nullptr;
       plan = chain<schedule>::after(*plan, schedule::running_slot)) {
    if (plan->ask_at_ > now) {
      owner_.set_alarm(plan->ask_at_);
      continue;
    }
    plan->ask_at_ = never;
    if (plan->now() != schedule::state::running) continue;
    plan->asked_at_step_ = plan->next_step_;
    std::set<peer_id> awaited;
    for (std::size_t i = 0; i < plan->started_; ++i) {
      if (plan->operations_[i].reply_context != nullptr) awaited.insert(plan->peers_[i]);
    }
    awaited.erase(plan->comm_->own_group().peer(plan->comm_->rank));
    for (const peer_id each : awaited)
      send(signature_query::step::ask, each, record_of(*plan, false));
  }
}

void stall_check::on_query(const signature_query& query) {
  if (try_answering(query)) return;
  if (unanswered_.size() == max_unanswered) unanswered_.pop_front();
  unanswered_.push_back(query);
}

void stall_check::review_queries() {
  std::erase_if(unanswered_, [&](const signature_query& each) { return try_answering(each); });
}

bool stall_check::try_answering(const signature_query& query) {
  std::optional<record> own;
  bool is_further = false;
  const auto look_at = [&](const record& each) {
    if (each.context != query.context) return;
    if (each.serial == query.serial) own = each;
    is_further |= each.serial > query.serial;
  };
  for (std::size_t i = 0; i < latest_.size(); ++i) look_at(latest_[(ended_ + i) % latest_.size()]);
  bool is_running = false;
  for (const schedule* plan = running_.front(); plan != nullptr && !is_running;
       plan = chain<schedule>::after(*plan, schedule::running_slot)) {
    is_running = plan->comm_->context == query.context && plan->serial_ == query.serial;
    if (plan->comm_->context != query.context) continue;
    look_at({query.context,
             plan->serial_,
             {plan->signature_, {}, plan->is_size_binding_, plan->starts_in_any_order_}});
  }

  const signature_query::fields& asker = query.said;
  record answer = own.value_or(record{query.context, query.serial});
  const signature_query::fields& said = answer.said;
  if (answer.has_lost_peer) return true; // The asker will hear of that in another way.
  if (own && (!said.signature.is_same_call(asker.signature) ||
              (said.signature.bytes != asker.signature.bytes &&
               (said.is_size_binding | asker.is_size_binding) != 0))) {
    answer.said.found = mismatch::evidence::signature;
  } else if ((said.starts_in_any_order | asker.starts_in_any_order) != 0) {
    return own.has_value(); // The asker may be a round ahead.
  } else if (answer.is_finished || (is_further && !is_running)) {
    answer.said.found = own ? mismatch::evidence::finished : mismatch::evidence::gone_past;
  } else {
    return false;
  }
  send(signature_query::step::answer, query.peer, answer);
  return true;
}

void stall_check::abandon(const schedule& plan) {
  send(signature_query::step::abandon, {}, record_of(plan, false));
}

void stall_check::send(signature_query::step what, peer_id to, const record& about) {
  outbox_.send(filters_[request_handlers::index_for(about.context)],
               {what, to, about.context, about.serial, about.said});
}

} // namespace herald::actors
