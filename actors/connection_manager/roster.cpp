#include "actors/connection_manager/roster.hpp"

#include <algorithm>
#include <charconv>
#include <functional>

#include <fmt/core.h>

namespace herald::actors {
namespace {

/// So many keep a rank positive.
constexpr std::uint32_t generations = 1U << (31 - roster::index_bits);

} // namespace

std::string roster::name_of(peer_id peer) const {
  if (is_guest(peer)) return fmt::format("guest {}", rank_of(peer));
  if (!peer.is_foreign()) return std::to_string(peer.index);
  return fmt::format("job {:08x}/{}", global_name_of(peer).job >> 32, peer.rank_in_its_job());
}

std::optional<roster::peer_id> roster::add(const std::shared_ptr<service>& host) {
  const std::scoped_lock lock(mutex_);
  if (!host->accepting || (free_.empty() && seats_.size() >= max_guests)) return std::nullopt;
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

roster::peer_id roster::admit(const passport& foreigner) {
  const std::scoped_lock lock(mutex_);
  const peer_id fresh{first_ + static_cast<std::uint32_t>(seats_.size()),
                      peer_id::foreign_mark | static_cast<std::uint32_t>(foreigner.name.rank)};
  const auto [entry, is_new] = foreigners_.try_emplace(foreigner.name, fresh);
  if (is_new) seats_.emplace_back();
  passport& kept = passports_.obtain(entry->second, foreigner);
  if (kept.range < foreigner.range || kept.range == passport::reach::its_callees) kept = foreigner;
  return entry->second;
}

roster::passport roster::passport_of(peer_id foreigner) const {
  const std::scoped_lock lock(mutex_);
  return *passports_.find(foreigner);
}

/// The launcher's name for a job may be in use on other hosts, but rank 0's card has random bits.
std::uint64_t roster::name_job(transport::bootstrap& job) {
  if (job_name_ != 0) return job_name_;
  const std::string digest =
      transport::tcp::key::from_passphrase(job.place().job + job.card_of(0)).hex();
  std::uint64_t name = 0;
  std::from_chars(digest.data(), &digest[2 * sizeof name], name, 16);
  return job_name_ = name;
}

transport::global_name roster::global_name_of(peer_id rank) const {
  return rank.is_foreign() ? passport_of(rank).name : transport::global_name{job_name_, rank.index};
}

void roster::enrol(std::uint64_t context, senders those) {
  const std::scoped_lock lock(mutex_);
  if (senders_.size() >= next_sweep_) {
    std::erase_if(senders_, [](const auto& each) { return each.second.communicator.expired(); });
    next_sweep_ = 2 * senders_.size() + 16;
  }
  senders_[context] = std::move(those);
}

roster::senders roster::senders_on(std::uint64_t context) const {
  const std::scoped_lock lock(mutex_);
  const auto found = senders_.find(context);
  return found != senders_.end() ? found->second : senders{};
}

} // namespace herald::actors
