#include "api/tools/watch/summary.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "api/tools/watch/activity.hpp"
#include "api/tools/watch/table.hpp"
#include "memory/encoding/text.hpp"

namespace herald::watch {
namespace {

using actors::snapshot;
using std::chrono::nanoseconds;

constexpr std::size_t max_rows = 16;
constexpr std::size_t max_calls = 3;

std::span<const memory::sample> samples_of(const snapshot& runtime, const char* scope,
                                           const char* name) {
  const memory::series* all = runtime.counters.find(scope, name);
  return all != nullptr ? std::span(all->samples) : std::span<const memory::sample>();
}

struct rank_times {
  unsigned rank;
  nanoseconds ran{};
  nanoseconds waited{};
  std::map<std::string, nanoseconds> by_call{};

  void add(const std::string& call, nanoseconds time) {
    by_call[call] += time;
    waited += time;
  }

  std::vector<std::string> row() const {
    std::vector<std::pair<std::string, nanoseconds>> calls(by_call.begin(), by_call.end());
    std::ranges::sort(calls, std::greater(), [](const auto& each) { return each.second; });
    std::vector<std::string> longest;
    for (const auto& [call, time] : std::span(calls).first(std::min(calls.size(), max_calls)))
      longest.push_back(call + " " + time_text(time));
    return {std::to_string(rank), time_text(ran), time_text(waited),
            fmt::format("{}%", 100 * waited / std::max(ran, nanoseconds(1))),
            fmt::format("{}", fmt::join(longest, ", "))};
  }
};

/// The rank that waits least is the one that the rest wait for, unless all are much alike.
std::string straggler_text(const std::vector<rank_times>& ranks) {
  if (ranks.size() < 2) return {};
  const rank_times& least = *std::ranges::min_element(ranks, {}, &rank_times::waited);
  nanoseconds lead{};
  for (const rank_times& each : ranks) lead += each.waited - least.waited;
  lead /= std::ssize(ranks) - 1;
  if (lead * 20 < least.ran) return "No rank held the others up for long.\n";
  return fmt::format("The others waited for rank {}: on average {} longer than it did.\n",
                     least.rank, time_text(lead));
}

std::string waits_text(const std::vector<snapshot>& runtimes) {
  std::map<unsigned, rank_times> by_rank;
  for (const snapshot& each : runtimes) {
    rank_times& times = by_rank.try_emplace(each.who.rank, rank_times{each.who.rank}).first->second;
    times.ran += each.since(each.who.started_at_ns);
    for (const memory::sample& call : samples_of(each, "call", "waited_seconds"))
      times.add(memory::printable(call.key), nanoseconds(call.value));
    for (const waiter_entry& cut_short : each.waiters()) {
      if (!cut_short.is(waiter_entry::polling))
        times.add(call_text(cut_short), each.since(cut_short.since_ns));
    }
  }
  std::vector<rank_times> shown;
  shown.reserve(by_rank.size());
  for (const auto& [rank, times] : by_rank) shown.push_back(times);
  const std::string straggler = straggler_text(shown);
  std::string title = "Where ranks waited";
  if (shown.size() > max_rows) { // Those that waited least are the ones that the rest waited for.
    std::ranges::sort(shown, std::greater(), &rank_times::waited);
    shown.erase(shown.begin() + max_rows / 2, shown.end() - max_rows / 2);
    title += fmt::format(" (the {0} that waited most and the {0} that waited least)", max_rows / 2);
  }
  table rows{{"rank", "ran", "waited", "share", "longest in"}};
  for (const rank_times& each : shown) rows.push_back(each.row());
  return title + '\n' + laid_out(rows) + straggler;
}

struct flow {
  std::string from;
  std::string to;
  std::string transport = "shm"; ///< What goes through mappings needs no link.
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

std::vector<flow> flows_in(const std::vector<snapshot>& runtimes) {
  // Numbers sort by length.
  std::map<std::tuple<std::size_t, std::string, std::size_t, std::string>, flow> flows;
  const auto between = [&](const std::string& from, const std::string& to) -> flow& {
    return flows.try_emplace({from.size(), from, to.size(), to}, flow{from, to}).first->second;
  };
  for (const snapshot& each : runtimes) {
    const std::string own = std::to_string(each.who.rank);
    for (const auto& [unit, total] :
         {std::pair{"messages", &flow::messages}, {"bytes", &flow::bytes}}) {
      for (const std::string way :
           {"sent_eager_", "sent_rendezvous_", "sent_mapped_", "received_mapped_"}) {
        for (const memory::sample& peer : samples_of(each, "peer", (way + unit).c_str()))
          (way.starts_with("sent") ? between(own, peer.key) : between(peer.key, own)).*total +=
              peer.value;
      }
    }
    for (const memory::sample& peer : samples_of(each, "peer", "transport")) {
      if (!peer.text.empty()) between(own, peer.key).transport = peer.text;
    }
  }
  std::vector<flow> used;
  for (const auto& [key, each] : flows) {
    if (each.messages != 0) used.push_back(each);
  }
  return used;
}

std::string traffic_text(const std::vector<snapshot>& runtimes) {
  std::vector<flow> flows = flows_in(runtimes);
  if (flows.empty()) return "No rank sent a message.\n";
  std::string title = "Who talked to whom";
  if (flows.size() > max_rows) {
    title += fmt::format(" (the {} of {} pairs that sent most)", max_rows, flows.size());
    std::ranges::stable_sort(flows, std::greater(),
                             [](const flow& each) { return std::pair(each.bytes, each.messages); });
    flows.erase(flows.begin() + max_rows, flows.end());
  }
  table rows{{"from", "to", "messages", "bytes", "over"}};
  for (const flow& each : flows) {
    rows.push_back({memory::printable(each.from), memory::printable(each.to),
                    std::to_string(each.messages), bytes_text(each.bytes),
                    memory::printable(each.transport)});
  }
  return title + '\n' + laid_out(rows);
}

} // namespace

std::string summary_text(const std::vector<snapshot>& runtimes) {
  return waits_text(runtimes) + '\n' + traffic_text(runtimes);
}

} // namespace herald::watch
