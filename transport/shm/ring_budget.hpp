#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace herald::transport::shm {

/// Keeps a few rings for the links that have been busiest lately.
///
/// A link's demand is its traffic, and halves whenever the links with no ring have had a period's
/// worth. A link takes another's ring only if it is several times as busy, so links that are alike
/// never trade places.
template <class Link>
class ring_budget {
public:
  /// One link's standing.
  struct account {
    Link* owner;
    std::uint64_t demand = 0; ///< That of a holder may be added to directly.
    std::uint64_t period = 0; ///< In which `demand` was last halved.
    bool is_holder = false;
  };

  explicit ring_budget(std::size_t rings) : rings_(rings) {}

  std::span<account* const> holders() const { return holders_; }

  void note_traffic(account& link, std::uint64_t weight) {
    if (!link.is_holder) unserved_ += weight;
    if (unserved_ >= period_weight) {
      unserved_ = 0;
      ++period_;
      for (account* each : holders_) age(*each);
    }
    age(link);
    link.demand += weight;
  }

  /// Says whether a link may have a ring. If there is none to spare, `evict(owner)` is asked to
  /// `release` that of a far quieter link. It may decline, and is then offered the next.
  template <class Evict>
  bool make_room(account& link, Evict evict) {
    if (link.is_holder || holders_.size() < rings_) return true;
    age(link);
    std::vector<account*> quietest = holders_;
    std::ranges::sort(quietest, {}, &account::demand);
    for (account* each : quietest) {
      if (margin * each->demand + least_lead > link.demand) break;
      evict(*each->owner);
      if (!each->is_holder) return true;
    }
    return false;
  }

  void grant(account& link) {
    if (link.is_holder) return;
    age(link);
    link.is_holder = true;
    holders_.push_back(&link);
  }

  void release(account& link) {
    if (link.is_holder) std::erase(holders_, &link);
    link.is_holder = false;
  }

private:
  static constexpr std::uint64_t period_weight = 4096;
  static constexpr std::uint64_t margin = 4;

  /// Making a ring costs about as much as this many frames save.
  static constexpr std::uint64_t least_lead = 128;

  void age(account& link) const {
    if (link.period == period_) return;
    link.demand =
        std::min(link.demand, period_weight) >> std::min<std::uint64_t>(period_ - link.period, 63);
    link.period = period_;
  }

  std::size_t rings_;
  std::vector<account*> holders_;
  std::uint64_t period_ = 0;
  std::uint64_t unserved_ = 0; ///< In this period.
};

/// What a frame adds to its link's demand.
constexpr std::uint64_t weight_of(std::size_t payload_bytes) {
  return 1 + payload_bytes / 1024;
}

} // namespace herald::transport::shm
