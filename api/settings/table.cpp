// The one table of settings.

#include <algorithm>
#include <array>

#include "actors/channel/frame.hpp"
#include "api/settings/settings.hpp"

namespace herald::config {
namespace {

using text = std::string_view;

constexpr std::size_t max_memory_bytes = std::size_t{1} << 46;

// In the order of their enumerations.
constexpr std::array<text, 3> progress_modes{"auto", "thread", "manual"};
constexpr std::array<text, 4> large_paths{"auto", "stream", "pull", "push"};
constexpr std::array<text, 3> encryptions{"auto", "always", "off"};
constexpr std::array<text, 3> datagram_uses{"auto", "on", "off"};

constexpr std::array<text, 5> transport_names{"self", "shm", "tcp", "verbs", "ofi"};

std::size_t parse_budget(text value) {
  const std::size_t bytes = parse_size(value, max_memory_bytes);
  if (bytes < std::size_t{1} << 20) throw bad_value("1MiB or more");
  return bytes;
}

/// TCP's keepalive counts whole seconds, and needs one of silence and one for its probe.
std::chrono::nanoseconds parse_peer_timeout(text value) {
  const std::chrono::nanoseconds timeout = parse_duration(value);
  if (timeout < std::chrono::seconds(2)) throw bad_value("2s or more");
  return timeout;
}

/// For a type that reads itself.
template <class Value>
Value parse_as(text value, const char* accepted) {
  try {
    return Value(value);
  } catch (const std::invalid_argument&) {
    throw bad_value(accepted);
  }
}

constexpr std::array table{
    setting{"HERALD_PROGRESS", "progress", "auto|thread|manual", "auto",
            "Who runs the actors: callers while they are inside Herald and the runtime's thread "
            "when they are not (auto), only that thread (thread), or only callers (manual).",
            [](configuration& c, text value) {
              c.progress.mode =
                  static_cast<actors::progress_mode>(parse_choice(value, progress_modes));
              c.tcp.may_hold = c.verbs.answers_while_away =
                  c.progress.mode != actors::progress_mode::manual;
            }},
    setting{"HERALD_SPIN", "progress", "time", "200us",
            "How long a waiter looks for work before it sleeps. With more threads than processors "
            "it only yields a few times. 0 sleeps at once.",
            [](configuration& c, text value) { c.progress.spin = parse_duration(value); }},
    setting{
        "HERALD_LONG_SPIN", "progress", "time", "10ms",
        "A rank of a job looks for this long instead, while its core is free and its waits have "
        "been shorter. It does not if this or HERALD_SPIN is 0.",
        [](configuration& c, text value) { c.progress.long_spin = parse_duration(value); }},
    setting{"HERALD_TAKEOVER", "progress", "time", "1ms",
            "In auto mode, how long unfinished transfers wait for a caller before the runtime's "
            "thread takes them on.",
            [](configuration& c, text value) { c.progress.takeover = parse_duration(value); }},
    setting{"HERALD_HOT_PERIOD", "progress", "time", "50us",
            "How long a completion queue's descriptor stays readable after work, so that the next "
            "message needs no wake-up. 0 sleeps at once.",
            [](configuration& c, text value) { c.progress.hot_period = parse_duration(value); }},
    setting{"HERALD_KEEP_TURNS", "progress", "on|off", "on",
            "Whether a thread that makes call after call may do without atomic instructions, which "
            "takes membarrier. Turn this off where a sandbox kills the process for that.",
            [](configuration& c, text value) { c.progress.keeps_turns = parse_flag(value); }},
    setting{
        "HERALD_STOP_TIMEOUT", "progress", "time|auto", "auto",
        "How long a stopping runtime waits for its detached sends, and again for peers to make "
        "room for its last frames. With auto that is 5 s, but a completed send to a living rank "
        "is never given up.",
        [](configuration& c, text value) {
          const auto limit = parse_duration_or_auto(value);
          c.stop_timeout = limit.value_or(std::chrono::seconds(5));
          c.tcp.outwaits_ranks = !limit;
        }},

    setting{"HERALD_EAGER_LIMIT", "protocol", "size", "64KiB",
            "Messages up to this size travel at once. Larger ones wait for their receive.",
            [](configuration& c, text value) {
              c.protocol.eager_limit_bytes = parse_size(value, actors::frame::max_message_bytes);
            }},
    setting{"HERALD_UNEXPECTED_BUDGET", "protocol", "size", "256MiB",
            "The memory that unmatched messages may take at one receiver. Past it, sends wait for "
            "their receives. Give all ranks the same value.",
            [](configuration& c, text value) {
              c.protocol.unexpected_budget_bytes = parse_size(value, max_memory_bytes);
            }},
    setting{"HERALD_MAX_ENVELOPES", "protocol", "count", "16777216",
            "How many unmatched messages whose payloads wait at their senders one receiver keeps. "
            "Past it, sends fail.",
            [](configuration& c, text value) { c.protocol.max_envelopes = parse_count(value); }},
    setting{"HERALD_MAX_CALLS", "protocol", "count", "1024",
            "How many calls to one rank's request handlers a communicator may have under way. Past "
            "it, calls fail at once.",
            [](configuration& c, text value) { c.calls.max_calls = parse_count(value); }},
    setting{
        "HERALD_LARGE_PATH", "protocol", "auto|stream|pull|push", "auto",
        "How large payloads move: copied by both sides through the link (stream), read from the "
        "sender's memory (pull), or written by its adapter into the receiver's (push). Where "
        "those two are not possible, they stream.",
        [](configuration& c, text value) {
          c.protocol.path = static_cast<actors::large_path>(parse_choice(value, large_paths));
        }},

    setting{
        "HERALD_CLIENT_BUDGET", "services", "size", "64MiB",
        "The memory that one client's messages and arguments may take, and again its replies. "
        "A single message may be larger.",
        [](configuration& c, text value) { c.protocol.client_budget_bytes = parse_budget(value); }},
    setting{
        "HERALD_SERVICE_BUDGET", "services", "size", "1GiB",
        "The same for all callers together. Its second half is kept for those that hold little.",
        [](configuration& c, text value) { c.calls.service_budget_bytes = parse_budget(value); }},
    setting{"HERALD_STALL_TIMEOUT", "services", "time", "3s",
            "How long a client may stall while it is past its budget, or holds memory that others "
            "wait for. Then it is disconnected.",
            [](configuration& c, text value) { c.calls.stall_timeout = parse_duration(value); }},

    setting{"HERALD_KEEP_GOING", "failures", "on|off", "off",
            "Whether the job is meant to outlive a rank that fails. mpiexec --keep-going sets it. "
            "Another launcher must be told so too.",
            [](configuration& c, text value) { c.protocol.keeps_going = parse_flag(value); }},
    setting{"HERALD_RESTART", "failures", "path", "none",
            "The checkpoints to resume from. mpiexec --restart sets it.",
            [](configuration& c, text value) { c.restart_from = value == "none" ? "" : value; }},

    setting{"HERALD_CHECKPOINT_BUDGET", "failures", "size", "1GiB",
            "The most that one rank saves of messages in flight. Past it the checkpoint fails.",
            [](configuration& c, text value) {
              c.protocol.checkpoint_budget_bytes = parse_size(value, std::size_t{1} << 40);
            }},

    setting{"HERALD_TRANSPORTS", "transports", "list", "all",
            "The transports to use (shm,tcp), or after ^ those to leave out (^verbs). Sends to "
            "oneself always work.",
            [](configuration& c, text value) { c.transports = selection(value, transport_names); }},

    setting{"HERALD_SHM_WIDE_BUDGET", "shm", "size", "2MiB",
            "The memory that one rank gives to wide rings, which speed up large messages. Each "
            "takes 1 MiB, or half that if there is not one for every peer. They go to the busiest.",
            [](configuration& c, text value) {
              c.shm.wide_budget_bytes = parse_size(value, max_memory_bytes);
            }},
    setting{"HERALD_SHM_CROSS_MEMORY", "shm", "on|off", "on",
            "Whether to try process_vm_readv. A refusal is harmless; turn this off where a sandbox "
            "kills the process instead.",
            [](configuration& c, text value) { c.shm.cross_memory = parse_flag(value); }},

    setting{"HERALD_ENCRYPTION", "tcp", "auto|always|off", "auto",
            "Which connections stay encrypted after their handshake: all but those within one host "
            "(auto), or all. With off at both ends none does, which is for trusted networks.",
            [](configuration& c, text value) {
              c.tcp.privacy =
                  static_cast<transport::tcp::encryption>(parse_choice(value, encryptions));
            }},
    setting{"HERALD_TCP_INTERFACES", "tcp", "list", "all",
            "The interfaces or subnets on which a rank listens (eth0,10.1.0.0/16), or after ^ "
            "those to leave out (^docker0).",
            [](configuration& c, text value) {
              c.tcp.interfaces = parse_as<transport::tcp::interface_choice>(
                  value, "all, or a list such as eth0,10.1.0.0/16 or ^docker0");
            }},
    setting{"HERALD_TCP_LINKS", "tcp", "count", "1024",
            "Beyond so many links to ranks, idle ones are closed until they are needed again.",
            [](configuration& c, text value) { c.tcp.max_idle_links = parse_count(value); }},
    setting{"HERALD_TCP_IDLE", "tcp", "time", "1s", "How long such a link must have been unused.",
            [](configuration& c, text value) {
              c.tcp.idle_time = parse_duration(value);
              if (c.tcp.idle_time < std::chrono::milliseconds(1)) throw bad_value("1ms or more");
            }},
    setting{"HERALD_TCP_PORTS", "tcp", "range", "any",
            "The ports on which ranks listen (7000-7099). Each rank of a host needs its own.",
            [](configuration& c, text value) {
              c.tcp.ports = parse_as<transport::tcp::port_range>(
                  value, "any, a port, or a range such as 7000-7099");
            }},
    setting{"HERALD_PEER_TIMEOUT", "tcp", "time", "30s",
            "How long a connected peer's host may be silent before the peer counts as failed. The "
            "least is 2s.",
            [](configuration& c, text value) { c.tcp.peer_timeout = parse_peer_timeout(value); }},
    setting{"HERALD_CONNECT_TIMEOUT", "tcp", "time", "60s",
            "How long a connection may take to be made and, unless it is to a rank of the job, to "
            "prove its key. Also how long MPI_Comm_connect waits to be accepted.",
            [](configuration& c, text value) { c.tcp.connect_timeout = parse_duration(value); }},

    setting{"HERALD_VERBS_DEVICES", "verbs", "list", "all",
            "The devices or ports to use, best first (mlx5_0,mlx5_1:1), or after ^ those to leave "
            "out. Otherwise Herald takes the fastest, and of those the nearest.",
            [](configuration& c, text value) {
              const name_list list(value);
              if (std::ranges::any_of(list.names, &std::string::empty))
                throw bad_value("all, or a list such as mlx5_0,mlx5_1:1 or ^mlx5_2");
              c.verbs.devices = list.names;
              c.verbs.leaves_devices_out = list.excludes;
            }},
    setting{"HERALD_VERBS_RAILS", "verbs", "1-4", "2",
            "How many ports a rank stripes large messages over, unless they are named.",
            [](configuration& c, text value) {
              c.verbs.rails = parse_number(value, 1, memory::max_adapters);
            }},
    setting{
        "HERALD_VERBS_GID_INDEX", "verbs", "auto|0-255", "auto",
        "On RoCE, the entry of a port's GID table to use. With auto, each host takes its first "
        "routable one for RoCE v2, and IPv4 before IPv6.",
        [](configuration& c, text value) { c.verbs.gid_index = parse_number_or_auto(value, 255); }},
    setting{
        "HERALD_VERBS_PKEY", "verbs", "auto|key", "auto",
        "The key of the InfiniBand partition to use (0x8002). With auto, each port takes the first "
        "of which it is a full member.",
        [](configuration& c, text value) {
          c.verbs.partition = parse_number_or_auto(value, 0xffff);
        }},
    setting{"HERALD_VERBS_TRAFFIC_CLASS", "verbs", "0-255", "0",
            "On RoCE, the packets' traffic class: four times the DSCP that the network keeps "
            "lossless.",
            [](configuration& c, text value) {
              c.verbs.traffic_class = static_cast<std::uint8_t>(parse_number(value, 0, 255));
            }},
    setting{"HERALD_VERBS_SERVICE_LEVEL", "verbs", "0-15", "0", "The packets' service level.",
            [](configuration& c, text value) {
              c.verbs.service_level = static_cast<std::uint8_t>(parse_number(value, 0, 15));
            }},
    setting{"HERALD_VERBS_QUEUE_PAIRS", "verbs", "auto|count", "auto",
            "The most queue pairs that a rank makes on each rail. With auto, a host's ranks share "
            "seven eighths of the device's.",
            [](configuration& c, text value) {
              c.verbs.queue_pairs = parse_number_or_auto(value, 1 << 24);
            }},
    setting{
        "HERALD_VERBS_DATAGRAM", "verbs", "auto|on|off", "auto",
        "Whether links start on datagrams, until they are busy. With auto they do in a job with "
        "over 1024 ranks on other hosts, or once the queue pairs are used up.",
        [](configuration& c, text value) {
          c.verbs.datagrams =
              static_cast<transport::verbs::datagram_use>(parse_choice(value, datagram_uses));
        }},
    setting{"HERALD_VERBS_ON_DEMAND_PAGING", "verbs", "on|off", "on",
            "Whether an adapter that can page on demand reads and writes this rank's buffers with "
            "no registration.",
            [](configuration& c, text value) { c.verbs.pages_on_demand = parse_flag(value); }},
    setting{"HERALD_VERBS_CACHE", "verbs", "size", "256MiB",
            "How much of regions, and of the memory that Herald has allocated, may stay registered "
            "between transfers. It is at most a quarter of the memlock limit.",
            [](configuration& c, text value) {
              c.verbs.cache_bytes = parse_size(value, max_memory_bytes);
            }},

    setting{"HERALD_OFI_PROVIDER", "ofi", "auto|name", "auto",
            "The provider of libfabric to use (efa, cxi, verbs), in place of the verbs transport. "
            "With auto, one for this host's hardware serves where that transport cannot.",
            [](configuration& c, text value) { c.ofi.provider = value == "auto" ? "" : value; }},

    setting{
        "HERALD_METRICS_HTTP", "metrics", "address", "off",
        "Where one rank on each host serves /metrics for Prometheus: a port on loopback (9464), "
        "or an address (0.0.0.0:9464). Port 0 takes a free one.",
        [](configuration& c, text value) {
          c.metrics.http_address = parse_listening_address(value);
        }},
    setting{"HERALD_METRICS_LABEL", "metrics", "text", "auto",
            "Prometheus's label herald_job. With auto it is new for each start, so give a service "
            "a name here to keep its series across restarts.",
            [](configuration& c, text value) {
              if (value.size() > 200) throw bad_value("at most 200 bytes");
              c.metrics.label = value == "auto" ? "" : value;
            }},
    setting{"HERALD_TRACE_LIMIT", "metrics", "size", "256MiB",
            "How much each rank may record for mpiexec --trace, at about 16 bytes an event. Later "
            "events "
            "are left out.",
            [](configuration& c, text value) {
              c.metrics.trace_limit_bytes = parse_size(value, std::size_t{1} << 36);
            }},

    setting{"HERALD_CHECK", "debugging", "on|off", "off",
            "Whether MPI calls are checked for wrong types, buffers in use and leaks. mpiexec "
            "--check turns it on.",
            [](configuration& c, text value) { c.checks_calls = parse_flag(value); }},
    setting{"HERALD_SIGNAL_HANDLERS", "debugging", "on|off", "on",
            "Whether a rank prints its backtrace when it crashes, and lets mpiexec look at a stuck "
            "job before SIGTERM ends it. A program's own handlers are never replaced.",
            [](configuration& c, text value) { c.handles_signals = parse_flag(value); }},
};

} // namespace

std::span<const setting> all_settings() {
  return table;
}

} // namespace herald::config
