#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace herald::actors {

/// A receiver's memory for unmatched eager messages, which it hands to senders as credit.
///
/// What is committed, as credit or as messages held, never exceeds the limit. Each peer starts
/// with a little credit that both sides work out for themselves. A peer that uses it gets a larger
/// window, but idle peers together never tie up much more than a quarter of the limit.
class budget {
public:
  /// What the receiver knows of one sender's credit.
  struct account {
    std::int64_t credit;
    std::int64_t window;
    std::int64_t max_window;
  };

  budget(std::size_t limit_bytes, std::size_t peers)
      : limit_(static_cast<std::int64_t>(limit_bytes)),
        max_window_(std::min<std::int64_t>(4 << 20, limit_ / 4 / static_cast<std::int64_t>(peers))),
        committed_(initial_credit() * static_cast<std::int64_t>(peers)) {}

  std::int64_t initial_credit() const { return std::min<std::int64_t>(256 << 10, max_window_); }
  account open() const { return {initial_credit(), initial_credit(), max_window_}; }

  /// A guest's window stays small, since there may be thousands.
  account open_for_guest() const {
    return {0, std::min<std::int64_t>(8 << 10, max_window_),
            std::min<std::int64_t>(128 << 10, max_window_)};
  }

  /// A foreigner starts with no credit, since its job may have another budget and another size.
  account open_for_foreigner() const {
    const std::int64_t most = std::min(max_window_, limit_ / 256);
    return {0, std::min<std::int64_t>(64 << 10, most), most};
  }

  /// Frees the cost of a message that has reached its receive, or a lost peer's credit.
  void release(std::int64_t bytes) { committed_ -= bytes; }

  static bool runs_low(const account& sender) { return sender.credit < sender.window / 2; }

  /// Grants enough to fill the sender's window and at least `need`, or failing that just `need`.
  /// Returns the bytes granted, which are 0 if the budget is spent.
  std::int64_t grant(account& sender, std::int64_t need = 0) {
    const std::int64_t window = std::min(2 * sender.window, sender.max_window);
    std::int64_t bytes = std::max(window - sender.credit, need);
    if (committed_ + bytes > limit_) bytes = need;
    if (bytes <= 0 || committed_ + bytes > limit_) return 0;
    sender = {sender.credit + bytes, window, sender.max_window};
    committed_ += bytes;
    return bytes;
  }

  /// True once enough is free to be worth waking a sender that was turned down.
  bool has_recovered() const { return committed_ + max_window_ <= limit_; }

private:
  std::int64_t limit_;
  std::int64_t max_window_;
  std::int64_t committed_;
};

} // namespace herald::actors
