#include "transport/verbs/connection.hpp"

#include <bit>

namespace herald::transport::verbs {
namespace {

/// The pause before another attempt doubles from this, eight times.
constexpr std::chrono::milliseconds first_retry_pause(250);

/// A rail may answer probes and yet lose larger packets, as when a switch has too small an MTU.
constexpr std::chrono::minutes proof_of_health(1);

} // namespace

/// An answer may have waited unread while the process was busy elsewhere.
bool connection::has_probed_for(clock::duration time) {
  if (!is_probing() || !has_come(probed_at_ + time)) return false;
  if (!emptied_when_due_) emptied_when_due_ = end_->pair().times_emptied();
  if (end_->pair().times_emptied() != emptied_when_due_) return true;
  context_.home().request_poll();
  return false;
}

/// Otherwise it sets the timer for then.
bool connection::has_come(clock::time_point time) const {
  if (clock::now() >= time) return true;
  context_.wake_at(peer_, time);
  return false;
}

void connection::offer(std::unique_ptr<endpoint> made, const port_address& to) {
  end_ = std::move(made);
  to_ = to;
  stage_ = stage::offered;
  const pair_numbers ours = end_->numbers();
  context_.home().set_polled(true);
  context_.control.say(peer_, setup_message::numbers, {slot_}, std::as_bytes(std::span(&ours, 1)));
}

void connection::hear(const control_links::received& news, const std::string& peers_cause) {
  if (news.kind == setup_message::dropped) {
    expect(!peers_last_words_);
    peers_last_words_ = std::bit_cast<last_words>(news.values[1]);
    return drop(peers_cause.empty() ? "" : "its side says: " + peers_cause);
  }
  if (is_ending()) return;
  if (news.kind == setup_message::numbers) return connect(news.fields<pair_numbers>());
  if (news.kind == setup_message::ready)
    return expect(stage_ >= stage::probing && !std::exchange(peer_is_ready_, true));
  expect(stage_ == stage::connected);
  stage_ = stage::probing;
  probed_at_ = clock::now();
  emptied_when_due_.reset();
  end_->probe();
}

void connection::connect(const pair_numbers& theirs) try {
  expect(stage_ == stage::offered);
  end_->connect({context_.settings, context_.peer_timeout, to_}, theirs);
  stage_ = stage::connected;
  context_.control.say(peer_, setup_message::connected, {slot_});
} catch (const std::system_error& failure) {
  drop(failure.what());
}

void connection::drop(std::string cause) {
  if (is_ending()) return;
  cause_ = std::move(cause);
  stage_ = stage::draining;
  if (end_ && end_->frames() == nullptr) end_.reset(); // That fails its copies.
  if (!end_) return;
  end_->halt();
  halted_at_ = clock::now();
  drained_at_.reset();
}

bool connection::has_drained() {
  if (!has_come(halted_at_ + end_->frames()->time_to_halt())) return false;
  if (!drained_at_) drained_at_ = end_->pair().home().horizon_of_arrivals();
  if (end_->pair().home().horizon() >= drained_at_) return true;
  context_.home().request_poll();
  return false;
}

void connection::advance(bool is_link_in_use, wish next) {
  if (end_ && !end_->fault().empty()) drop(end_->fault());
  if (is_probing() && end_->is_idle()) {
    stage_ = stage::ready;
    was_ready_ = true;
    context_.control.say(peer_, setup_message::ready, {slot_});
  }
  if (!is_draining() || (end_ && !has_drained())) return;
  stage_ = stage::dropped;
  if (!peers_last_words_) context_.control.tell_cause(peer_, cause_);
  own_last_words_ = {end_ ? end_->frames()->mute() : 0, is_link_in_use, !cause_.empty(), next};
  context_.control.say(peer_, setup_message::dropped,
                       {slot_, std::bit_cast<std::uint64_t>(own_last_words_)});
}

void connection::vacate() {
  const clock::time_point now = clock::now();
  const bool has_lasted = std::exchange(was_ready_, false) &&
                          (!is_rail_to_blame() || now >= probed_at_ + proof_of_health);
  failures_ = has_lasted ? 0 : failures_ + 1;
  retry_at_ = now + first_retry_pause * ((1U << std::min(failures_, 9U)) / 2);
  end_.reset();
  peers_last_words_.reset();
  peer_is_ready_ = false;
  stage_ = stage::vacant;
}

} // namespace herald::transport::verbs
