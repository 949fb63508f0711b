#pragma once

// What `herald check` finds out. Its ranks send this to the first as JSON, which is also what
// `--format json` prints.

#include <cstdint>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace herald::check {

struct rail_facts {
  std::string port;
  std::string fabric; ///< The kind of address: only ports of one kind reach each other.
  std::string address;
  unsigned mtu_bytes = 0;
  unsigned megabits_per_second = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(rail_facts, port, fabric, address, mtu_bytes,
                                   megabits_per_second)

struct host_facts {
  std::string name;
  int rank = 0; ///< The one that speaks for it.
  std::uint64_t memlock_bytes = 0;
  std::vector<rail_facts> rails;         ///< In the order of their names.
  std::vector<std::string> unused_ports; ///< Each with its reason.
  std::string verbs_trouble;             ///< Why a host that should have verbs goes without.
  std::vector<std::string> warnings;     ///< From its runtimes, each after the name of its path.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(host_facts, name, rank, memlock_bytes, rails, unused_ports,
                                   verbs_trouble, warnings)

/// Two hosts on one path: "default", "rail 0" and so on, or "tcp".
struct pair_result {
  std::string path;
  int from = 0; ///< The lower rank.
  int to = 0;
  std::string transport;
  std::string fault; ///< The figures mean nothing if there is one.
  double latency_seconds = 0;
  double bytes_per_second = 0; ///< In the slower direction.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(pair_result, path, from, to, transport, fault, latency_seconds,
                                   bytes_per_second)

struct results {
  std::vector<host_facts> hosts;
  std::vector<pair_result> pairs;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(results, hosts, pairs)

} // namespace herald::check
