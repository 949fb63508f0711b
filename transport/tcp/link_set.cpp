#include "transport/tcp/link_set.hpp"

#include <algorithm>

namespace herald::transport::tcp {
namespace {

/// The longest that a frame is held back, or goes unseen because its reader has left Herald.
constexpr clock::duration tick = std::chrono::milliseconds(2);

/// A hot set that stays quiet is looked at less and less often, for the sake of other transports.
constexpr unsigned looks_per_skip = 16;
constexpr unsigned max_skips = 256;

/// Reading the most recently active link directly saves an `epoll_wait`. The other links are
/// checked on every fourth poll.
constexpr unsigned looks_per_full_poll = 4;

/// So many ticks with no traffic leave the set hot if a spinner is polling it. Otherwise the frame
/// that it waits for would wake the runtime's thread too.
constexpr unsigned max_quiet_ticks = 5;

constexpr int checks_per_timeout = 4;

} // namespace

link_set::link_set(transport_context& context, std::size_t job_size)
    : context_(context), job_size_(job_size), set_(memory::new_epoll()) {
  set_watched(true);
}

void link_set::add(peer_id peer, connection made) {
  if (is_pausing(peer)) {
    (*by_peer_.find(peer))->successor = std::move(made);
    return;
  }
  link& added = links_.emplace_back(context_, peer, std::move(made));
  by_peer_.obtain(peer, &added);
  memory::change_epoll(set_, EPOLL_CTL_ADD, added.wire.fd(), EPOLLIN,
                       reinterpret_cast<std::uintptr_t>(&added));
  context_.links_made.add();
  if (added.wire.tls) context_.links_encrypted.add();
  heat();
  if (paused_.erase(peer) != 0) look_soon(); // Frames may be waiting.
  if (links_.size() <= context_.settings.max_idle_links) return;
  next_idle_look_ = std::min(next_idle_look_, clock::now() + context_.settings.idle_time);
  context_.wake_by(next_idle_look_);
}

// Sending.

post_result link_set::post(peer_id to, const frame_header& header, const memory::buffer& payload,
                           std::size_t offset, urgency level) {
  link* const* found = by_peer_.find(to);
  if (found == nullptr || (*found)->is_pausing) return {};
  link& with = **found;
  with.is_used = true;
  const post_result result = with.out.write(header, payload, offset);
  const bool in_burst =
      std::exchange(with.burst, bursts_) == bursts_ || level == urgency::more_follow;
  if (with.out.blocked()) {
    note_room(with);
  } else if (!in_burst || level == urgency::urgent || !context_.settings.may_hold) {
    flush(with);
  } else if (!with.out.empty() && !std::exchange(with.holding, true)) {
    held_.push_back(&with);
    context_.home.set_holding(true);
  }
  if (!std::exchange(with.unconfirmed, true)) {
    next_check_ =
        std::min(next_check_, clock::now() + context_.settings.peer_timeout / checks_per_timeout);
    context_.wake_by(next_check_);
  }
  quiet_looks_ = polls_to_skip_ = 0; // An answer may come soon.
  heat();
  return result;
}

void link_set::flush(link& with) {
  with.out.flush();
  note_room(with);
  if (with.leave_by && with.out.empty()) ::shutdown(with.wire.fd(), SHUT_WR);
}

void link_set::flush_held() {
  for (link* each : held_) {
    each->holding = false;
    flush(*each);
  }
  held_.clear();
  context_.home.set_holding(false);
}

void link_set::note_room(link& with) {
  if (std::exchange(with.awaits_room, with.out.blocked()) == with.out.blocked()) return;
  memory::change_epoll(set_, EPOLL_CTL_MOD, with.wire.fd(),
                       with.awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN,
                       reinterpret_cast<std::uintptr_t>(&with));
}

// Receiving.

std::size_t link_set::poll() {
  ++bursts_;
  if (!held_.empty()) flush_held();
  const bool armed = std::exchange(just_armed_, false);
  if (links_.empty()) return 0;
  std::size_t work = 0;
  for (link* each : std::exchange(stalled_, {})) work += serve(*each, false);
  if (hot_ && !armed && polls_to_skip_ != 0) {
    --polls_to_skip_;
  } else {
    const bool polls_all = armed || !hot_ || latest_ == nullptr || latest_->awaits_room ||
                           (links_.size() > 1 && ++looks_ % looks_per_full_poll == 0);
    work += polls_all ? serve_ready() : serve(*latest_, false);
    quiet_looks_ = work != 0 ? 0 : quiet_looks_ + 1;
    polls_to_skip_ = std::min(quiet_looks_ / looks_per_skip, max_skips);
  }
  if (has_ended_) sweep();
  if (work == 0) return 0;
  heat();
  if (!armed && !sleeper_waits_) set_watched(false);
  return work;
}

std::size_t link_set::serve_ready() {
  std::array<epoll_event, 64> events;
  const int count = ::epoll_wait(set_.get(), events.data(), static_cast<int>(events.size()), 0);
  std::size_t work = 0;
  for (const epoll_event& each :
       std::span(events.data(), static_cast<unsigned>(std::max(count, 0)))) {
    link& with = *reinterpret_cast<link*>(each.data.u64);
    work += serve(with, (each.events & EPOLLOUT) != 0);
    // It may have brought only a part of a prefix, and more may be waiting. A stalled link is
    // polled again when the host has room.
    if (with.ended || !with.in.stalled()) ++work;
  }
  return work;
}

std::size_t link_set::serve(link& with, bool writable) {
  if (with.ended) return 0;
  if (writable) flush(with);
  if (with.leave_by) { // Only the peer's end matters now.
    const ssize_t bytes = ::recv(with.wire.fd(), scratch_.data(), scratch_.size(), 0);
    if (bytes == 0 || (bytes < 0 && errno != EAGAIN))
      end(with, {bytes == 0 && with.out.empty(), "its link broke while it was being closed"});
    return 0;
  }
  const std::size_t pieces = with.in.read(scratch_);
  if (pieces != 0) latest_ = &with;
  with.is_used |= pieces != 0;
  if (with.in.has_leftovers() && std::ranges::find(stalled_, &with) == stalled_.end())
    stalled_.push_back(&with);
  if (!with.in.ending()) return pieces;
  if (with.in.has_paused() && with.peer.index < job_size_) {
    finish_pausing(with);
    return pieces + 1;
  }
  // A write that fails takes the kernel's reason with it.
  const bool timed_out = with.out.error() == ETIMEDOUT || with.out.error() == EHOSTUNREACH;
  end(with, timed_out ? departure{false, silent_host} : *with.in.ending());
  return pieces + 1;
}

// Waiting.

void link_set::arm(audience waiting) {
  sleeper_waits_ = waiting == audience::runtime;
  just_armed_ = waiting != audience::nobody;
  if (just_armed_) set_watched(true);
}

bool link_set::on_readable(int fd) {
  if (fd != set_.get()) return false;
  heat();
  look_soon();
  return true;
}

void link_set::heat() {
  had_traffic_ = true;

  if (!hot_) start_ticking();
}

void link_set::look_soon() {
  polls_to_skip_ = 0;
  latest_ = nullptr;
  context_.home.request_poll();
}

void link_set::start_ticking() {
  hot_ = true;
  context_.home.set_polled(true);
  next_tick_ = clock::now() + tick;
  context_.wake_by(next_tick_);
}

void link_set::set_watched(bool watched) {
  if (std::exchange(watched_, watched) == watched) return;
  if (watched) return context_.home.watch(set_.get());
  context_.home.unwatch(set_.get());
}

void link_set::on_time(clock::time_point now) {
  if (now >= next_check_) check_deliveries(now);
  if (now >= next_idle_look_) pause_idle_links(now);
  context_.wake_by(std::min(next_check_, next_idle_look_));
  if (!hot_) return;
  if (now < next_tick_) return context_.wake_by(next_tick_);
  ++bursts_;
  flush_held();

  quiet_ticks_ = std::exchange(had_traffic_, false) ? 0 : quiet_ticks_ + 1;
  const bool has_spinner = bursts_ - std::exchange(bursts_at_tick_, bursts_) > max_skips;
  if (quiet_ticks_ == 0 || (has_spinner && quiet_ticks_ <= max_quiet_ticks)) {
    start_ticking();
    return look_soon();
  }
  hot_ = false;
  context_.home.set_polled(false);
  set_watched(true);
  for (link& each : links_) each.out.trim();
}

// Pausing.

void link_set::pause_idle_links(clock::time_point now) {
  std::vector<link*> candidates;
  for (link& each : links_) {
    if (!each.is_pausing && !each.leave_by && !each.ended &&
        context_.home.may_close_link_to(each.peer))
      candidates.push_back(&each);
  }
  std::size_t left = candidates.size();
  for (link* each : candidates) {
    const bool is_idle = !std::exchange(each->is_used, false) && each->out.empty();
    if (!is_idle || left <= context_.settings.max_idle_links) continue;
    pause(*each);
    --left;
  }
  next_idle_look_ = left > context_.settings.max_idle_links ? now + context_.settings.idle_time
                                                            : clock::time_point::max();
}

void link_set::pause(link& with) {
  if (std::exchange(with.is_pausing, true)) return;
  with.out.end_with(prefix::kind::pause);
  flush(with);
}

void link_set::finish_pausing(link& with) {
  pause(with);
  leave(with, true);
  context_.links_paused.add();
  paused_.insert(with.peer);
  if (with.successor) add(with.peer, std::move(with.successor));
  look_soon(); // Frames may be waiting.
}

// Ending.

void link_set::remove(peer_id peer, bool is_owed) {
  paused_.erase(peer);
  if (link* const* found = by_peer_.find(peer)) say_goodbye(**found, is_owed);
}

void link_set::remove_all(const std::function<bool(peer_id)>& is_owed) {
  paused_.clear();
  for (link& each : links_) {
    if (!each.leave_by && !each.ended) say_goodbye(each, is_owed(each.peer));
  }
}

bool link_set::owes_any() const {
  return context_.settings.outwaits_ranks && std::ranges::any_of(links_, [](const link& each) {
           return !each.ended && each.leave_by == clock::time_point::max();
         });
}

/// The peer answers by closing its end.
void link_set::say_goodbye(link& with, bool is_owed) {
  if (!with.is_pausing) with.out.end_with(prefix::kind::goodbye);
  leave(with, is_owed);
  if (!with.successor) return;
  add(with.peer, std::move(with.successor));
  say_goodbye(links_.back(), false);
}

void link_set::leave(link& with, bool is_owed) {
  by_peer_.erase(with.peer);
  const clock::time_point now = clock::now();
  with.leave_by = is_owed ? clock::time_point::max() : now + context_.settings.peer_timeout;
  flush(with);
  next_check_ = std::min(next_check_, now + tick);
  context_.wake_by(next_check_);
  heat();
}

/// A peer that is not reading cannot answer a goodbye, so its kernel's acknowledgement is enough.
/// Linux lets it read what has come even after the connection has been reset.
void link_set::check_deliveries(clock::time_point now) {
  const clock::duration timeout = context_.settings.peer_timeout;
  next_check_ = clock::time_point::max();
  for (link& each : links_) {
    if (!each.unconfirmed && !each.leave_by) continue;
    const delivery state = each.deliveries.check(each.wire.socket, timeout, now);
    each.unconfirmed = state != delivery::complete || !each.out.empty();
    if (state == delivery::silent ||
        (each.leave_by && (!each.unconfirmed || now >= *each.leave_by))) {
      end(each, {!each.unconfirmed, silent_host});
    } else if (each.unconfirmed) {
      next_check_ =
          std::min(next_check_, now + (each.leave_by ? 5 * tick : timeout / checks_per_timeout));
    }
  }
  if (has_ended_) sweep();
}

void link_set::end(link& with, const departure& how) {
  with.ended = has_ended_ = true;
  if (with.leave_by) context_.home.request_poll(); // The host may be waiting for this.
  // Frames that a paused link has not got across are lost, and so its successor is of no use.
  const bool has_lost_frames =
      with.in.has_paused() && !how.orderly && (has(with.peer) || has_paused(with.peer));
  if (with.leave_by && !has_lost_frames) return;
  with.leave_by ? remove(with.peer, false) : by_peer_.erase(with.peer);
  context_.home.lose(with.peer, how);
}

void link_set::sweep() {
  has_ended_ = false;
  if (latest_ != nullptr && latest_->ended) latest_ = nullptr;
  for (std::vector<link*>* list : {&held_, &stalled_})
    std::erase_if(*list, [](const link* each) { return each->ended; });
  std::erase_if(links_, [&](const link& each) {
    if (each.ended) memory::change_epoll(set_, EPOLL_CTL_DEL, each.wire.fd(), 0);
    return each.ended;
  });
  if (held_.empty()) context_.home.set_holding(false);
}

} // namespace herald::transport::tcp
