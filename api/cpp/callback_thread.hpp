#pragma once

#include <mutex>
#include <thread>

#include <herald/detail/state.hpp>

namespace herald::detail {

/// The thread that polls a queue for callbacks which were given an executor and no queue. It starts
/// with the first of them, and ends once the runtime has halted and all have run.
class callback_thread {
public:
  /// Returns false if there is no thread to be had. The operation is then done.
  bool subscribe(const std::shared_ptr<communicator_state>& member, operation_state& work,
                 waiter& listener);

  /// Waits for the thread to end, unless this is it. The runtime must have halted.
  void finish();

private:
  void serve(queue_state& queue);

  std::mutex mutex_;
  std::thread thread_;
  queue_state* queue_ = nullptr; ///< The thread's, while it takes more.
};

} // namespace herald::detail
