#include "api/tools/mpiexec/rank_map.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include <fmt/core.h>

#include "api/tools/mpiexec/host_names.hpp"

namespace herald::launcher {
namespace {

/// How many ranks the hosts hold when none takes more than `most`.
std::uint64_t capacity(const host_list& hosts, unsigned most = ~0U) {
  std::uint64_t sum = 0;
  for (const host& each : hosts) sum += std::min(each.slots, most);
  return sum;
}

/// How many whole rounds of one rank for each host that is not full can be dealt.
unsigned whole_rounds(const host_list& hosts, unsigned ranks) {
  unsigned low = 0;
  for (unsigned high = ranks; low < high;) {
    const unsigned middle = std::midpoint(high, low);
    if (capacity(hosts, middle) <= ranks) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

std::vector<unsigned> ranks_on_each(const host_list& hosts, unsigned ranks, map_by order) {
  const std::uint64_t slots = capacity(hosts);
  const auto fillings = static_cast<unsigned>(ranks / slots);
  auto left = static_cast<unsigned>(ranks % slots);
  const unsigned rounds = order == map_by::node ? whole_rounds(hosts, left) : 0;
  left -= static_cast<unsigned>(capacity(hosts, rounds));
  std::vector<unsigned> counts;
  for (const host& each : hosts) {
    const unsigned dealt = std::min(each.slots, rounds);
    const unsigned more = std::min({each.slots - dealt, left, order == map_by::node ? 1 : left});
    left -= more;
    counts.push_back(fillings * each.slots + dealt + more);
  }
  return counts;
}

std::string run_text(unsigned first, unsigned length) {
  return length == 1 ? std::to_string(first) : fmt::format("{}-{}", first, first + length - 1);
}

/// `0-3`, or with gaps `0-3,8-11,...,80-83`.
std::string runs_text(unsigned first, unsigned length, unsigned count, unsigned stride) {
  if (length == stride) return run_text(first, length * count);
  std::string text = run_text(first, length);
  if (count > 1) text += ',' + run_text(first + stride, length);
  if (count > 3) text += ",...";
  if (count > 2) text += ',' + run_text(first + (count - 1) * stride, length);
  return text;
}

const char* plural(unsigned count) {
  return count == 1 ? "" : "s";
}

} // namespace

rank_map::rank_map(const host_list& hosts, unsigned ranks, map_by order)
    : ranks_(ranks), order_(order), oversubscribed_(ranks > capacity(hosts)) {
  const std::vector<unsigned> counts = ranks_on_each(hosts, ranks, order);
  for (std::size_t next = 0; next < hosts.size() && counts[next] != 0;) {
    const unsigned count = counts[next];
    std::vector<std::string> names;
    for (; next < hosts.size() && counts[next] == count; ++next) names.push_back(hosts[next].name);
    groups_.push_back({fold_names(names), static_cast<unsigned>(names.size()), count, {}});
  }
  if (order == map_by::slot) {
    deal_by_slot();
  } else {
    deal_by_node();
  }
}

void rank_map::deal_by_slot() {
  unsigned next = 0;
  for (group& each : groups_) {
    const unsigned taken = each.hosts * each.ranks_each;
    each.stripes.push_back({next, 1, taken});
    next += taken;
  }
}

/// Rounds are alike until a group is full, so each such stretch is one stripe for every group.
void rank_map::deal_by_node() {
  std::vector<group*> open;
  open.reserve(groups_.size());
  for (group& each : groups_) open.push_back(&each);
  for (unsigned next = 0, done = 0; !open.empty();) {
    const unsigned until = std::ranges::min(open, {}, &group::ranks_each)->ranks_each;
    unsigned stride = 0;
    for (const group* each : open) stride += each->hosts;
    unsigned first = next;
    for (group* each : open) {
      each->stripes.push_back({first, until - done, stride});
      first += each->hosts;
    }
    next += (until - done) * stride;
    done = until;
    std::erase_if(open, [&](const group* each) { return each->ranks_each == done; });
  }
}

host_list rank_map::used_hosts() const {
  host_list hosts;
  for (const group& each : groups_) {
    for (std::string& name : expand_names(each.names))
      hosts.push_back({std::move(name), each.ranks_each});
  }
  return hosts;
}

std::vector<unsigned> rank_map::host_of_each_rank() const {
  std::vector<unsigned> host_of(ranks_);
  unsigned first_host = 0;
  for (const group& each : groups_) {
    const unsigned turn = turn_of(each);
    for (const auto& [first, rounds, stride] : each.stripes) {
      for (unsigned round = 0; round < rounds; ++round) {
        for (unsigned i = 0; i < each.hosts * turn; ++i)
          host_of[first + round * stride + i] = first_host + i / turn;
      }
    }
    first_host += each.hosts;
  }
  return host_of;
}

std::string rank_map::text() const {
  std::string lines;
  unsigned hosts = 0;
  for (const group& each : groups_) {
    hosts += each.hosts;
    lines += fmt::format("{}: rank{}", each.names, plural(each.hosts * each.ranks_each));
    char separator = ' ';
    for (const auto& [first, rounds, stride] : each.stripes) {
      lines += separator + runs_text(first, each.hosts * turn_of(each), rounds, stride);
      separator = ',';
    }
    lines += each.hosts == 1 ? "\n" : fmt::format(" ({} at a time)\n", turn_of(each));
  }
  return fmt::format("{} rank{} on {} host{}, by {}\n{}", ranks_, plural(ranks_), hosts,
                     plural(hosts), order_ == map_by::slot ? "slot" : "node", lines);
}

} // namespace herald::launcher
