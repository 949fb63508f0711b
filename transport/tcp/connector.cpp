#include "transport/tcp/connector.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "transport/shortage.hpp"

namespace herald::transport::tcp {
namespace {

constexpr clock::duration head_start = std::chrono::milliseconds(50);
constexpr unsigned max_redials = 8;
constexpr clock::duration max_backoff = std::chrono::seconds(2);

/// However soon the tries are to end, the first gets this long.
constexpr clock::duration least_patience = std::chrono::seconds(1);

} // namespace

connector::connector(transport_context& context, target wanted)
    : context_(context),
      target_(std::move(wanted)),
      next_start_(target_.not_before),
      last_deadline_(target_.retry_until == clock::time_point()
                         ? clock::time_point::max()
                         : std::max(target_.retry_until,
                                    std::max(clock::now(), next_start_) + least_patience)) {}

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
  const auto is_taken = [](const attempt& each) {
    return ip_address::of_peer(each.talk.fd()).has_value();
  };
  if (target_.is_patient && now >= deadline_ && std::ranges::any_of(attempts_, is_taken))
    extend_deadline();
  const bool exhausted = attempts_.empty() && started_ == target_.addresses.size() && !yielded_;
  if (exhausted || (started_ != 0 && now >= deadline_) || now >= last_deadline_)
    return give_up_or_retry(now);
  context_.wake_by(
      std::min(started_ < target_.addresses.size() ? next_start_ : deadline_, last_deadline_));
  return std::nullopt;
}

std::optional<connector::outcome> connector::talk_to(std::list<attempt>::iterator next) {
  try {
    if (!requested_) {
      const bool was_silent = next->talk.received_bytes() == 0;
      const bool proved = next->talk.await_proof();
      if (proved || (was_silent && next->talk.received_bytes() != 0)) extend_deadline();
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
      outcome made{next->talk.take_connection(), *theirs};
      attempts_.clear();
      return made;
    }
    yielded_ = theirs->word == answer::use_ours;
    peer_may_be_well_ = true;
    if (theirs->shortage != 0) {
      is_full_ = !target_.is_rank;
      note_failure(next->where, is_full_ ? describe_full_service(theirs->shortage)
                                         : describe_peers_shortage(theirs->shortage));
    } else if (target_.ours.shortage == 0) {
      note_failure(next->where,
                   yielded_ ? "its own connection never came" : "it takes no more connections");
    }
  } catch (const handshake_failure& failure) {
    note_failure(next->where, failure.what());
    rejected_ |= failure.details.is_lasting;
    // An acceptor closes handshakes that take too long. The peer is then alive, and worth dialling
    // again.
    if (failure.details.hung_up && ++redials_ <= max_redials) {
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
      memory::socket socket = dial(where);
      prepare(socket, context_.settings.peer_timeout);
      attempts_.push_back({where,
                           {std::move(socket), target_.proof, tls_session::role::dialer,
                            context_.settings.privacy}});
      context_.watch_handshake(attempts_.back().talk.fd());
      short_since_.reset();
    } catch (const handshake_failure& failure) {
      note_failure(where, failure.what());
      peer_may_be_well_ = true;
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
  const bool is_cut_short = now >= last_deadline_;
  if (is_cut_short && failures_.empty() && !earlier_failures_.empty()) {
    failures_ = earlier_failures_;
  } else {
    for (const attempt& each : attempts_)
      note_failure(each.where, is_cut_short ? "no answer within `retry_for`"
                                            : "no answer within HERALD_CONNECT_TIMEOUT");
  }
  drop_attempts();
  if (rejected_ || now >= target_.retry_until)
    return outcome{{}, {}, {false, "tried " + failures_, rejected_, peer_may_be_well_, is_full_}};
  // The jitter keeps a restarted service's clients from all coming back at once.
  next_start_ =
      std::min(now + backoff_ / 2 + backoff_ * random_block()[0] / 512, target_.retry_until);
  backoff_ = std::min(2 * backoff_, max_backoff);
  started_ = 0;
  requested_ = yielded_ = false;
  earlier_failures_ = std::exchange(failures_, {});
  context_.wake_by(next_start_);
  return std::nullopt;
}

/// Time in which this process did not run must not count towards the peer's timeout.
void connector::extend_deadline() {
  deadline_ = clock::now() + context_.settings.connect_timeout;
}

void connector::note_failure(const ip_address& where, std::string_view cause) {
  context_.dials_failed.add();
  const std::string note = fmt::format("{} ({})", where.text(), cause);
  if (failures_.find(note) == std::string::npos)
    failures_ += (failures_.empty() ? "" : ", ") + note;
}

void connector::drop(std::list<attempt>::iterator ended) {
  context_.home.unwatch(ended->talk.fd());
  attempts_.erase(ended);
}

void connector::drop_attempts() {
  while (!attempts_.empty()) drop(attempts_.begin());
}

} // namespace herald::transport::tcp
