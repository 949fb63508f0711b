#include "actors/protocols/collective/host_map.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace herald::actors {

std::shared_ptr<const host_map> host_map::of(const group& members,
                                             std::span<const unsigned> hosts) {
  if (hosts.empty()) return nullptr;
  host_map made{};
  std::unordered_map<unsigned, int> numbers;
  for (int rank = 0; rank < members.size(); ++rank) {
    const std::uint32_t index = members.peer(rank).index;
    if (index >= hosts.size()) return nullptr;
    made.hosts.push_back(numbers.try_emplace(hosts[index], std::ssize(numbers)).first->second);
  }
  if (numbers.size() <= 1 || numbers.size() == made.hosts.size()) return nullptr;

  made.in_rank_order = std::ranges::is_sorted(made.hosts);
  made.ranks.resize(made.hosts.size());
  std::iota(made.ranks.begin(), made.ranks.end(), 0);
  std::ranges::sort(made.ranks, {}, [&](int rank) { return std::pair(made.host_of(rank), rank); });
  made.starts.resize(numbers.size() + 1);
  for (const int host : made.hosts) ++made.starts[static_cast<std::size_t>(host) + 1];
  std::partial_sum(made.starts.begin(), made.starts.end(), made.starts.begin());
  return std::make_shared<const host_map>(std::move(made));
}

} // namespace herald::actors
