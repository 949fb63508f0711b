#include "transport/verbs/datagram_stream.hpp"

#include <algorithm>
#include <utility>

namespace herald::transport::verbs {
namespace {

/// How long an acknowledgement waits for a frame to ride on.
constexpr std::chrono::milliseconds answer_delay(2);

/// The wait for an acknowledgement doubles from this, seven times.
constexpr std::chrono::milliseconds first_timeout(10);

/// A datagram that has been passed by no more than so many may still come.
constexpr std::uint64_t reordering = 2;

constexpr std::uint32_t least_window = 2;

} // namespace

void datagram_stream::append(std::vector<std::byte> contents, bool hurries, time_point now) {
  if (kept_.empty()) {
    heard_at_ = now;
    resend_at_ = now + first_timeout;
    unasked_ = 0;
  }
  kept_bytes_ += contents.size();
  kept_.push_back({std::move(contents)});
  ++due_frames_;
  if (++unasked_ < window_ / 2 && !hurries && !is_window_full()) return;
  kept_.back().wants_answer = true;
  unasked_ = 0;
}

datagram_header datagram_stream::header_for(std::uint32_t number, bool wants_answer) const {
  std::uint32_t held = 0;
  for (const auto& [each, contents] : early_) held |= 1U << (each - delivered_);
  return {0, number, delivered_,
          (held & ~datagram_header::wants_answer) | (wants_answer ? 1U : 0U)};
}

void datagram_stream::transmit(const std::function<bool(const outgoing&)>& send) {
  const auto try_to_send = [&](const outgoing& next) {
    if (!send(next)) return false;
    is_answer_due_ = false;
    is_wakeup_due_ &= !next.wakes_peer;
    answer_at_ = never;
    return true;
  };
  for (std::uint32_t index = 0; due_frames_ != 0; ++index) {
    kept_frame& next = kept_[index];
    if (!next.is_due) continue;
    const bool is_resent = next.sent_as != 0;
    if (!try_to_send({header_for(acknowledged_ + index, next.wants_answer || is_resent),
                      next.contents, is_resent, is_wakeup_due_ && due_frames_ == 1}))
      return;
    next.is_due = false;
    next.sent_as = ++transmissions_;
    --due_frames_;
  }
  if (has_datagrams_due()) try_to_send({header_for(0, false), {}, false, is_wakeup_due_});
}

void datagram_stream::make_due(kept_frame& which) {
  if (!std::exchange(which.is_due, true)) ++due_frames_;
}

void datagram_stream::take_acknowledgement(const datagram_header& header, time_point now) {
  const std::uint32_t count = header.acknowledged - acknowledged_;
  const std::uint32_t early = header.flags & ~datagram_header::wants_answer;
  if (count > kept_.size() || (count == 0 && early == 0)) return; // It is old news.
  const std::uint64_t held = std::uint64_t{early} << count;
  std::uint64_t latest = 0;
  for (std::uint32_t index = 0; index < kept_.size(); ++index) {
    kept_frame& each = kept_[index];
    if (index < count) kept_bytes_ -= each.contents.size();
    if (index >= count && (held >> index & 1) == 0) continue;
    if (!std::exchange(each.is_held, true)) latest = std::max(latest, each.sent_as);
    if (std::exchange(each.is_due, false)) --due_frames_;
  }
  kept_.erase(kept_.begin(), kept_.begin() + count);
  acknowledged_ += count;

  for (kept_frame& each : kept_) {
    if (each.is_held || each.is_due || each.sent_as + reordering >= latest) continue;
    make_due(each);
    if (each.sent_as <= halved_at_) continue;
    halved_at_ = transmissions_;
    window_ = std::max(window_ / 2, least_window);
  }
  if (count == 0) return;
  acknowledged_in_window_ += count;
  if (acknowledged_in_window_ >= window_) {
    acknowledged_in_window_ = 0;
    window_ = std::min(window_ + 1, most_in_flight);
  }
  heard_at_ = now;
  resend_soon(now);
}

void datagram_stream::resend_soon(time_point now) {
  silences_ = 0;
  resend_at_ = kept_.empty() ? never : now + first_timeout;
}

bool datagram_stream::receive(const datagram_header& header, frame contents, time_point now,
                              const std::function<bool(frame)>& deliver) {
  take_acknowledgement(header, now);
  if (contents.empty()) return true;
  const std::uint32_t ahead = header.number - delivered_;
  if (ahead == 0) {
    if (!deliver(contents)) return false;
    early_.erase(delivered_++);
  } else if (ahead < most_in_flight) {
    early_.try_emplace(header.number, contents.begin(), contents.end());
  }
  is_answer_due_ |=
      ahead != 0 || (header.flags & datagram_header::wants_answer) != 0 || !early_.empty();
  answer_at_ = std::min(answer_at_, now + answer_delay);
  for (auto next = early_.find(delivered_); next != early_.end();
       next = early_.find(++delivered_)) {
    if (!deliver(next->second)) return false;
    early_.erase(next);
  }
  return true;
}

void datagram_stream::on_time(time_point now) {
  if (now >= answer_at_) {
    is_answer_due_ = true;
    answer_at_ = never;
  }
  if (kept_.empty()) kept_.shrink_to_fit();
  if (now < resend_at_) return;
  make_due(kept_.front());
  transmissions_ += reordering; // So its acknowledgement condemns all that are still missing.
  is_wakeup_due_ = true;
  resend_at_ = now + first_timeout * (1U << std::min(++silences_, 7U));
}

} // namespace herald::transport::verbs
