#include "transport/verbs/memory_domain.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <bit>
#include <fstream>
#include <limits>

#include "transport/verbs/registration_costs.hpp"

namespace herald::transport::verbs {
namespace {

/// The kernel heeds capabilities only there. It is the one that maps all users.
bool is_in_first_user_namespace() {
  std::uint64_t inside = 0;
  std::uint64_t outside = 0;
  std::uint64_t count = 0;
  std::ifstream map("/proc/self/uid_map");
  return !(map >> inside >> outside >> count) || count == std::numeric_limits<uid_t>::max();
}

} // namespace

std::size_t lockable_bytes() {
  __user_cap_header_struct self{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> rights{};
  ::syscall(SYS_capget, &self, rights.data());
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  const bool is_exempt =
      (rights[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0 && is_in_first_user_namespace();
  return is_exempt ? std::numeric_limits<std::size_t>::max() : limit.rlim_cur;
}

memory_domain::memory_domain(std::vector<port> rails, std::size_t budget_bytes)
    : rails_(std::move(rails)), budget_bytes_(budget_bytes) {
  for (const port& each : rails_) {
    ibv_pd* const domain =
        domains_.emplace_back(own(ibv().alloc_pd(each.context.get()), "making a protection domain"))
            .get();
    windows_.emplace_back(each, domain);
    // It follows the page tables, so it cannot go stale. It has no key for peers.
    ibv_mr* const whole =
        each.limits.pages_on_demand
            ? ibv().reg_mr(domain, nullptr, SIZE_MAX, IBV_ACCESS_ON_DEMAND | IBV_ACCESS_LOCAL_WRITE)
            : nullptr;
    whole_memory_.emplace_back(owned<ibv_mr>(whole));
  }
}

void memory_domain::open(const counters& meters, memory::registration_cache& cache,
                         const options& settings) {
  meters_.emplace(meters);
  cache_ = &cache;
  answers_while_away_ = settings.answers_while_away;
  cache.set_limit(std::min(settings.cache_bytes, budget_bytes_ / 2));
}

void memory_domain::close() {
  if (cache_ != nullptr) cache_->set_limit(0);
}

memory::remote_key memory_domain::expose(std::span<std::byte> bytes, memory::remote_access rights) {
  constexpr unsigned to_read = IBV_ACCESS_REMOTE_READ;
  constexpr unsigned to_write = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE;
  constexpr std::array<unsigned, 4> masks{0, to_read, to_write, to_read | to_write};
  if (bytes.empty()) return {};
  auto made = std::make_shared<std::array<registration, memory::max_adapters>>();
  memory::remote_address place{reinterpret_cast<std::uintptr_t>(bytes.data())};
  for (unsigned rail = 0; rail < size(); ++rail) {
    const registration& region = made->at(rail) =
        pin(rail, bytes, masks.at(static_cast<std::size_t>(rights)));
    if (!region) return {};
    place.keys.at(rail) = region->rkey;
  }
  return {place, std::move(made)};
}

unsigned memory_domain::rails_for(std::size_t message_bytes) const {
  return rails_worth_registering(message_bytes,
                                 size() - static_cast<unsigned>(std::popcount(down_rails_.load())),
                                 rails_.front().megabits);
}

bool memory_domain::fits_window(std::span<std::byte> message) const {
  return windows_.front().work() && cache_->can_keep(message);
}

bool memory_domain::pays_to_expose(std::span<std::byte> message) const {
  return fits_window(message) || rails_for(message.size()) != 0;
}

bool memory_domain::is_slow_to_expose(std::span<std::byte> message) const {
  return answers_while_away_ && !fits_window(message);
}

memory::remote_key memory_domain::expose_message(std::span<std::byte> message) {
  unsigned worth_pinning = std::max(rails_for(message.size()), 1U);
  auto keys =
      std::make_shared<std::array<std::shared_ptr<const std::uint32_t>, memory::max_adapters>>();
  memory::remote_address place{reinterpret_cast<std::uintptr_t>(message.data())};
  for (unsigned rail = 0; rail < size(); ++rail) {
    if (!is_up(rail)) continue;
    auto& key = keys->at(rail) = open_window(rail, message);
    if (!key && worth_pinning != 0) {
      const registration region = pin(rail, message, IBV_ACCESS_REMOTE_READ | relaxed_order);
      if (!region) break;
      key = {region, &region->rkey};
      --worth_pinning;
    }
    if (key) place.keys.at(rail) = *key;
  }
  return {place, std::move(keys)};
}

/// Gives the window's key, or null if there can be none.
std::shared_ptr<const std::uint32_t> memory_domain::open_window(unsigned rail,
                                                                std::span<std::byte> message) {
  const registration region = windows_[rail].work() ? keep(rail, message) : nullptr;
  if (!region || (!rails_[rail].limits.checks_window_bounds && region->length != message.size()))
    return nullptr;
  ibv_mw* const window = windows_[rail].open(*region, message);
  if (window == nullptr) return nullptr;
  return {&window->rkey, [self = shared_from_this(), rail, region, window](auto /*key*/) {
            if (!self->origin_.in_child()) self->windows_[rail].close(*region, window);
          }};
}

memory_domain::registration memory_domain::pin(unsigned rail, std::span<std::byte> bytes,
                                               unsigned access) {
  ibv_mr* region = try_to_pin(rail, bytes, access);
  if (region == nullptr && errno == ENOMEM && bytes.size() <= budget_bytes_ && cache_->clear())
    region = try_to_pin(rail, bytes, access);
  if (region == nullptr) {
    meters_->refused_registrations.add_shared();
    return nullptr;
  }
  meters_->registrations.add_shared();
  meters_->registered_bytes.add_shared(bytes.size());
  return {region, [self = shared_from_this()](ibv_mr* ended) { self->unpin(ended); }};
}

ibv_mr* memory_domain::try_to_pin(unsigned rail, std::span<std::byte> bytes, unsigned access) {
  ibv_mr* region = nullptr;
  errno = ENOMEM;
  if (pinned_bytes_.fetch_add(bytes.size()) + bytes.size() <= budget_bytes_)
    region = ibv().reg_mr(domain_of(rail), bytes.data(), bytes.size(), static_cast<int>(access));
  if (region == nullptr) pinned_bytes_ -= bytes.size();
  return region;
}

/// A forked child shares the device's descriptor, and would end its parent's registration.
void memory_domain::unpin(ibv_mr* region) {
  if (origin_.in_child()) return;
  const std::size_t bytes = region->length;
  releaser()(region);
  pinned_bytes_ -= bytes;
  meters_->registered_bytes.add_shared(-bytes);
}

memory_domain::registration memory_domain::find_kept(unsigned rail, const std::byte* address) {
  const registration kept = keep(rail, {address, 1});
  return kept ? kept : whole_memory_[rail];
}

/// Memory that is pinned only for reading could be replaced by a copy when it is written to.
memory_domain::registration memory_domain::keep(unsigned rail, std::span<const std::byte> bytes) {
  const unsigned access = IBV_ACCESS_LOCAL_WRITE | relaxed_order |
                          (rails_[rail].limits.has_windows ? IBV_ACCESS_MW_BIND : 0);
  const memory::registration_cache::block found = cache_->find(
      bytes, rail, [&](std::span<std::byte> blocks) { return pin(rail, blocks, access); });
  if (found.was_kept) meters_->cache_hits.add_shared();
  return std::static_pointer_cast<const ibv_mr>(found.made);
}

} // namespace herald::transport::verbs
