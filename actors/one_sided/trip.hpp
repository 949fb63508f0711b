#pragma once

#include <vector>

#include "actors/communicator.hpp"
#include "actors/one_sided/access.hpp"

namespace herald::actors {

class schedule;

/// A region, as the data client sees it.
struct itinerary {
  communicator team;
  std::vector<std::uint64_t> keys{}; ///< Of each rank's part.

  /// Where adapters reach each rank's part. The data client clears those that do not work.
  std::vector<memory::far_place> places{};

  /// Zero when there is nothing to flush. It counts the trips that do not stand aside, and
  /// the targets that have accesses to confirm or an error to tell of.
  std::atomic<std::size_t> unsettled{0};
};

/// An access to a part that is not mapped here. It has copies of all but the data, and the data
/// client owns it.
struct trip {
  trip(itinerary& region, const access& original);
  trip(const trip&) = delete;
  trip& operator=(const trip&) = delete;
  ~trip() = default;

  /// It may take as long as another rank's program likes, so no flush waits for it.
  bool stands_aside() const { return what.what == verb::lock || only_notifies; }

  itinerary& home;
  access what;
  bool only_notifies = false; ///< The origin has put the data in place itself.

  /// These are set together. Without them, the next flush tells of an error.
  operation* receipt = nullptr;
  access_fault* fault = nullptr;

  schedule* sequel = nullptr; ///< If set, it runs afterwards, and takes over the receipt.

  // The data client's.
  std::size_t legs = 0;
  std::array<chain_link<trip>, 1> links{};

private:
  std::array<memory::layout, 3> layouts_;
  arithmetic how_;
  std::array<std::byte, arithmetic::max_element_bytes> operand_{};
};

} // namespace herald::actors
