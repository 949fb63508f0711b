#include "transport/verbs/connection.hpp"

#include <sodium.h>

#include <bit>

namespace herald::transport::verbs {
namespace {

/// The pause before another attempt doubles from this, eight times.
constexpr std::chrono::milliseconds first_retry_pause(250);

/// A rail may answer probes and yet lose larger packets, as when a switch has too small an MTU.
constexpr std::chrono::minutes proof_of_health(1);

/// An adapter may complete a receive after its queue pair has been halted, and not every one
/// reports the last.
constexpr std::chrono::milliseconds time_to_halt(10);

} // namespace

/// An answer may have waited unread while the process was busy elsewhere.
bool connection::has_probed_for(clock::duration time) {
  if (!is_probing() || !has_come(probed_at_ + time)) return false;
  if (!emptied_when_due_) emptied_when_due_ = pair_->times_emptied();
  if (pair_->times_emptied() != emptied_when_due_) return true;
  context_.home().request_poll();
  return false;
}

/// Otherwise it sets the timer for then.
bool connection::has_come(clock::time_point time) const {
  if (clock::now() >= time) return true;
  context_.wake_by(time);
  return false;
}

void connection::offer(std::unique_ptr<queue_pair> made, const port_address& to) {
  pair_ = std::move(made);
  to_ = to;
  stage_ = stage::offered;
  // Packets of an earlier connection between queue pairs of these numbers may still be about.
  first_packet_ = randombytes_uniform(1 << 24);
  const pair_numbers ours{first_packet_, pair_->number()};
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
  pair_->probe();
}

void connection::connect(const pair_numbers& theirs) try {
  expect(stage_ == stage::offered);
  pair_->connect(
      {context_.settings, context_.peer_timeout, to_, first_packet_, theirs.first_packet},
      theirs.queue_pair);
  stage_ = stage::connected;
  context_.control.say(peer_, setup_message::connected, {slot_});
} catch (const std::system_error& failure) {
  drop(failure.what());
}

void connection::drop(std::string cause) {
  if (is_ending()) return;
  cause_ = std::move(cause);
  stage_ = stage::draining;
  if (pair_ && !pair_->receives()) pair_.reset(); // That fails its copies.
  if (!pair_) return;
  pair_->halt();
  halted_at_ = clock::now();
  drained_at_.reset();
}

bool connection::has_drained() {
  if (!has_come(halted_at_ + time_to_halt)) return false;
  if (!drained_at_) drained_at_ = pair_->home().horizon_of_arrivals();
  if (pair_->home().horizon() >= drained_at_) return true;
  context_.home().request_poll();
  return false;
}

void connection::advance(bool is_link_in_use) {
  if (pair_ && pair_->has_failed()) drop(pair_->fault());
  if (is_probing() && pair_->is_idle()) {
    stage_ = stage::ready;
    was_ready_ = true;
    context_.control.say(peer_, setup_message::ready, {slot_});
  }
  if (!is_draining() || (pair_ && !has_drained())) return;
  stage_ = stage::dropped;
  if (!peers_last_words_) context_.control.tell_cause(peer_, cause_);
  const last_words ours{pair_ ? pair_->mute() : 0, is_link_in_use ? 1U : 0U};
  context_.control.say(peer_, setup_message::dropped, {slot_, std::bit_cast<std::uint64_t>(ours)});
}

void connection::vacate() {
  const clock::time_point now = clock::now();
  const bool has_lasted = std::exchange(was_ready_, false) && now >= probed_at_ + proof_of_health;
  failures_ = has_lasted ? 0 : failures_ + 1;
  retry_at_ = now + first_retry_pause * ((1U << std::min(failures_, 9U)) / 2);
  pair_.reset();
  peers_last_words_.reset();
  peer_is_ready_ = false;
  stage_ = stage::vacant;
}

} // namespace herald::transport::verbs
