#include "transport/verbs/frame_carrier.hpp"

#include <utility>

namespace herald::transport::verbs {

bool frame_carrier::note_write(bool was_urgent) {
  const progress now = sending();
  if (was_urgent) urgent_until_ = now.written;
  return (was_urgent || now.is_window_full) && !std::exchange(is_wakeup_due_, true);
}

/// A peer that has been woken takes all that is there, so once is enough for each full window.
bool frame_carrier::wake_peer(bool for_room) {
  const progress now = sending();
  const bool lacks_room = now.is_window_full && woken_for_room_at_ != now.acknowledged;
  const bool is_urgent = static_cast<std::int32_t>(urgent_until_ - now.acknowledged) > 0;
  if (is_urgent || (lacks_room && for_room)) {
    if (!send_wakeup()) return false;
    urgent_until_ = now.acknowledged;
    if (lacks_room) woken_for_room_at_ = now.acknowledged;
  } else if (lacks_room) {
    return false;
  }
  is_wakeup_due_ = false;
  return true;
}

} // namespace herald::transport::verbs
