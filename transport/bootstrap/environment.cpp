#include "transport/bootstrap/environment.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <ranges>
#include <stdexcept>

#include <fmt/core.h>

#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::transport {
namespace {

/// Keeps a corrupt repeat count from taking all memory.
constexpr std::size_t max_nodes = 1'000'000;

bool take(std::string_view& text, std::string_view expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(expected.size());
  return true;
}

bool take(std::string_view& text, unsigned& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  text = {end, text.end()};
  return error == std::errc();
}

using host_query = std::function<std::optional<unsigned>(unsigned)>;

constexpr unsigned samples = 32;

/// How many ranks each host takes in its turn, if a sample agrees with that.
std::optional<unsigned> block_size(const host_query& host_of, unsigned size, unsigned host_count) {
  const std::optional<unsigned> first = host_of(0);
  const auto is_on_first = [&](unsigned rank) { return host_of(rank) == first; };
  unsigned beyond = 1;
  while (beyond < size && is_on_first(beyond)) beyond *= 2;
  const unsigned block = *std::ranges::partition_point(
      std::views::iota(beyond / 2, std::min(beyond, size)), is_on_first);
  for (unsigned sample = 1; sample <= samples; ++sample) {
    const auto turn = static_cast<unsigned>(std::uint64_t{size - 1} / block * sample / samples);
    const unsigned start = turn * block;
    const std::optional<unsigned> host = host_of(start);
    if (!host || host != host_of(std::min(start + block, size) - 1) ||
        host != host_of(turn % host_count * block) || (start != 0 && host == host_of(start - 1)))
      return std::nullopt;
  }
  return block;
}

} // namespace

bool is_set(const char* variable) {
  return std::getenv(variable) != nullptr;
}

unsigned number_in(const char* variable) {
  const char* text = std::getenv(variable);
  const std::optional<int> value = pmi::parse_integer(text != nullptr ? text : "");
  if (!value || *value < 0) {
    throw std::runtime_error(fmt::format("the launcher's variable {} should be a number, but is {}",
                                         variable, text != nullptr ? text : "not set"));
  }
  return static_cast<unsigned>(*value);
}

std::vector<unsigned> slurm_counts_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::string_view text = value != nullptr ? value : "";
  std::vector<unsigned> counts;
  do {
    unsigned count = 0;
    unsigned nodes = 1;
    if (!take(text, count) || count == 0) return {};
    if (take(text, "(x") && !(take(text, nodes) && take(text, ")"))) return {};
    if (counts.size() + nodes > max_nodes) return {};
    counts.insert(counts.end(), nodes, count);
  } while (take(text, ","));
  return text.empty() ? counts : std::vector<unsigned>();
}

std::optional<unsigned> slurm_ranks_on_host() {
  const std::vector<unsigned> counts = slurm_counts_in("SLURM_STEP_TASKS_PER_NODE");
  if (!is_set("SLURM_NODEID") || number_in("SLURM_NODEID") >= counts.size()) return std::nullopt;
  return counts[number_in("SLURM_NODEID")];
}

std::vector<int> hosts_in(std::string_view mapping, unsigned size) {
  if (!take(mapping, "(vector")) return {};
  std::vector<int> host_of;
  while (take(mapping, ",")) {
    unsigned first = 0;
    unsigned hosts = 1;
    unsigned each = 1;
    const bool is_block = take(mapping, "(");
    if (!take(mapping, first)) return {};
    if (is_block && !(take(mapping, ",") && take(mapping, hosts) && take(mapping, ",") &&
                      take(mapping, each) && take(mapping, ")"))) {
      return {};
    }
    for (std::uint64_t i = 0; i < std::uint64_t{hosts} * each && host_of.size() < size; ++i)
      host_of.push_back(static_cast<int>((first + i / each) % max_nodes));
  }
  if (mapping != ")" || host_of.empty()) return {};
  host_of.reserve(size);
  for (std::size_t i = 0; host_of.size() < size; ++i) host_of.push_back(host_of[i]);
  return host_of;
}

std::vector<int> hosts_by_asking(const host_query& host_of, unsigned size, unsigned host_count) {
  const std::optional<unsigned> block =
      size > 8 * samples && host_count > 1 ? block_size(host_of, size, host_count) : std::nullopt;
  std::vector<int> all;
  for (unsigned rank = 0; rank < size; ++rank) {
    const std::optional<unsigned> host = block ? rank / *block % host_count : host_of(rank);
    if (!host) return {};
    all.push_back(static_cast<int>(*host % max_nodes));
  }
  return all;
}

std::optional<unsigned> ranks_beside(unsigned rank, unsigned size, std::string_view mapping) {
  const std::vector<int> hosts = hosts_in(mapping, size);
  if (rank >= hosts.size()) return std::nullopt;
  return static_cast<unsigned>(std::ranges::count(hosts, hosts[rank]));
}

} // namespace herald::transport
