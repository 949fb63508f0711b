#include "actors/turn/actor.hpp"

#include <boost/lockfree/queue.hpp>

namespace herald::actors {
namespace {

/// How often a holder goes back for more before it leaves the rest to the progress engine. It has
/// its own business to return to.
constexpr int max_rounds = 4;

} // namespace

struct actor::mail_queue : boost::lockfree::queue<mail, boost::lockfree::capacity<queue_capacity>> {
};

actor::actor(board& notices, std::string name)
    : board_(notices),
      bit_(actor_set{1} << notices.actor_count),
      name_(std::move(name)),
      queue_(std::make_unique<mail_queue>()),
      lent_(add_counter("messages_lent")),
      mailed_(add_counter("messages_mailed")),
      letters_handled_(add_counter("letters")) {
  board_.actors.at(board_.actor_count++) = this;
}

actor::~actor() = default;

bool actor::push(const mail& item) {
  if (!queue_->bounded_push(item)) return false;
  ++depth_;
  return true;
}

void actor::knock() {
  turn_.mark_pending();
  run();
}

void actor::schedule() {
  turn_.mark_pending();
  board_.ready |= bit_;
}

bool actor::run() {
  if (!turn_.try_take_pending()) return false;
  drain();
  return true;
}

void actor::call_back(const actor& sender) {
  callers_back_ |= sender.bit_;
  knock();
}

// An actor that has ended keeps its turn for good, so nothing runs it again.
void actor::drain() {
  for (int round = 1;; ++round) {
    try {
      if (!work_once()) return;
    } catch (const std::exception& failure) {
      return fail(failure);
    }
    if (turn_.try_release()) return;
    if (round == max_rounds) break;
    turn_.clear_pending();
  }
  turn_.release_pending();
  board_.ready |= bit_;
}

bool actor::work_once() {
  offer_refused();
  int handled = 0;
  for (mail item{}; handled < queue_capacity && queue_->pop(item); ++handled) {
    --depth_;
    mailed_.add();
    item.run(*this, item.body.data());
  }
  if (handled == queue_capacity) turn_.mark_pending();
  if (letters_ != nullptr && !letters_->deliver()) return false;
  resume();
  if (callers_back_ != 0) {
    board_.for_each(callers_back_.exchange(0), [](actor& sender) { sender.schedule(); });
  }
  return true;
}

void actor::forward(actor& target, const mail& item) {
  refused_.push_back({&target, item});
  if (refused_.size() == 1) offer_refused();
}

void actor::offer_refused() {
  while (!refused_.empty()) {
    actor& target = *refused_.front().target;
    if (!target.push(refused_.front().item)) return target.call_back(*this);
    refused_.pop_front();
    target.knock();
  }
}

void actor::fail(const std::exception& failure) {
  on_stop();
  if (letters_ != nullptr) letters_->fail(failure.what());
}

} // namespace herald::actors
