#include "transport/bootstrap/process_mapping.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <ranges>
#include <unordered_map>

#include <fmt/core.h>

#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/host_name.hpp"
#include "transport/bootstrap/scanning.hpp"
#include "transport/secret_key.hpp"

namespace herald::transport {
namespace {

constexpr const char* mapping_variable = "MPIEXEC_MAPPING";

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

/// Adds hosts until there are `size`. Returns false if the text is malformed.
bool take_terms(std::string_view& text, std::vector<int>& host_of, unsigned size, unsigned depth) {
  constexpr unsigned max_depth = 32;
  do {
    const std::size_t start = host_of.size();
    if (take(text, "[")) {
      if (depth == max_depth || !take_terms(text, host_of, size, depth + 1) || !take(text, "]"))
        return false;
    } else {
      unsigned first = 0;
      unsigned hosts = 1;
      unsigned each = 1;
      const bool is_block = take(text, "(");
      if (!take(text, first)) return false;
      if (is_block && !(take(text, ",") && take(text, hosts) && take(text, ",") &&
                        take(text, each) && take(text, ")"))) {
        return false;
      }
      for (std::uint64_t i = 0; i < std::uint64_t{hosts} * each && host_of.size() < size; ++i)
        host_of.push_back(static_cast<int>((first + i / each) % max_nodes));
    }
    unsigned times = 1;
    if (take(text, "x") && (!take(text, times) || times == 0)) return false;
    const std::uint64_t end = start + std::uint64_t{host_of.size() - start} * times;
    for (std::size_t i = start; host_of.size() < std::min<std::uint64_t>(end, size); ++i)
      host_of.push_back(host_of[i]);
  } while (take(text, ","));
  return true;
}

/// The length of the shortest start that gives the whole when it is repeated, by Knuth, Morris and
/// Pratt's table.
std::size_t period_of(std::span<const int> all) {
  std::vector<unsigned> border(all.size());
  for (std::size_t i = 1; i < all.size(); ++i) {
    unsigned length = border[i - 1];
    while (length != 0 && all[i] != all[length]) length = border[length - 1];
    border[i] = all[i] == all[length] ? length + 1 : 0;
  }
  return all.size() - border.back();
}

} // namespace

std::vector<int> hosts_in(std::string_view mapping, unsigned size) {
  std::vector<int> host_of;
  if (!take(mapping, "(vector,") || !take_terms(mapping, host_of, size, 0) || mapping != ")" ||
      host_of.empty()) {
    return {};
  }
  host_of.reserve(size);
  for (std::size_t i = 0; host_of.size() < size; ++i) host_of.push_back(host_of[i]);
  return host_of;
}

std::string mapping_for(std::span<const int> host_of) {
  std::span<const int> rest = host_of.first(period_of(host_of));
  const auto run_length = [&] {
    return std::ranges::find_if(rest, [&](int host) { return host != rest[0]; }) - rest.begin();
  };
  std::string text = "(vector";
  while (!rest.empty()) {
    const int first = rest[0];
    const std::ptrdiff_t each = run_length();
    int hosts = 0;
    for (; !rest.empty() && rest[0] == first + hosts && run_length() == each; ++hosts)
      rest = rest.subspan(static_cast<std::size_t>(each));
    text += fmt::format(",({},{},{})", first, hosts, each);
  }
  return text + ')';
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

void publish_hosts(std::span<const int> host_of) {
  set_long_variable(mapping_variable, fmt::format("{}{}", host_of.size(), mapping_for(host_of)));
}

std::vector<int> published_hosts(unsigned size) {
  const std::string text = long_variable(mapping_variable);
  std::string_view mapping = text;
  unsigned ranks = 0;
  return take(mapping, ranks) && ranks == size ? hosts_in(mapping, size) : std::vector<int>();
}

/// Only rank 0 reads all names, so that the job's work does not grow with its square.
std::vector<int> discover_hosts(launcher_link& link, unsigned rank, unsigned size) {
  constexpr std::size_t part_bytes = 200; // Less than any launcher's limit.
  const auto name_key = [](unsigned owner) { return fmt::format("herald-host-{}", owner); };
  const auto part_key = [](std::size_t part) { return fmt::format("herald-mapping-{}", part); };
  const char* node = std::getenv("SLURMD_NODENAME");
  link.put(name_key(rank), secret_key::from_passphrase(node != nullptr ? node : this_host()).hex());
  link.barrier();
  if (rank == 0) {
    std::unordered_map<std::string, int> numbers;
    std::vector<int> host_of;
    for (unsigned each = 0; each < size; ++each) {
      const auto next = static_cast<int>(numbers.size());
      host_of.push_back(numbers.try_emplace(link.get(each, name_key(each)), next).first->second);
    }
    const std::string text = mapping_for(host_of) + '.';
    for (std::size_t part = 0; part * part_bytes < text.size(); ++part)
      link.put(part_key(part), text.substr(part * part_bytes, part_bytes));
  }
  link.barrier();
  std::string text;
  for (std::size_t part = 0; text.size() == part * part_bytes && !text.ends_with('.'); ++part)
    text += link.get(0, part_key(part));
  return hosts_in(text.substr(0, text.find('.')), size);
}

} // namespace herald::transport
