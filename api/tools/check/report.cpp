#include "api/tools/check/report.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "api/tools/watch/formatting.hpp"

namespace herald::check {
namespace {

/// A quarter of the limit may hold kept registrations, and by default they take 256 MiB.
constexpr std::uint64_t least_good_memlock_bytes = 1 << 30;

constexpr double outlier_factor = 2;

/// With more pairs on a path, only the outliers are listed.
constexpr std::size_t most_listed_pairs = 28;

double median_of(const std::vector<const pair_result*>& pairs, double pair_result::* figure) {
  std::vector<double> values;
  values.reserve(pairs.size());
  for (const pair_result* each : pairs) values.push_back(each->*figure);
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::string table_row(std::string_view name, std::string_view transport, double latency_seconds,
                      double bytes_per_second) {
  return fmt::format("  {:<44} {:<6} {:9.1f} us {:9.0f} MB/s", name, transport,
                     latency_seconds * 1e6, bytes_per_second / 1e6);
}

} // namespace

report::report(results found) : found_(std::move(found)) {
  std::ranges::sort(found_.hosts, {}, &host_facts::rank);
  for (const pair_result& each : found_.pairs) {
    if (std::ranges::count(paths_, each.path) == 0) paths_.push_back(each.path);
    if (each.fault.empty()) groups_[{each.path, each.transport}].pairs.push_back(&each);
  }
  for (auto& [key, each] : groups_) {
    each.latency_seconds = median_of(each.pairs, &pair_result::latency_seconds);
    each.bytes_per_second = median_of(each.pairs, &pair_result::bytes_per_second);
  }
  compare_hosts();
  for (const std::string& path : paths_) blame(path);
  for (const host_facts& host : found_.hosts) {
    for (const std::string& each : host.warnings)
      faults_.push_back(fmt::format("{} warns on {}", name_of(host.rank), each));
  }
}

std::string report::name_of(int rank) const {
  return fmt::format("{} (rank {})",
                     std::ranges::lower_bound(found_.hosts, rank, {}, &host_facts::rank)->name,
                     rank);
}

std::string report::name_of(const pair_result& pair) const {
  return name_of(pair.from) + " and " + name_of(pair.to);
}

/// Empty if it is none.
std::string report::outlier_mark(const pair_result& pair) const {
  if (!pair.fault.empty()) return {};
  const group& usual = groups_.at({pair.path, pair.transport});
  if (usual.pairs.size() < 3) return {};
  if (pair.bytes_per_second * outlier_factor < usual.bytes_per_second)
    return fmt::format("{:.0f}% of the median bandwidth",
                       100 * pair.bytes_per_second / usual.bytes_per_second);
  if (pair.latency_seconds > outlier_factor * usual.latency_seconds)
    return fmt::format("{:.1f} times the median latency",
                       pair.latency_seconds / usual.latency_seconds);
  return {};
}

void report::compare_hosts() {
  std::size_t most_rails = 0;
  for (const host_facts& host : found_.hosts) most_rails = std::max(most_rails, host.rails.size());
  for (const host_facts& host : found_.hosts) {
    const std::string name = name_of(host.rank);
    if (!host.verbs_trouble.empty()) {
      faults_.push_back(fmt::format("{} cannot use RDMA: {}", name, host.verbs_trouble));
    } else if (host.rails.size() < most_rails) {
      faults_.push_back(fmt::format(
          "{} has {} of the {} rails that others have{}{}", name, host.rails.size(), most_rails,
          host.unused_ports.empty() ? "" : ": ", fmt::join(host.unused_ports, "; ")));
    }
    if (!host.rails.empty() && host.memlock_bytes < least_good_memlock_bytes) {
      faults_.push_back(fmt::format(
          "{} has a memlock limit of {}, which slows large transfers. Set ulimit -l to unlimited",
          name, watch::bytes_text(host.memlock_bytes)));
    }
  }
  for (std::size_t index = 0; index < most_rails; ++index) compare_rail(index);
}

/// Names the hosts that differ from most, or in a tie from the first.
void report::compare_rail(std::size_t index) {
  using property = std::function<std::string(const rail_facts&)>;
  for (const property& value_of : std::initializer_list<property>{
           [](const rail_facts& rail) { return fmt::format("an MTU of {}", rail.mtu_bytes); },
           [](const rail_facts& rail) { return fmt::format("{} Mb/s", rail.megabits_per_second); },
           [](const rail_facts& rail) { return "a GID or LID for " + rail.fabric; }}) {
    std::map<std::string, unsigned> counts;
    std::string usual;
    for (const host_facts& host : found_.hosts) {
      if (index >= host.rails.size()) continue;
      const std::string value = value_of(host.rails[index]);
      if (++counts[value] > counts[usual]) usual = value;
    }
    for (const host_facts& host : found_.hosts) {
      if (index >= host.rails.size() || value_of(host.rails[index]) == usual) continue;
      faults_.push_back(fmt::format("{} of {} has {}, where others have {}", host.rails[index].port,
                                    name_of(host.rank), value_of(host.rails[index]), usual));
    }
  }
}

/// A host all of whose pairs are bad stands for them, unless that holds for all hosts.
void report::blame(const std::string& path) {
  struct tally {
    std::size_t pairs = 0;
    std::size_t slow = 0;
    std::vector<const pair_result*> failed;
  };
  std::map<int, tally> by_host;
  for (const pair_result& each : found_.pairs) {
    if (each.path != path) continue;
    for (tally* host : {&by_host[each.from], &by_host[each.to]}) {
      ++host->pairs;
      if (!outlier_mark(each).empty()) ++host->slow;
      if (!each.fault.empty()) host->failed.push_back(&each);
    }
  }
  const auto is_cut_off = [](const auto& host) {
    return host.second.failed.size() == host.second.pairs;
  };
  if (by_host.size() > 2 && std::ranges::all_of(by_host, is_cut_off)) {
    return faults_.push_back(
        fmt::format("{}: no pair works: {}", path, by_host.begin()->second.failed.front()->fault));
  }
  std::set<int> blamed;
  for (const auto& host : by_host) {
    const auto& [rank, counted] = host;
    if (counted.pairs < 2) continue;
    if (counted.slow == counted.pairs)
      slow_hosts_.push_back(fmt::format("{}: {} is slow with every host", path, name_of(rank)));
    if (!is_cut_off(host)) continue;
    blamed.insert(rank);
    faults_.push_back(fmt::format("{}: {} fails with every host: {}", path, name_of(rank),
                                  counted.failed.front()->fault));
  }
  for (const pair_result& each : found_.pairs) {
    if (each.path != path || each.fault.empty()) continue;
    if (!blamed.contains(each.from) && !blamed.contains(each.to))
      faults_.push_back(fmt::format("{}: {}: {}", path, name_of(each), each.fault));
  }
}

std::string report::text() const {
  std::string out;
  for (const std::string& path : paths_) {
    std::string rows;
    for (const auto& [key, usual] : groups_) {
      if (key.first != path) continue;
      for (const pair_result* each : usual.pairs) {
        const std::string mark = outlier_mark(*each);
        if (mark.empty() && usual.pairs.size() > most_listed_pairs) continue;
        rows +=
            table_row(name_of(*each), key.second, each->latency_seconds, each->bytes_per_second);
        rows += mark.empty() ? "\n" : "  outlier: " + mark + "\n";
      }
      if (usual.pairs.size() == 1) continue;
      rows += table_row(fmt::format("median of {} pairs", usual.pairs.size()), key.second,
                        usual.latency_seconds, usual.bytes_per_second) +
              "\n";
    }
    out += path + "\n" + (rows.empty() ? "  no pair works\n" : rows) + "\n";
  }
  for (const std::string& each : slow_hosts_) out += "Outlier: " + each + "\n";
  for (const std::string& each : faults_) out += "Fault: " + each + "\n";
  if (!faults_.empty()) return out;
  return out +
         (paths_.empty()
              ? "No fault found on this host. Run it under a launcher to try pairs of hosts.\n"
              : "No fault found.\n");
}

std::string report::json() const {
  nlohmann::json all = found_;
  for (std::size_t index = 0; index < found_.pairs.size(); ++index)
    all["pairs"][index]["outlier"] = outlier_mark(found_.pairs[index]);
  all["slow_hosts"] = slow_hosts_;
  all["faults"] = faults_;
  return all.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

} // namespace herald::check
