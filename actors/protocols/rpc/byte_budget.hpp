#pragma once

#include <vector>

#include "actors/protocols/rpc/peer.hpp"

namespace herald::actors::rpc {

/// Memory that callers share. Each may take so much, or one message if that is larger. The second
/// half of the total is kept for those that hold little, so that heavy callers cannot starve them.
class byte_budget {
public:
  static constexpr std::size_t light_bytes = 1 << 20;

  byte_budget(budget_share peer::* share, std::size_t each_bytes, std::size_t total_bytes)
      : share_(share), each_bytes_(each_bytes), total_bytes_(total_bytes) {}

  std::size_t each_bytes() const { return each_bytes_; }

  /// Handlers that run side by side can take a caller far past its share. Only so much of that
  /// counts against the others.
  std::size_t max_counted_bytes() const { return std::max(each_bytes_, total_bytes_ / 4); }

  bool has_starved_peers() const { return !starved_.empty(); }

  bool has_room_for(const peer& user, std::size_t more) const {
    return is_within_share(user, more) && is_within_total(user, more);
  }

  /// The same, but a peer that has to wait for others is then among `take_starved`.
  bool ask(peer& user, std::size_t more) {
    if (total_ == 0) [[likely]]
      return true;
    if (!is_within_share(user, more)) return false;
    if (is_within_total(user, more)) return true;
    if (!std::exchange((user.*share_).is_starved, true))
      starved_.push_back(user.shared_from_this());
    return false;
  }

  void take(peer& user, std::size_t bytes) { set_held(user, (user.*share_).held + bytes); }

  /// Returns the peers that should ask again, with `user` last.
  std::vector<std::shared_ptr<peer>> give_back(peer& user, std::size_t bytes) {
    set_held(user, (user.*share_).held - bytes);
    std::vector<std::shared_ptr<peer>> due = std::exchange(starved_, {});
    for (const std::shared_ptr<peer>& each : due) ((*each).*share_).is_starved = false;
    due.push_back(user.shared_from_this());
    return due;
  }

private:
  void set_held(peer& user, std::size_t bytes) {
    total_ -= std::min(std::exchange((user.*share_).held, bytes), max_counted_bytes());
    total_ += std::min(bytes, max_counted_bytes());
  }

  bool is_within_share(const peer& user, std::size_t more) const {
    const std::size_t held = (user.*share_).held;
    return held == 0 || (held <= each_bytes_ && more <= each_bytes_ - held);
  }

  bool is_within_total(const peer& user, std::size_t more) const {
    const bool is_light = more <= light_bytes && (user.*share_).held <= light_bytes - more;
    const std::size_t limit = is_light ? total_bytes_ : total_bytes_ / 2;
    return total_ == 0 || (total_ <= limit && more <= limit - total_);
  }

  budget_share peer::* const share_;
  const std::size_t each_bytes_;
  const std::size_t total_bytes_;
  std::size_t total_ = 0;
  std::vector<std::shared_ptr<peer>> starved_;
};

} // namespace herald::actors::rpc
