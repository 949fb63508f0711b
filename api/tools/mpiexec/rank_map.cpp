#include "api/tools/mpiexec/rank_map.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include <fmt/core.h>

#include "api/tools/mpiexec/host_names.hpp"
#include "api/tools/mpiexec/usage_error.hpp"

namespace herald::launcher {
namespace {

/// Deals up to `ranks` in rounds, in each of which host `i` takes `turn(i)` until it has `most(i)`.
/// Only whole rounds are dealt.
template <class Turn, class Most>
std::vector<unsigned> whole_rounds(std::size_t hosts, unsigned ranks, Turn turn, Most most) {
  const auto after = [&](std::uint64_t rounds, std::size_t i) {
    return static_cast<unsigned>(std::min<std::uint64_t>(rounds * turn(i), most(i)));
  };
  unsigned low = 0;
  for (unsigned high = ranks; low < high;) {
    const unsigned middle = std::midpoint(high, low);
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < hosts; ++i) sum += after(middle, i);
    if (sum <= ranks) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  std::vector<unsigned> counts(hosts);
  for (std::size_t i = 0; i < hosts; ++i) counts[i] = after(low, i);
  return counts;
}

std::vector<unsigned> ranks_on_each(const host_list& hosts, unsigned ranks, unsigned turn) {
  std::vector<unsigned> counts = whole_rounds(
      hosts.size(), ranks, [&](std::size_t i) { return hosts[i].slots; },
      [&](std::size_t i) { return hosts[i].max_slots; });
  unsigned left = ranks - std::reduce(counts.begin(), counts.end());
  const auto room = [&](std::size_t i) {
    return std::min(hosts[i].slots, hosts[i].max_slots - counts[i]);
  };
  const std::vector<unsigned> more =
      whole_rounds(hosts.size(), left, [&](std::size_t /*host*/) { return turn; }, room);
  left -= std::reduce(more.begin(), more.end());
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const unsigned last = std::min({room(i) - more[i], turn, left});
    left -= last;
    counts[i] += more[i] + last;
  }
  if (left != 0) {
    throw usage_error(fmt::format("{} ranks do not fit {} host{} with room for {}", ranks,
                                  hosts.size(), hosts.size() == 1 ? "" : "s", ranks - left));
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

const char* plural(std::size_t count) {
  return count == 1 ? "" : "s";
}

} // namespace

rank_map::rank_map(const host_list& hosts, unsigned ranks, dealing rule)
    : ranks_(ranks), manner_(rule.ranking == 1 ? "by node" : "by slot") {
  const std::vector<unsigned> counts = ranks_on_each(hosts, ranks, rule.mapping);
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    if (counts[i] == 0) continue;
    oversubscribed_ |= counts[i] > hosts[i].slots;
    const unsigned turn =
        std::min({rule.ranking, counts[i], rule.goes_round ? hosts[i].slots : unlimited});
    if (hosts_.empty() || hosts_.back().slots != counts[i] || groups_.back().turn != turn)
      groups_.push_back({static_cast<unsigned>(hosts_.size()), 0, turn, {}});
    ++groups_.back().hosts;
    hosts_.emplace_back(hosts[i]).slots = counts[i];
  }
  deal();
}

rank_map::rank_map(const host_list& hosts, std::span<const int> host_of)
    : ranks_(static_cast<unsigned>(host_of.size())), manner_("as listed") {
  std::vector<unsigned> places(hosts.size(), unlimited);
  for (unsigned first = 0, end = 1; first < ranks_; first = end++) {
    while (end < ranks_ && host_of[end] == host_of[first]) ++end;
    const auto index = static_cast<std::size_t>(host_of[first]);
    unsigned& place = places[index];
    if (place == unlimited) {
      place = static_cast<unsigned>(hosts_.size());
      hosts_.emplace_back(hosts[index]).slots = 0;
      groups_.push_back({place, 1, 0, {}});
    }
    groups_[place].stripes.push_back({first, end - first, 1, end - first});
    hosts_[place].slots += end - first;
    oversubscribed_ |= hosts_[place].slots > hosts[index].slots;
    if (hosts_[place].slots > hosts[index].max_slots) {
      throw usage_error(fmt::format("{} has room for only {} rank{}", hosts[index].name,
                                    hosts[index].max_slots, plural(hosts[index].max_slots)));
    }
  }
}

/// Rounds are alike until a group has less than a turn left, so each such stretch is one stripe for
/// every group.
void rank_map::deal() {
  struct open_group {
    group* hosts;
    unsigned left; ///< For each of them.

    unsigned turn() const { return std::min(hosts->turn, left); }
  };
  std::vector<open_group> open;
  open.reserve(groups_.size());
  for (group& each : groups_) open.push_back({&each, hosts_[each.first_host].slots});
  for (unsigned next = 0; !open.empty();) {
    unsigned rounds = unlimited;
    unsigned stride = 0;
    for (const open_group& each : open) {
      rounds = std::min(rounds, each.left / each.turn());
      stride += each.hosts->hosts * each.turn();
    }
    unsigned first = next;
    for (open_group& each : open) {
      const unsigned turn = each.turn();
      each.hosts->stripes.push_back({first, turn, rounds, stride});
      first += each.hosts->hosts * turn;
      each.left -= rounds * turn;
    }
    next += rounds * stride;
    std::erase_if(open, [](const open_group& each) { return each.left == 0; });
  }
}

std::vector<int> rank_map::host_of_each_rank() const {
  std::vector<int> host_of(ranks_);
  for (const group& each : groups_) {
    for (const auto& [first, turn, rounds, stride] : each.stripes) {
      for (unsigned round = 0; round < rounds; ++round) {
        for (unsigned i = 0; i < each.hosts * turn; ++i)
          host_of[first + round * stride + i] = static_cast<int>(each.first_host + i / turn);
      }
    }
  }
  return host_of;
}

std::string rank_map::text() const {
  std::string lines;
  for (const group& each : groups_) {
    std::vector<std::string> names;
    for (const host& member : std::span(hosts_).subspan(each.first_host, each.hosts))
      names.push_back(member.name);
    lines += fmt::format("{}: rank{}", fold_names(names),
                         plural(std::size_t{each.hosts} * hosts_[each.first_host].slots));
    char separator = ' ';
    for (const auto& [first, turn, rounds, stride] : each.stripes) {
      lines += separator + runs_text(first, each.hosts * turn, rounds, stride);
      separator = ',';
    }
    const unsigned last_turn = each.stripes.back().turn;
    if (each.hosts > 1) {
      lines +=
          fmt::format(" ({} at a time{})", each.turn,
                      last_turn != each.turn ? fmt::format(", and {} at last", last_turn) : "");
    }
    lines += '\n';
  }
  return fmt::format("{} rank{} on {} host{}, {}\n{}", ranks_, plural(ranks_), hosts_.size(),
                     plural(hosts_.size()), manner_, lines);
}

} // namespace herald::launcher
