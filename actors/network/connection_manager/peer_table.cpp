#include "actors/network/connection_manager/peer_table.hpp"

#include <algorithm>
#include <charconv>
#include <functional>

#include <fmt/core.h>

namespace herald::actors {
namespace {

/// So many keep a rank positive.
constexpr std::uint32_t generations = 1U << (31 - client_ids::index_bits);

bool has_departed(peer_id peer, const peer_failure& how) {
  return peer.is_external() && how.kind == outcome::peer_closed;
}

} // namespace

std::string peer_table::name_of(peer_id peer) const {
  if (!peer.is_external()) return std::to_string(peer.index);
  return fmt::format("job {:08x}/{}", global_name_of(peer).job >> 32, peer.rank_in_its_job());
}

void peer_table::keep_link_to(peer_id peer) {
  const std::scoped_lock lock(mutex_);
  if (is_rank(peer)) kept_links_.insert(peer.index);
}

bool peer_table::may_close_link_to(peer_id peer) const {
  const std::scoped_lock lock(mutex_);
  return is_rank(peer) && !kept_links_.contains(peer.index);
}

std::optional<peer_id> peer_table::add(const std::shared_ptr<service>& host,
                                       std::shared_ptr<const transport::client_identity> identity) {
  const std::scoped_lock lock(mutex_);
  if (!host->accepting || (free_.empty() && slots_.size() >= client_ids::max_count))
    return std::nullopt;
  auto place = static_cast<std::uint32_t>(slots_.size());
  if (free_.empty()) {
    slots_.emplace_back();
  } else {
    std::ranges::pop_heap(free_, std::greater());
    place = free_.back();
    free_.pop_back();
  }
  slots_[place].host = host;
  slots_[place].identity = std::move(identity);
  return peer_id{job_size_ + place, slots_[place].generation};
}

std::shared_ptr<peer_table::service> peer_table::service_of(peer_id client) const {
  const std::scoped_lock lock(mutex_);
  return host_of(client);
}

std::shared_ptr<const transport::client_identity> peer_table::identity_of(peer_id client) const {
  const std::scoped_lock lock(mutex_);
  return host_of(client) ? slots_[client.index - job_size_].identity : nullptr;
}

std::shared_ptr<peer_table::service> peer_table::host_of(peer_id client) const {
  const std::size_t place = client.index - job_size_;
  return place < slots_.size() && slots_[place].generation == client.generation ? slots_[place].host
                                                                                : nullptr;
}

std::vector<peer_id> peer_table::clients_of(const service& host) const {
  const std::scoped_lock lock(mutex_);
  std::vector<peer_id> found;
  for (std::uint32_t place = 0; place < slots_.size(); ++place) {
    if (slots_[place].host.get() == &host)
      found.push_back({job_size_ + place, slots_[place].generation});
  }
  return found;
}

std::shared_ptr<void> peer_table::lease_on(peer_id client) {
  const std::uint32_t place = client.index - job_size_;
  return {nullptr, [this, place](void* /*nothing*/) {
            const std::scoped_lock last_lock(mutex_);
            free_.push_back(place);
            std::ranges::push_heap(free_, std::greater());
          }};
}

peer_id peer_table::admit(const peer_record& external) {
  const std::scoped_lock lock(mutex_);
  const peer_id fresh{job_size_ + client_ids::max_count + externals_met_,
                      peer_id::external_mark | static_cast<std::uint32_t>(external.name.rank)};
  const auto [entry, is_new] = externals_.try_emplace(external.name, fresh);
  if (is_new) ++externals_met_;
  peer_record& kept = records_.obtain(entry->second, external);
  if (kept.range < external.range || kept.range == peer_record::reach::its_callees) kept = external;
  return entry->second;
}

peer_table::peer_record peer_table::record_of(peer_id external) const {
  const std::scoped_lock lock(mutex_);
  const peer_record* found = records_.find(external);
  return found != nullptr
             ? *found
             : peer_record{
                   {external.index, external.rank_in_its_job()}, peer_record::reach::all_hosts, {}};
}

/// One that has only just left may be in a group whose communicator is being made.
void peer_table::forget_departed(const std::function<std::set<peer_id>()>& in_use) {
  constexpr std::size_t least_batch = 64;
  std::unique_lock lock(mutex_);
  if (departed_.size() < departed_before_ + std::max(least_batch, departed_before_ / 4)) return;
  lock.unlock();
  const std::set<peer_id> members = in_use();
  lock.lock();
  std::size_t place = 0;
  std::erase_if(departed_, [&](peer_id each) {
    if (place++ >= departed_before_ || members.contains(each)) return false;
    externals_.erase(records_.find(each)->name);
    records_.erase(each);
    endings_.erase(each);
    return true;
  });
  departed_before_ = departed_.size();
}

/// The launcher's name for a job may be in use on other hosts, but rank 0's address list has random
/// bits.
std::uint64_t peer_table::name_job(transport::bootstrap& job) {
  if (job_name_ != 0) return job_name_;
  const std::string digest =
      transport::secret_key::from_passphrase(job.place().job + job.addresses_of(0)).hex();
  std::uint64_t name = 0;
  std::from_chars(digest.data(), &digest[2 * sizeof name], name, 16);
  return job_name_ = name;
}

transport::global_name peer_table::global_name_of(peer_id rank) const {
  return rank.is_external() ? record_of(rank).name : transport::global_name{job_name_, rank.index};
}

void peer_table::enrol(std::uint64_t context, senders those) {
  const std::scoped_lock lock(mutex_);
  if (senders_.size() >= next_sweep_) {
    std::erase_if(senders_, [](const auto& each) { return each.second.communicator.expired(); });
    next_sweep_ = 2 * senders_.size() + 16;
  }
  senders_[context] = std::move(those);
}

peer_table::senders peer_table::senders_on(std::uint64_t context) const {
  const std::scoped_lock lock(mutex_);
  const auto found = senders_.find(context);
  return found != senders_.end() ? found->second : senders{};
}

const peer_failure& peer_table::keep(const peer_failure& failure) {
  const std::scoped_lock lock(mutex_);
  const peer_id peer = failure.peer;
  if (!is_client(peer) && !has_departed(peer, failure)) return failures_.emplace_back(failure);
  const std::uint32_t rank = is_client(peer) ? ~0U : peer.rank_in_its_job();
  return shared_failures_.try_emplace({failure.kind, failure.cause, rank}, failure).first->second;
}

void peer_table::record_loss(peer_id peer, const peer_failure& kept) {
  const std::scoped_lock lock(mutex_);
  if (is_client(peer)) {
    slots_[peer.index - job_size_] = {nullptr, (peer.generation + 1) % generations};
  } else {
    endings_.emplace(peer, ending{&kept});
    if (has_departed(peer, kept)) departed_.push_back(peer);
  }
}

const peer_failure& peer_table::confirm(peer_id lost) {
  const std::scoped_lock lock(mutex_);
  ending& found = endings_.at(lost);
  found.is_confirmed = has_confirmed_ = true;
  return *found.failure;
}

const peer_failure* peer_table::failure_of(peer_id peer) const {
  const std::scoped_lock lock(mutex_);
  if (is_client(peer)) return host_of(peer) ? nullptr : &not_connected_;
  if (peer.is_external() && records_.find(peer) == nullptr) return &not_connected_;
  const auto found = endings_.find(peer);
  return found != endings_.end() ? found->second.failure : nullptr;
}

const peer_failure* peer_table::find_confirmed(peer_id peer) const {
  const std::scoped_lock lock(mutex_);
  const auto found = endings_.find(peer);
  return found != endings_.end() && found->second.is_confirmed ? found->second.failure : nullptr;
}

} // namespace herald::actors
