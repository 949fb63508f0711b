#include "transport/verbs/queue_pair.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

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

/// A send queue's memory is pinned too, so it shrinks with the buffers.
unsigned depth_on(const rail& home) {
  const port_limits& limits = home.where().limits;
  return std::min(
      {std::max(home.memory().plan().sends(), 8U), limits.queue_depth, limits.completion_entries});
}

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

} // namespace

queue_pair::queue_pair(rail& home, bool receives)
    : home_(home),
      depth_(depth_on(home)),
      resources_(home.make_pair(*this, depth_, receives)),
      posted_(home.first_id()),
      asked_(posted_),
      completed_(posted_) {}

void queue_pair::connect(const route& way, std::uint32_t their_number) {
  const port& from = home_.where();
  ibv_qp_attr to{};
  to.qp_state = IBV_QPS_INIT;
  to.port_num = from.number;
  to.pkey_index = from.partition_index;
  // Which bytes a peer may touch is up to the registrations.
  to.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
  change(to, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "preparing a queue pair");

  const unsigned mtu_bytes = std::min<unsigned>(from.limits.mtu_bytes, way.to.mtu_bytes);
  to.qp_state = IBV_QPS_RTR;
  to.ah_attr = path_of(way, from);
  to.path_mtu = static_cast<ibv_mtu>(std::bit_width(std::clamp(mtu_bytes, 256U, 4096U) / 256));
  to.dest_qp_num = their_number;
  to.rq_psn = way.their_first_packet;
  to.max_dest_rd_atomic = home_.address().reads_served;
  to.min_rnr_timer = pause_of_80_us;
  change(to,
         IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
             IBV_QP_MIN_RNR_TIMER,
         "finding the way to its port");

  to.qp_state = IBV_QPS_RTS;
  to.sq_psn = way.our_first_packet;
  to.timeout = exponent_for(way.timeout);
  to.retry_cnt = most_retries;
  to.rnr_retry = endless_retries;
  to.max_rd_atomic =
      static_cast<std::uint8_t>(std::min<unsigned>(from.limits.reads_issued, way.to.reads_served));
  change(to,
         IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
             IBV_QP_MAX_QP_RD_ATOMIC,
         "starting a queue pair");
}

void queue_pair::change(ibv_qp_attr& to, int fields, const char* attempt) {
  check(ibv().modify_qp(resources_.handle.get(), &to, fields | IBV_QP_STATE), attempt);
}

void queue_pair::halt() {
  ibv_qp_attr to{};
  to.qp_state = IBV_QPS_ERR;
  ibv().modify_qp(resources_.handle.get(), &to, IBV_QP_STATE); // Only a dead device refuses this.
  if (!has_failed()) fault_ = "it has been halted";
}

void queue_pair::dismantle() {
  if (!resources_.handle) return;
  halt();
  home_.give_back(std::move(resources_));
}

std::uint64_t queue_pair::post(ibv_send_wr& request, bool awaited) {
  request.wr_id = ++posted_;
  if (awaited || posted_ - asked_ >= depth_ / 4) {
    request.send_flags |= IBV_SEND_SIGNALED;
    asked_ = posted_;
  }
  home_.meters().work_requests.add();
  ibv_send_wr* refused = nullptr;
  if (const int error = ibv_post_send(resources_.handle.get(), &request, &refused)) [[unlikely]] {
    fail(fmt::format("{} has refused a work request: {}", home_.where().name(),
                     std::generic_category().message(error)));
  }
  return posted_;
}

/// An empty write needs no key, and the peer's processor never hears of it.
void queue_pair::probe() {
  ibv_send_wr request{};
  request.opcode = IBV_WR_RDMA_WRITE;
  post(request, true);
}

void queue_pair::ask_for_completion() {
  if (asked_ != posted_ && !has_failed()) probe();
}

void queue_pair::on_completion(const ibv_wc& done) {
  const bool is_an_earlier_pairs = done.wr_id <= completed_ || done.wr_id > posted_;
  if (is_an_earlier_pairs) return;
  if (done.status != IBV_WC_SUCCESS) return fail(done);
  completed_ = done.wr_id;
  on_success(completed_);
}

void queue_pair::fail(const ibv_wc& done) {
  if (done.status == IBV_WC_RETRY_EXC_ERR)
    return fail(fmt::format("its adapter does not answer {}", home_.where().name()));
  fail(fmt::format("a work request on {} has failed: {}", home_.where().name(),
                   ibv().wc_status_str(done.status)));
}

void queue_pair::fail(const std::string& cause) {
  if (has_failed()) return;
  fault_ = cause;
  home_.note_trouble();
}

} // namespace herald::transport::verbs
