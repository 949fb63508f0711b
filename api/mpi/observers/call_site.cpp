#include "api/mpi/observers/call_site.hpp"

#include <unwind.h>

#include <deque>
#include <map>

#include <boost/unordered/unordered_flat_map.hpp>

#include "memory/os/per_thread.hpp"

namespace herald::mpi::observers {
namespace {

using site_key = std::pair<const char*, std::uintptr_t>;

/// What one thread knows without a lock.
struct site_cache {
  bool is_in_herald(std::uintptr_t address) {
    const auto [entry, is_new] = in_herald.try_emplace(address);
    if (is_new) entry->second = memory::code_place::of(address).is_in_herald();
    return entry->second;
  }

  boost::unordered_flat_map<std::uintptr_t, bool> in_herald;
  boost::unordered_flat_map<site_key, visited_site> sites;
};

struct site_table {
  std::mutex mutex;
  std::map<site_key, call_site> sites;
  std::optional<actors::profile_file> profile;
  std::deque<actors::site_totals> unrecorded; ///< With no profile, or no room in it.
  std::vector<site_cache> unused_caches;
};

/// Never destroyed, since exit handlers make calls too.
site_table& all_sites() {
  static auto* const table = new site_table;
  return *table;
}

/// A thread that ends leaves its totals to the next, so that the profile does not grow with threads
/// that come and go.
struct borrowed_cache {
  borrowed_cache() {
    const std::scoped_lock lock(all_sites().mutex);
    if (all_sites().unused_caches.empty()) return;
    cache = std::move(all_sites().unused_caches.back());
    all_sites().unused_caches.pop_back();
  }
  borrowed_cache(const borrowed_cache&) = delete;
  borrowed_cache& operator=(const borrowed_cache&) = delete;
  ~borrowed_cache() {
    const std::scoped_lock lock(all_sites().mutex);
    all_sites().unused_caches.push_back(std::move(cache));
  }

  site_cache cache;
};

std::uintptr_t first_address_outside_herald(site_cache& cache) {
  struct search {
    site_cache& cache;
    std::uintptr_t address;
  } state{cache, 0};
  const auto visit = [](_Unwind_Context* frame, void* context) {
    auto& [known, address] = *static_cast<search*>(context);
    address = _Unwind_GetIP(frame);
    return known.is_in_herald(address) ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &state);
  return state.address;
}

visited_site add_site(const site_key& key) {
  // The byte before a return address belongs to the call, and so to its line.
  const memory::code_place where = memory::code_place::of(key.second - 1);
  site_table& all = all_sites();
  const std::scoped_lock lock(all.mutex);
  const auto number = static_cast<std::uint32_t>(all.sites.size());
  const call_site& site =
      all.sites.try_emplace(key, call_site{key.first, where, number}).first->second;
  actors::site_totals* totals =
      all.profile ? all.profile->add(site.number, site.function, site.where) : nullptr;
  return {&site, totals != nullptr ? totals : &all.unrecorded.emplace_back()};
}

} // namespace

visited_site visit_site(const char* function, const void* return_address) {
  site_cache& cache = memory::per_thread<borrowed_cache>().cache;
  site_key key{function, reinterpret_cast<std::uintptr_t>(return_address)};
  if (cache.is_in_herald(key.second)) key.second = first_address_outside_herald(cache);
  const auto found = cache.sites.find(key);
  return found != cache.sites.end() ? found->second
                                    : cache.sites.emplace(key, add_site(key)).first->second;
}

void open_profile(const std::string& folder, const transport::job_place& place) {
  const std::scoped_lock lock(all_sites().mutex);
  all_sites().profile.emplace(folder, place);
}

void close_profile(std::int64_t now_ns) {
  const std::scoped_lock lock(all_sites().mutex);
  if (all_sites().profile) all_sites().profile->mark_ended(now_ns);
}

} // namespace herald::mpi::observers
