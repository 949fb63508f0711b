// What a link does while datagrams carry its frames: it does without its control link, looks into
// silences, and moves to a connection if it is busy.

#include <fmt/core.h>

#include "transport/verbs/link.hpp"

namespace herald::transport::verbs {
namespace {

using namespace std::chrono_literals;

/// A link is busy if it carries so many frames in a second. It takes the place of a connection that
/// has been idle for as long, if there is no other room.
constexpr std::uint32_t busy_frames = 256;
constexpr clock::duration busy_time = 1s;

/// A silent peer may be dead, stopped, computing or cut off. A ping over the control link tells
/// which. It comes sooner where somebody is waiting for the link itself.
constexpr clock::duration silence_before_ping = 1s;
constexpr clock::duration silence_before_early_ping = 100ms;

/// A peer that has answered so many pings, and no datagram, is cut off. Its receive queue may
/// only have overflowed, so the rail gets longer where the link would otherwise be declined.
constexpr unsigned pongs_of_a_dead_rail = 4;
constexpr unsigned pongs_of_a_dead_last_rail = 50;

} // namespace

wish link::own_wish() const {
  const datagram_use use = context_.settings.datagrams;
  if (use == datagram_use::off) return wish::no_datagrams;
  const unsigned index =
      rails_.pairs.empty() ? 0 : rails_.pairs[attempts_ % rails_.pairs.size()].ours;
  const bool has_connection = frames_.end() != nullptr && datagrams_ == nullptr;
  if (has_connection ? frames_.end()->pair().is_recalled()
                     : !context_.rails[index].has_room_for_frames())
    return wish::datagrams;
  return is_busy_ || has_connection || use == datagram_use::automatic ? wish::connection
                                                                      : wish::either;
}

void link::advance_datagrams() {
  if (frames_.is_ending()) return;
  const clock::time_point now = clock::now();
  datagrams_->advance(now);
  const bool is_settled = frames() != nullptr && !is_leaving_;
  if (datagrams_->has_been_silent_for(is_settled ? silence_before_ping : silence_before_early_ping,
                                      now))
    ping();
  if (is_settled) note_traffic(now);
}

/// A busy link asks whether the peer has room too, before it gives up its datagrams. It does that
/// once a second at most.
void link::note_traffic(clock::time_point now) {
  if (now >= counted_at_ + busy_time) {
    counted_at_ = now;
    counted_frames_ = datagrams_->frames_carried();
    is_busy_ = false;
  }
  if (is_busy_ || datagrams_->frames_carried() - counted_frames_ < busy_frames) return;
  is_busy_ = true;
  if (own_wish() != wish::connection)
    return datagrams_->pair().home().recall_idlest(pair_role::frames, busy_time);
  if (is_awaited_) ping();
}

void link::ping() {
  if (!std::exchange(awaits_pong_, true)) context_.control.say(peer_, setup_message::ping);
}

void link::on_pong(wish theirs) {
  awaits_pong_ = false;
  if (datagrams_ == nullptr || frames_.is_ending()) return;
  if (datagrams_->note_peer_running(clock::now()) >=
      (has_other_way() ? pongs_of_a_dead_rail : pongs_of_a_dead_last_rail)) {
    frames_.drop(
        fmt::format("its adapter does not answer {}", datagrams_->pair().home().where().name()));
  } else if (is_busy_ && !is_leaving_ && !agree_on_datagrams(own_wish(), theirs)) {
    frames_.drop({});
  }
}

/// Only a side that has the other's address pauses it, and the other speaks only in answer until it
/// has one too. A rank keeps those to its neighbours, by which it learns of any rank's death.
void link::pause_control_link_if_idle() {
  if (watches_peer_ || !is_awaited_) return;
  if (!context_.home().may_close_link_to(peer_)) {
    watches_peer_ = true;
    return ping(); // The peer may have paused it.
  }
  const bool is_idle = frames() != nullptr && !is_leaving_ && !awaits_pong_ && inbox_.empty() &&
                       !copies_.has_queue_pairs() && !context_.control.is_backed_up(peer_);
  if (!is_idle || !pause_at_) return;
  if (clock::now() < *pause_at_) return context_.wake_at(peer_, *pause_at_);
  pause_at_.reset();
  context_.control.pause(peer_);
}

} // namespace herald::transport::verbs
