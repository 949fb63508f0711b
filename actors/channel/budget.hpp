#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>

namespace herald::actors {

/// A receiver's memory for messages that it cannot deal with yet, which it hands to senders as
/// credit. Copies share it, and any thread may call them.
///
/// What is committed, as credit or as messages held, never exceeds the limit. Each rank starts with
/// a little credit that both sides work out for themselves, which is less in a larger job. The
/// senders that are active get wider windows from a pool, whatever the job's size. So idle ones
/// together never tie up much more than a quarter of the limit, and a little for each
/// `minor_share`.
class budget {
public:
  /// What the receiver knows of one sender's credit.
  struct account {
    std::int64_t credit;
    std::int64_t window;       ///< What a grant fills the credit up to.
    std::int64_t least_window; ///< The rest of the window is from the pool.
    std::int64_t max_window;
    std::int64_t granted_at = 0; ///< How much all senders had been granted by its latest grant.

    // Only a client's are counted.
    std::int64_t held = 0;             ///< What its messages take that have not been dealt with.
    std::int64_t max_held = INT64_MAX; ///< At this it gets no more credit.
  };

  budget(std::size_t limit_bytes, std::size_t ranks, std::size_t client_limit_bytes = 0)
      : limit_(static_cast<std::int64_t>(limit_bytes)),
        client_limit_(static_cast<std::int64_t>(client_limit_bytes)),
        ranks_(static_cast<std::int64_t>(ranks)),
        max_window_(std::min<std::int64_t>(4 << 20, limit_ / 8)),
        initial_credit_(std::min<std::int64_t>(256 << 10, limit_ / 8 / ranks_)),
        pool_(limit_ / 4 - initial_credit_ * ranks_),
        shared_(std::make_shared<shared_state>(initial_credit_ * ranks_)) {}

  /// The same memory for another actor, at which senders get less credit.
  budget minor_share() const {
    budget other = *this;
    other.initial_credit_ /= 8;
    other.max_window_ = std::min(max_window_, limit_ / 64);
    other.pool_ = limit_ / 32;
    shared_->committed += other.initial_credit_ * ranks_;
    return other;
  }

  std::int64_t initial_credit() const { return initial_credit_; }
  std::int64_t pool() const { return pool_; }

  account open() const { return {initial_credit_, initial_credit_, initial_credit_, max_window_}; }

  /// A client's window stays small, since it cannot be made to give credit back. The last quarter
  /// of its limit is for what it sends without credit.
  account open_for_client() const {
    return {0, 0, 0, std::min<std::int64_t>(128 << 10, max_window_), 0, 0, client_limit_ / 4 * 3};
  }

  /// A peer of another job starts with no credit, since that may have another budget and size.
  account open_for_external() const { return {0, 0, 0, max_window_}; }

  /// Frees the cost of messages that have been dealt with, or a lost peer's credit.
  void release(std::int64_t bytes) const { shared_->committed -= bytes; }

  /// So much may be released late, without others missing it.
  std::int64_t slack() const { return limit_ / 64; }

  static bool runs_low(const account& sender) { return sender.credit < sender.window / 2; }

  static bool is_over_limit(const account& sender) { return sender.held >= sender.max_held; }
  static bool may_send_unpaid(const account& sender) {
    return sender.held / 4 < sender.max_held / 3;
  }

  /// Grants enough to fill the sender's window and at least `need`, or failing that just `need`.
  /// Returns the bytes granted, which are 0 if the budget is spent.
  std::int64_t grant(account& sender, std::int64_t need = 0) const {
    for (const std::int64_t bytes : {std::max(sender.window - sender.credit, need), need}) {
      if (bytes <= 0 || !commit(bytes)) continue;
      sender.credit += bytes;
      return bytes;
    }
    return 0;
  }

  /// True once enough is free to be worth waking a sender that was turned down.
  bool has_recovered() const { return shared_->committed + max_window_ <= limit_; }

  /// A bit for each actor that has turned a sender down, and waits to hear of room.
  std::atomic<std::uint32_t>& waiters() const { return shared_->waiters; }

private:
  struct shared_state {
    std::atomic<std::int64_t> committed;
    std::atomic<std::uint32_t> waiters{0};
  };

  bool commit(std::int64_t bytes) const {
    for (std::int64_t seen = shared_->committed; seen + bytes <= limit_;) {
      if (shared_->committed.compare_exchange_weak(seen, seen + bytes)) return true;
    }
    return false;
  }

  std::int64_t limit_;
  std::int64_t client_limit_;
  std::int64_t ranks_;
  std::int64_t max_window_;
  std::int64_t initial_credit_;
  std::int64_t pool_;
  std::shared_ptr<shared_state> shared_;
};

} // namespace herald::actors
