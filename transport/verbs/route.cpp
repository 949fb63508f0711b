#include "transport/verbs/route.hpp"

#include <algorithm>
#include <bit>

namespace herald::transport::verbs {
namespace {

/// Soft-RoCE takes the highest value, 7, to mean that it should never give up.
constexpr std::uint8_t most_retries = 6;

/// For a peer that has no buffer free. It may be computing for any length of time.
constexpr std::uint8_t endless_retries = 7;
constexpr std::uint8_t pause_of_80_us = 6;

/// A try lasts 4096 ns times two to this power. A lost packet costs one try, so none is much longer
/// than a second.
std::uint8_t exponent_for(std::chrono::nanoseconds timeout) {
  const auto units = static_cast<std::uint64_t>(timeout.count()) / 4096 / (most_retries + 1);
  return static_cast<std::uint8_t>(std::clamp<std::uint64_t>(std::bit_width(units), 15, 19) - 1);
}

void change(ibv_qp* pair, ibv_qp_attr& to, int fields, const char* attempt) {
  check(ibv().modify_qp(pair, &to, fields | IBV_QP_STATE), attempt);
}

} // namespace

ibv_ah_attr path_of(const route& way, const port& from) {
  ibv_ah_attr path{};
  path.dlid = way.to.lid;
  path.sl = way.settings.service_level;
  path.port_num = from.number;
  if (!from.needs_routing_header && way.to.needs_routing_header == 0) return path;
  path.is_global = 1;
  std::ranges::copy(way.to.global, path.grh.dgid.raw);
  path.grh.sgid_index = static_cast<std::uint8_t>(from.source.index);
  path.grh.hop_limit = 64;
  path.grh.traffic_class = way.settings.traffic_class;
  return path;
}

void connect_reliably(ibv_qp* pair, const port& from, const route& way, const pair_numbers& ours,
                      const pair_numbers& theirs) {
  ibv_qp_attr to{};
  to.qp_state = IBV_QPS_INIT;
  to.port_num = from.number;
  to.pkey_index = from.partition_index;
  // Which bytes a peer may touch is up to the registrations.
  to.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
  change(pair, to, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "preparing a queue pair");

  const unsigned mtu_bytes = std::min<unsigned>(from.limits.mtu_bytes, way.to.mtu_bytes);
  to.qp_state = IBV_QPS_RTR;
  to.ah_attr = path_of(way, from);
  to.path_mtu = static_cast<ibv_mtu>(std::bit_width(std::clamp(mtu_bytes, 256U, 4096U) / 256));
  to.dest_qp_num = theirs.queue_pair;
  to.rq_psn = theirs.token;
  to.max_dest_rd_atomic = address_of(from).reads_served;
  to.min_rnr_timer = pause_of_80_us;
  change(pair, to,
         IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
             IBV_QP_MIN_RNR_TIMER,
         "finding the way to its port");

  to.qp_state = IBV_QPS_RTS;
  to.sq_psn = ours.token;
  to.timeout = exponent_for(way.timeout);
  to.retry_cnt = most_retries;
  to.rnr_retry = endless_retries;
  to.max_rd_atomic =
      static_cast<std::uint8_t>(std::min<unsigned>(from.limits.reads_issued, way.to.reads_served));
  change(pair, to,
         IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
             IBV_QP_MAX_QP_RD_ATOMIC,
         "starting a queue pair");
}

void start_for_datagrams(ibv_qp* pair, const port& at, std::uint32_t key) {
  ibv_qp_attr to{};
  to.qp_state = IBV_QPS_INIT;
  to.port_num = at.number;
  to.pkey_index = at.partition_index;
  to.qkey = key;
  change(pair, to, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, "preparing a queue pair");
  to.qp_state = IBV_QPS_RTR;
  change(pair, to, 0, "starting a queue pair");
  to.qp_state = IBV_QPS_RTS;
  change(pair, to, IBV_QP_SQ_PSN, "starting a queue pair");
}

} // namespace herald::transport::verbs
