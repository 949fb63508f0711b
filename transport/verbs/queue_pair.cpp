#include "transport/verbs/queue_pair.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace herald::transport::verbs {
namespace {

/// A send queue's memory is pinned too, so it shrinks with the buffers.
unsigned depth_on(const rail& home) {
  const port_limits& limits = home.where().limits;
  return std::min(
      {std::max(home.memory().plan().sends(), 8U), limits.queue_depth, limits.completion_entries});
}

} // namespace

queue_pair::queue_pair(rail& home, pair_role role)
    : home_(home),
      depth_(depth_on(home)),
      resources_(home.make_pair(*this, depth_, role)),
      posted_(home.first_id()),
      asked_(posted_),
      completed_(posted_),
      seen_posted_(posted_) {}

void queue_pair::stop() {
  ibv_qp_attr to{};
  to.qp_state = IBV_QPS_ERR;
  ibv().modify_qp(resources_.handle.get(), &to, IBV_QP_STATE); // Only a dead device refuses this.
  if (!has_failed()) fault_ = "it has been halted";
}

void queue_pair::dismantle() {
  if (!resources_.handle) return;
  stop();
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
  ask_for_attention();
}

} // namespace herald::transport::verbs
