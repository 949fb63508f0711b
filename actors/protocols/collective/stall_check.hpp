#pragma once

#include <array>
#include <deque>

#include "actors/protocols/collective/schedule.hpp"
#include "actors/protocols/collective/signature_query.hpp"
#include "actors/protocols/matching/messages.hpp"

namespace herald::actors {

/// The part of the collective actor that finds calls which differ though none of their messages
/// meet. It asks about schedules that have waited long, and answers other ranks' queries. See
/// signature_query.hpp.
class stall_check {
public:
  using filter_ports = std::array<port<signature_query>, request_handlers::count>;

  stall_check(actor& owner, const filter_ports& filters)
      : owner_(owner), filters_(filters), outbox_(owner) {}

  void on_start(schedule& plan) {
    running_.push_back(plan, schedule::running_slot);
    plan.ask_at_ = never;
    plan.asked_at_step_ = schedule::no_step;
    if (!unanswered_.empty()) [[unlikely]]
      review_queries();
  }

  void on_end(schedule& plan) {
    running_.erase(plan, schedule::running_slot);
    latest_[ended_++ % latest_.size()] = record_of(plan, !plan.has_sequel_ || plan.is_abandoned_);
    if (!unanswered_.empty()) [[unlikely]]
      review_queries();
  }

  /// A caller has gone to sleep on this schedule, or keeps polling it.
  void on_wait(const schedule& plan, time_point now);

  void on_alarm(time_point now);
  void on_query(const signature_query& query);
  void resume() { outbox_.deliver(); }

  /// Ends the transfers of a schedule that has failed, since nobody may ever match them.
  void abandon(const schedule& plan);

private:
  struct record {
    std::uint64_t context = 0;
    std::uint64_t serial = 0;
    signature_query::fields said{};
    bool is_finished = false;
    bool has_lost_peer = false;
  };

  static record record_of(const schedule& plan, bool is_finished) {
    const outcome result = plan.result();
    return {plan.comm_->context,
            plan.serial_,
            {plan.signature_, {}, plan.is_size_binding_, plan.starts_in_any_order_},
            is_finished,
            result >= outcome::peer_closed && result <= outcome::revoked};
  }

  [[gnu::noinline]] void review_queries();
  bool try_answering(const signature_query& query);
  void send(signature_query::step what, peer_id to, const record& about);

  actor& owner_;
  const filter_ports& filters_;
  query_outbox outbox_;
  chain<schedule> running_;
  std::array<record, 32> latest_{}; ///< Of the runs that have ended, in a ring.
  std::size_t ended_ = 0;
  std::deque<signature_query> unanswered_;
};

} // namespace herald::actors
