#include "transport/tcp/connector.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "transport/shortage.hpp"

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

bool connector::owns(int fd) const {
  return std::ranges::any_of(attempts_, [&](const attempt& each) { return each.talk.fd() == fd; });
}

std::optional<connector::outcome> connector::advance(clock::time_point now) {
  for (auto next = attempts_.begin(); next != attempts_.end();) {
    const bool had_requested = requested_;
    if (std::optional<outcome> done = talk_to(next++)) return done;
    if (requested_ != had_requested) next = attempts_.end();
  }
  start_attempts(now);
  const auto is_taken = [](const attempt& each) { return is_connected(each.talk.fd()); };
  if (target_.is_patient && now >= deadline_ && std::ranges::any_of(attempts_, is_taken))
    extend_deadline();
  const bool exhausted = attempts_.empty() && started_ == target_.addresses.size() && !yielded_;
  if (exhausted || (started_ != 0 && now >= deadline_)) return give_up_or_retry(now);
  context_.wake_by(started_ < target_.addresses.size() ? next_start_ : deadline_);
  return std::nullopt;
}

std::optional<connector::outcome> connector::talk_to(std::list<attempt>::iterator next) {
  try {
    if (!requested_) {
      const bool had_met = next->talk.has_met_herald();
      const bool proved = next->talk.await_proof();
      if (proved || had_met != next->talk.has_met_herald()) extend_deadline();
      if (!proved) return std::nullopt;
      next->talk.send(target_.ours);
      requested_ = true;
      started_ = target_.addresses.size();
      attempts_.splice(attempts_.begin(), attempts_, next);
      while (attempts_.size() > 1) drop(std::prev(attempts_.end()));
      return std::nullopt;
    }
    const std::optional<connect_reply> theirs = next->talk.await_reply();
    if (!theirs) return std::nullopt;
    if (theirs->word == answer::accepted) {
      context_.home.unwatch(next->talk.fd());
      outcome made{next->talk.take_socket(), std::string(theirs->introduction()), {}};
      attempts_.clear();
      return made;
    }
    yielded_ = theirs->word == answer::use_ours;
    peer_may_be_well_ = true;
    if (theirs->shortage != 0) {
      note_failure(next->where, describe_peers_shortage(theirs->shortage));
    } else if (target_.ours.shortage == 0) {
      note_failure(next->where,
                   yielded_ ? "its own connection never came" : "it takes no more connections");
    }
  } catch (const handshake_failure& failure) {
    note_failure(next->where, failure.what());
    rejected_ |= failure.permanent;
    // An acceptor closes handshakes that take too long. The peer is then alive, and worth dialling
    // again.
    if (!failure.permanent && next->talk.has_met_herald() && ++redials_ <= max_redials) {
      target_.addresses.push_back(next->where);
      extend_deadline();
    }
  }
  requested_ = false;
  drop(next);
  return std::nullopt;
}

void connector::start_attempts(clock::time_point now) {
  while (started_ < target_.addresses.size() &&
         (now >= next_start_ || (started_ != 0 && attempts_.empty()))) {
    if (started_ == 0) deadline_ = now + context_.settings.connect_timeout;
    const ip_address& where = target_.addresses[started_++];
    next_start_ = now + head_start;
    try {
      memory::socket connection = dial(where);
      prepare(connection, context_.settings.peer_timeout);
      context_.home.watch(connection.get());
      attempts_.push_back({where, {std::move(connection), target_.secret}});
      short_since_.reset();
    } catch (const std::system_error& failure) {
      if (memory::may_pass(failure.code()) && waits_out(failure.code().value(), where, now)) {
        --started_;
        if (target_.ours.shortage == 0) return;
        continue;
      }
      note_failure(where, failure.code().message());
      peer_may_be_well_ |= memory::is_shortage(failure.code());
    }
  }
}

/// Says whether to dial an address again: after a pause, or at once and only to report the
/// shortage.
bool connector::waits_out(int shortage, const ip_address& where, clock::time_point now) {
  if (!short_since_) short_since_ = now;
  if (target_.ours.shortage != 0) return false;
  if (now < *short_since_ + context_.settings.connect_timeout) {
    next_start_ = now + pause_for_descriptors;
    if (attempts_.empty()) extend_deadline();
    return true;
  }
  if (!target_.is_rank || !attempts_.empty()) return false;
  note_failure(where, describe_own_shortage(shortage));
  peer_may_be_well_ = true;
  target_.ours.shortage = shortage;
  target_.is_patient = false;
  next_start_ = now;
  extend_deadline();
  context_.release_reserve();
  return true;
}

std::optional<connector::outcome> connector::give_up_or_retry(clock::time_point now) {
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
  requested_ = yielded_ = false;
  failures_.clear();
  context_.wake_by(next_start_);
  return std::nullopt;
}

/// Time in which this process did not run must not count towards the peer's timeout.
void connector::extend_deadline() {
  deadline_ = clock::now() + context_.settings.connect_timeout;
}

void connector::note_failure(const ip_address& where, std::string_view cause) {
  context_.dials_failed.add();
  failures_ += fmt::format("{}{} ({})", failures_.empty() ? "" : ", ", where.text(), cause);
}

void connector::drop(std::list<attempt>::iterator ended) {
  context_.home.unwatch(ended->talk.fd());
  attempts_.erase(ended);
}

void connector::drop_attempts() {
  while (!attempts_.empty()) drop(attempts_.begin());
}

} // namespace herald::transport::tcp
