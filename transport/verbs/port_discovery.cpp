#include "transport/verbs/port_discovery.hpp"

#include <algorithm>
#include <bit>
#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "memory/machine/topology.hpp"
#include "transport/verbs/library.hpp"
#include "transport/verbs/port_choice.hpp"

namespace herald::transport::verbs {
namespace {

constexpr std::uint32_t soft_roce_vendor = 0xffffff;

/// Width and speed are each one bit of a mask.
unsigned megabits_of(const ibv_port_attr& state) {
  constexpr std::array<unsigned, 9> lanes{1, 4, 8, 12, 2, 0, 0, 0, 0};
  constexpr std::array<unsigned, 9> per_lane{2'500,  5'000,  10'000,  10'000, 14'000,
                                             25'000, 50'000, 100'000, 0};
  return lanes.at(static_cast<unsigned>(std::countr_zero(state.active_width))) *
         per_lane.at(static_cast<unsigned>(std::countr_zero(state.active_speed)));
}

port_limits limits_of(const ibv_device_attr& device, const ibv_port_attr& state) {
  const auto count = [](int value) { return static_cast<unsigned>(std::max(value, 0)); };
  return {.queue_pairs = count(device.max_qp) / std::max<unsigned>(device.phys_port_cnt, 1),
          .queue_depth = count(device.max_qp_wr),
          .completion_entries = count(device.max_cqe),
          .shared_receives = device.max_srq > 0 ? count(device.max_srq_wr) : 0,
          .scatter_entries = count(device.max_sge),
          .mtu_bytes = 128U << state.active_mtu,
          .message_bytes = state.max_msg_sz,
          .reads_served = count(device.max_qp_rd_atom),
          .reads_issued = count(device.max_qp_init_rd_atom),
          .atomics = device.atomic_cap == IBV_ATOMIC_GLOB  ? "global"
                     : device.atomic_cap == IBV_ATOMIC_HCA ? "adapter"
                                                           : "none",
          .has_windows = (device.device_cap_flags & IBV_DEVICE_MEM_WINDOW) != 0,
          .checks_window_bounds = device.vendor_id != soft_roce_vendor};
}

/// The header's own call would link the library, for devices that lack the extended one.
bool pages_on_demand(ibv_context* context) {
  constexpr unsigned needed = IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_WRITE;
  const verbs_context* extended = verbs_get_ctx_op(context, query_device_ex);
  ibv_device_attr_ex device{};
  return extended != nullptr &&
         extended->query_device_ex(context, nullptr, &device, sizeof device) == 0 &&
         (device.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT) != 0 &&
         (device.odp_caps.per_transport_caps.rc_odp_caps & needed) == needed;
}

/// The library's call for the whole table takes room for all of a device's ports, and refuses more
/// than 2,047 entries. Nine ports of an mlx5 device have more.
std::vector<gid_entry> gids_of(const port& at, unsigned table_size) {
  std::vector<gid_entry> found;
  for (unsigned index = 0; index < table_size; ++index) {
    ibv_gid_entry entry{};
    const int error = ibv().query_gid(at.context.get(), at.number, index, &entry, 0, sizeof entry);
    if (error == ENODATA) continue;
    check(error, "reading its GIDs");
    found.push_back({index, std::to_array(entry.gid.raw), entry.gid_type == IBV_GID_TYPE_ROCE_V2});
  }
  return found;
}

/// A key's top bit marks a full member of its partition. Two limited members cannot talk.
void choose_partition(port& at, unsigned table_size, std::optional<std::uint16_t> wanted) {
  constexpr unsigned full_member = 0x8000;
  for (unsigned index = 0; index < table_size; ++index) {
    __be16 entry = 0;
    if (ibv().query_pkey(at.context.get(), at.number, static_cast<int>(index), &entry) != 0) break;
    const unsigned key = be16toh(entry);
    if (key <= full_member || (wanted && key != (*wanted | full_member))) continue;
    at.partition_index = static_cast<std::uint16_t>(index);
    return;
  }
  at.flaw = wanted ? fmt::format("it is no full member of HERALD_VERBS_PKEY={:#x}", *wanted)
                   : "it is no full member of any partition";
}

/// Returns how many ports its device has.
unsigned examine(ibv_device& device, port& at, const options& settings) {
  ibv_device_attr abilities{};
  try {
    at.context = own(ibv().open_device(&device), "opening it");
    check(ibv().query_device(at.context.get(), &abilities), "reading its limits");
    ibv_port_attr state{};
    check(ibv().query_port(at.context.get(), at.number, &state), "reading its state");
    at.is_infiniband = state.link_layer != IBV_LINK_LAYER_ETHERNET;
    at.needs_routing_header = !at.is_infiniband || (state.flags & IBV_QPF_GRH_REQUIRED) != 0;
    at.lid = state.lid;
    at.megabits = megabits_of(state);
    at.near_cpus = memory::cpus_near(std::filesystem::path(device.ibdev_path) / "device")
                       .count_in_common(memory::cpu_set::of(0));
    at.limits = limits_of(abilities, state);
    at.limits.pages_on_demand = settings.pages_on_demand && pages_on_demand(at.context.get());
    at.is_unsuited = device.transport_type != IBV_TRANSPORT_IB || at.limits.shared_receives == 0;
    if (device.transport_type != IBV_TRANSPORT_IB) {
      at.flaw = "it is neither InfiniBand nor RoCE";
    } else if (state.state != IBV_PORT_ACTIVE) {
      at.flaw = fmt::format("its state is {}", ibv().port_state_str(state.state));
    } else if (at.limits.shared_receives == 0) {
      at.flaw = "it has no shared receive queues";
    } else {
      at.gids = gids_of(at, static_cast<unsigned>(state.gid_tbl_len));
      choose_partition(at, state.pkey_tbl_len, settings.partition);
    }
  } catch (const std::system_error& failure) {
    at.flaw = failure.what();
  }
  return abilities.phys_port_cnt;
}

/// No query tells the inline size: a device refuses a queue pair that asks for too much, or grants
/// less. Returns false if it makes none at all.
bool try_out(port& at) try {
  ibv_context* context = at.context.get();
  const owned<ibv_pd> domain = own(ibv().alloc_pd(context), "making a protection domain");
  const owned<ibv_cq> queue =
      own(ibv().create_cq(context, 1, nullptr, nullptr, 0), "making a completion queue");
  for (unsigned bytes = most_inline_bytes;; bytes -= most_inline_bytes / 8) {
    ibv_qp_init_attr wish{};
    wish.send_cq = wish.recv_cq = queue.get();
    wish.cap = {1, 1, 1, 1, bytes};
    wish.qp_type = IBV_QPT_RC;
    ibv_qp* made = ibv().create_qp(domain.get(), &wish);
    if (made == nullptr && bytes != 0) continue;
    own(made, "making a reliable connection");
    at.limits.inline_bytes = std::min(bytes, wish.cap.max_inline_data);
    return true;
  }
} catch (const std::system_error& failure) {
  at.flaw = failure.what();
  return false;
}

} // namespace

bool has_devices() {
  std::error_code absent;
  return !std::filesystem::is_empty("/sys/class/infiniband", absent) && !absent;
}

std::vector<port> discover_ports(const options& settings) {
  // This spares most hosts the library, which is slow to load and may print warnings.
  if (!has_devices()) throw std::runtime_error("this host has no RDMA device");
  int count = 0;
  const owned<ibv_device*> list = own(ibv().get_device_list(&count), "listing RDMA devices");
  if (count == 0) {
    throw std::runtime_error(
        "libibverbs can open none of this host's RDMA devices; it needs their provider "
        "(ibverbs-providers on Debian), and /dev/infiniband");
  }
  std::map<std::string, ibv_device*> by_name;
  for (ibv_device* each : std::span(list.get(), static_cast<unsigned>(count)))
    by_name.emplace(each->name, each);

  std::vector<port> ports;
  for (const auto& [name, device] : by_name) {
    for (unsigned number = 1, last = 1; number <= last; ++number) {
      port& next = ports.emplace_back();
      next.device = name;
      next.number = static_cast<std::uint8_t>(number);
      next.ordinal = static_cast<std::uint8_t>(ports.size());
      last = examine(*device, next, settings);
    }
  }
  const auto works = [](port& each) { return !each.rail || try_out(each); };
  choose_rails(ports, settings);
  while (!std::ranges::all_of(ports, works)) choose_rails(ports, settings);
  return ports;
}

} // namespace herald::transport::verbs
