#include "transport/verbs/memory_windows.hpp"

#include "transport/verbs/route.hpp"

namespace herald::transport::verbs {
namespace {

/// An adapter that takes this long over a binding has failed.
constexpr std::chrono::seconds most_time_to_bind(1);

} // namespace

ibv_mw* memory_windows::open(const ibv_mr& region, std::span<std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  if (work_ && !pair_) make_queue_pair();
  if (!work_) return nullptr;
  if (spare_.empty()) spare_.emplace_back(ibv_alloc_mw(domain_, IBV_MW_TYPE_1));
  owned<ibv_mw> window = std::move(spare_.back());
  spare_.pop_back();
  const ibv_mw_bind_info to{const_cast<ibv_mr*>(&region),
                            reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size(),
                            IBV_ACCESS_REMOTE_READ};
  return window && bind(window.get(), to) ? window.release() : nullptr;
}

/// Binding it to no bytes unbinds it, but some providers read the region even then. One that cannot
/// be unbound is destroyed, which ends its key too.
void memory_windows::close(const ibv_mr& region, ibv_mw* window) {
  owned<ibv_mw> closing(window);
  const std::scoped_lock lock(mutex_);
  if (work_ && bind(window, {const_cast<ibv_mr*>(&region), 0, 0, 0}))
    spare_.push_back(std::move(closing));
}

void memory_windows::make_queue_pair() try {
  completions_ = own(ibv().create_cq(port_.context.get(), 1, nullptr, nullptr, 0),
                     "making a completion queue");
  ibv_qp_init_attr attributes{};
  attributes.send_cq = attributes.recv_cq = completions_.get();
  attributes.cap = {1, 1, 1, 1, 0};
  attributes.qp_type = IBV_QPT_RC;
  pair_ = own(ibv().create_qp(domain_, &attributes), "making a queue pair");
  const pair_numbers itself{pair_->qp_num, 0};
  connect_reliably(pair_.get(), port_, {{}, most_time_to_bind, address_of(port_)}, itself, itself);
} catch (const std::system_error&) {
  work_ = false;
}

bool memory_windows::bind(ibv_mw* window, const ibv_mw_bind_info& to) {
  ibv_mw_bind request{0, IBV_SEND_SIGNALED, to};
  if (ibv_bind_mw(pair_.get(), window, &request) != 0) return false; // As mlx5 does past 2 GiB.
  const auto give_up_at = std::chrono::steady_clock::now() + most_time_to_bind;
  ibv_wc done{};
  int found = 0;
  for (bool has_time = true; found == 0 && has_time;) {
    has_time = std::chrono::steady_clock::now() < give_up_at;
    found = ibv_poll_cq(completions_.get(), 1, &done);
  }
  work_ = found == 1 && done.status == IBV_WC_SUCCESS;
  if (!work_) pair_.reset(); // So the request cannot take effect later.
  return work_;
}

} // namespace herald::transport::verbs
