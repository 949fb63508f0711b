#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "transport/verbs/library.hpp"
#include "transport/verbs/port.hpp"

namespace herald::transport::verbs {

/// Opens bytes of a kept registration to peers for a while, with no system call. Any thread may
/// call it.
///
/// A memory window has a key of its own. Binding one is a work request that sends no packet, and
/// takes an adapter microseconds. Those go to a queue pair that is connected to itself, so that
/// their completions are the caller's to poll.
class memory_windows {
public:
  memory_windows(const port& at, ibv_pd* domain)
      : port_(at), domain_(domain), work_(at.limits.has_windows) {}

  /// False if the device has none, or has failed at one.
  bool work() const { return work_; }

  /// Lets peers read those bytes, until `close`. Returns null if that cannot be done.
  ibv_mw* open(const ibv_mr& region, std::span<std::byte> bytes);
  void close(const ibv_mr& region, ibv_mw* window);

private:
  void make_queue_pair();
  bool bind(ibv_mw* window, const ibv_mw_bind_info& to);

  const port& port_;
  ibv_pd* const domain_;
  std::atomic<bool> work_;
  std::mutex mutex_;
  std::vector<owned<ibv_mw>> spare_;
  owned<ibv_cq> completions_;
  owned<ibv_qp> pair_;
};

} // namespace herald::transport::verbs
