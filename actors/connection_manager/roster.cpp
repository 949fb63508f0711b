#include "actors/connection_manager/roster.hpp"

#include <algorithm>
#include <functional>

namespace herald::actors {
namespace {

/// So many keep a rank positive.
constexpr std::uint32_t generations = 1U << (31 - roster::index_bits);

} // namespace

std::optional<roster::peer_id> roster::add(const std::shared_ptr<service>& host) {
  const std::scoped_lock lock(mutex_);
  if (!host->accepting || (free_.empty() && seats_.size() == max_guests)) return std::nullopt;
  auto place = static_cast<std::uint32_t>(seats_.size());
  if (free_.empty()) {
    seats_.emplace_back();
  } else {
    std::ranges::pop_heap(free_, std::greater());
    place = free_.back();
    free_.pop_back();
  }
  seats_[place].host = host;
  return peer_id{first_ + place, seats_[place].generation};
}

std::shared_ptr<roster::service> roster::service_of(peer_id guest) const {
  const std::scoped_lock lock(mutex_);
  const std::size_t place = guest.index - first_;
  return place < seats_.size() && seats_[place].generation == guest.generation ? seats_[place].host
                                                                               : nullptr;
}

std::vector<roster::peer_id> roster::guests_of(const service& host) const {
  const std::scoped_lock lock(mutex_);
  std::vector<peer_id> found;
  for (std::uint32_t place = 0; place < seats_.size(); ++place) {
    if (seats_[place].host.get() == &host)
      found.push_back({first_ + place, seats_[place].generation});
  }
  return found;
}

std::shared_ptr<void> roster::retire(peer_id guest) {
  const std::scoped_lock lock(mutex_);
  const std::uint32_t place = guest.index - first_;
  seats_[place] = {nullptr, (guest.generation + 1) % generations};
  return {nullptr, [this, place](void* /*nothing*/) {
            const std::scoped_lock last_lock(mutex_);
            free_.push_back(place);
            std::ranges::push_heap(free_, std::greater());
          }};
}

} // namespace herald::actors
