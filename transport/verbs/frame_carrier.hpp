#pragma once

#include <chrono>
#include <functional>

#include "transport/transport.hpp"

namespace herald::transport::verbs {

/// What carries a link's frames on one rail, in order. It keeps each until it has got through, so
/// that it can take another way if the rail fails. Counts of frames are modulo 2^32.
class frame_carrier {
public:
  using frame_visitor = std::function<void(std::span<const std::byte>)>;

  virtual post_result write(const frame_header& header, const memory::buffer& payload,
                            std::size_t offset) = 0;

  /// Follows each `write`. Returns true if that has made calls of `wake_peer` due.
  bool note_write(bool was_urgent);

  /// Sends a wake-up, if the peer has not acknowledged the urgent frames or, with `for_room`, its
  /// window is full. Returns false if one may still be needed.
  bool wake_peer(bool for_room);

  /// True if something waits for room in the send queue, and perhaps no caller does.
  virtual bool awaits_room() const = 0;

  /// Returns true once all that was written has got through.
  virtual bool finish_sending() = 0;

  /// Drops all that comes from now on. Returns how many frames it has taken.
  virtual std::uint32_t mute() = 0;

  /// For how long frames may still come once its endpoint has been halted.
  virtual std::chrono::steady_clock::duration time_to_halt() const = 0;

  virtual bool keeps_frames() const = 0;

  /// Gives the frames that follow the first `count`. Throws `broken_protocol` if it lacks any.
  virtual void for_each_frame_from(std::uint32_t count, const frame_visitor& visit) = 0;

protected:
  struct progress {
    std::uint32_t written;
    std::uint32_t acknowledged;
    bool is_window_full;
  };

  ~frame_carrier() = default;

  virtual progress sending() const = 0;

  /// Returns false if it is to be tried again.
  virtual bool send_wakeup() = 0;

private:
  std::uint32_t urgent_until_ = 0;
  std::optional<std::uint32_t> woken_for_room_at_; ///< What was acknowledged then.
  bool is_wakeup_due_ = false;
};

} // namespace herald::transport::verbs
