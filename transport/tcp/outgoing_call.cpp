#include "transport/tcp/outgoing_call.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace herald::transport::tcp {
namespace {

constexpr clock::duration head_start = std::chrono::milliseconds(50);
constexpr unsigned max_redials = 8;
constexpr clock::duration max_backoff = std::chrono::seconds(2);

bool is_connected(int socket) {
  sockaddr_storage other{};
  socklen_t length = sizeof other;
  return ::getpeername(socket, reinterpret_cast<sockaddr*>(&other), &length) == 0;
}

} // namespace

bool outgoing_call::owns(int fd) const {
  return std::ranges::any_of(attempts_, [&](const attempt& each) { return each.talk.fd() == fd; });
}

std::optional<outgoing_call::outcome> outgoing_call::advance(clock::time_point now) {
  for (auto next = attempts_.begin(); next != attempts_.end();) {
    const bool had_claimed = claimed_;
    if (std::optional<outcome> done = talk_to(next++)) return done;
    if (claimed_ != had_claimed) next = attempts_.end();
  }
  start_attempts(now);
  const auto is_taken = [](const attempt& each) { return is_connected(each.talk.fd()); };
  if (target_.is_patient && now >= deadline_ && std::ranges::any_of(attempts_, is_taken))
    extend_deadline();
  const bool exhausted = attempts_.empty() && started_ == target_.addresses.size() && !yielded_;
  if (exhausted || (started_ != 0 && now >= deadline_)) return give_up_or_retry(now);
  shop_.wake_by(started_ < target_.addresses.size() ? next_start_ : deadline_);
  return std::nullopt;
}

std::optional<outgoing_call::outcome> outgoing_call::talk_to(std::list<attempt>::iterator next) {
  try {
    if (!claimed_) {
      const bool had_met = next->talk.has_met_herald();
      const bool proved = next->talk.await_proof();
      if (proved || had_met != next->talk.has_met_herald()) extend_deadline();
      if (!proved) return std::nullopt;
      next->talk.send(target_.ours);
      claimed_ = true;
      started_ = target_.addresses.size();
      attempts_.splice(attempts_.begin(), attempts_, next);
      while (attempts_.size() > 1) drop(std::prev(attempts_.end()));
      return std::nullopt;
    }
    const std::optional<verdict> theirs = next->talk.await_verdict();
    if (!theirs) return std::nullopt;
    if (theirs->word == answer::accepted) {
      shop_.home.unwatch(next->talk.fd());
      outcome made{next->talk.take_socket(), std::string(theirs->introduction()), {}};
      attempts_.clear();
      return made;
    }
    yielded_ = theirs->word == answer::use_ours;
    peer_may_be_well_ = true;
    note_failure(next->where,
                 yielded_ ? "its own connection never came" : "it takes no more connections");
  } catch (const handshake_failure& failure) {
    note_failure(next->where, failure.what());
    rejected_ |= failure.permanent;
    // An acceptor drops handshakes that take too long, which is no reason to give it up.
    if (!failure.permanent && next->talk.has_met_herald() && ++redials_ <= max_redials) {
      target_.addresses.push_back(next->where);
      extend_deadline();
    }
  }
  claimed_ = false;
  drop(next);
  return std::nullopt;
}

void outgoing_call::start_attempts(clock::time_point now) {
  while (started_ < target_.addresses.size() &&
         (now >= next_start_ || (started_ != 0 && attempts_.empty()))) {
    if (started_ == 0) deadline_ = now + shop_.settings.connect_timeout;
    const address& where = target_.addresses[started_++];
    next_start_ = now + head_start;
    try {
      memory::socket connection = dial(where);
      prepare(connection, shop_.settings.peer_timeout);
      shop_.home.watch(connection.get());
      attempts_.push_back({where, {std::move(connection), target_.secret}});
    } catch (const std::system_error& failure) {
      note_failure(where, failure.code().message());
      peer_may_be_well_ |= memory::is_shortage(failure.code());
    }
  }
}

std::optional<outgoing_call::outcome> outgoing_call::give_up_or_retry(clock::time_point now) {
  for (const attempt& each : attempts_)
    note_failure(each.where, "no answer within HERALD_CONNECT_TIMEOUT");
  drop_attempts();
  if (rejected_ || now >= target_.retry_until)
    return outcome{{}, {}, "tried " + failures_, rejected_, peer_may_be_well_};
  // The jitter keeps a restarted service's clients from all coming back at once.
  next_start_ =
      std::min(now + backoff_ / 2 + backoff_ * random_block()[0] / 512, target_.retry_until);
  backoff_ = std::min(2 * backoff_, max_backoff);
  started_ = 0;
  claimed_ = yielded_ = false;
  failures_.clear();
  shop_.wake_by(next_start_);
  return std::nullopt;
}

/// The time that this side was away must not count against the other.
void outgoing_call::extend_deadline() {
  deadline_ = clock::now() + shop_.settings.connect_timeout;
}

void outgoing_call::note_failure(const address& where, std::string_view cause) {
  shop_.dials_failed.add();
  failures_ += fmt::format("{}{} ({})", failures_.empty() ? "" : ", ", where.text(), cause);
}

void outgoing_call::drop(std::list<attempt>::iterator ended) {
  shop_.home.unwatch(ended->talk.fd());
  attempts_.erase(ended);
}

void outgoing_call::drop_attempts() {
  while (!attempts_.empty()) drop(attempts_.begin());
}

} // namespace herald::transport::tcp
