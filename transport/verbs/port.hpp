#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct ibv_context;

namespace herald::transport::verbs {

/// A port's global address. On RoCE v2 it is an IPv6 address, or an IPv4 one mapped into that.
using gid = std::array<std::uint8_t, 16>;

struct gid_entry {
  unsigned index = 0;
  gid value{};
  bool is_roce_v2 = false;
};

/// Ports talk only to those of their own kind. The best comes first.
enum class fabric : std::uint8_t { infiniband, roce_ipv4, roce_ipv6, roce_v1 };

inline constexpr std::array<std::string_view, 4> fabric_names{"ib", "roce4", "roce6", "roce1"};

/// Beyond this, copying into the work request costs more than the adapter's read that it saves.
inline constexpr unsigned most_inline_bytes = 256;

/// What the device says of itself.
struct port_limits {
  unsigned inline_bytes = 0; ///< It can only be found by trying, so it is known only for rails.
  unsigned queue_pairs = 0;  ///< This port's share of its device's.
  unsigned queue_depth = 0;
  unsigned completion_entries = 0;
  unsigned shared_receives = 0;
  unsigned scatter_entries = 0;
  unsigned mtu_bytes = 0;
  unsigned message_bytes = 0;
  unsigned reads_served = 0; ///< At once, by one queue pair.
  unsigned reads_issued = 0;
  std::string_view atomics; ///< Among whom they are atomic.
  bool has_windows = false;
  bool checks_window_bounds = false; ///< Soft-RoCE checks only those of the registration.
  bool pages_on_demand = false;      ///< One registration can serve reads and writes of all memory.
};

/// A port of one of this host's devices. Those that Herald uses are its rails.
struct port {
  std::string name() const { return device + ":" + std::to_string(number); }

  // Filled in by `discover_ports`.
  std::string device;
  std::uint8_t number = 1;
  std::uint8_t ordinal = 0; ///< Its place among the host's ports, by name.
  std::string flaw;         ///< Why it cannot be used at all.
  bool is_unsuited = false; ///< That is for its kind, and not for its state or a setting.
  bool is_infiniband = false;
  bool needs_routing_header = false; ///< Even within its subnet.
  std::uint16_t lid = 0;
  std::uint16_t partition_index = 0; ///< In its table of P_Keys.
  std::vector<gid_entry> gids;
  unsigned megabits = 0;  ///< Per second.
  unsigned near_cpus = 0; ///< Of those that this process may use.
  port_limits limits;
  std::shared_ptr<ibv_context> context; ///< Its own, since an event is told to a context only once.

  // Filled in by `choose_rails`.
  std::optional<unsigned> rail;
  std::string reason;
  fabric kind{};
  gid_entry source;
  std::string address; ///< In words, with the reason for it.
};

} // namespace herald::transport::verbs
