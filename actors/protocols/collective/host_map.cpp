#include "actors/protocols/collective/host_map.hpp"

#include <numeric>
#include <ranges>

#include <boost/unordered/unordered_flat_map.hpp>

namespace herald::actors {

std::shared_ptr<const host_map> host_map::of(const group& members, const memory::run_list& hosts) {
  if (hosts.empty()) return nullptr;
  const auto size = static_cast<std::size_t>(members.size());
  boost::unordered_flat_map<int, int> numbers;
  std::vector<int> host_of;
  std::vector<int> leaders;
  host_of.reserve(size);
  for (int rank = 0; rank < members.size(); ++rank) {
    const auto index = static_cast<int>(members.peer(rank).index);
    if (index >= hosts.size()) return nullptr;
    const auto [entry, is_new] = numbers.try_emplace(hosts[index], std::ssize(leaders));
    if (is_new) leaders.push_back(rank);
    host_of.push_back(entry->second);
  }
  if (leaders.size() <= 1 || leaders.size() == size) return nullptr;

  std::vector<int> starts(leaders.size() + 1);
  for (const int host : host_of) ++starts[static_cast<std::size_t>(host) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> next = starts;
  std::vector<int> ranks(size);
  for (int rank = 0; const int host : host_of)
    ranks[static_cast<std::size_t>(next[static_cast<std::size_t>(host)]++)] = rank++;
  using memory::run_list;
  return std::make_shared<const host_map>(host_map{run_list(host_of), run_list(ranks),
                                                   run_list(starts), run_list(leaders),
                                                   std::ranges::is_sorted(host_of)});
}

int host_map::place_of(int rank) const {
  const int host = host_of(rank);
  return *std::ranges::partition_point(std::views::iota(start_of(host), start_of(host + 1)),
                                       [&](int place) { return ranks[place] < rank; });
}

} // namespace herald::actors
