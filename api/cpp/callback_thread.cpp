#include "api/cpp/queue_state.hpp"

namespace herald::detail {

bool callback_thread::subscribe(const std::shared_ptr<communicator_state>& member,
                                operation_state& work, waiter& listener) {
  const std::scoped_lock lock(mutex_);
  if (queue_ == nullptr) {
    if (member->core().halted()) return false;
    try {
      auto queue = std::make_shared<queue_state>(member, nullptr);
      thread_ = member->core().start_thread("herald-callback", [this, queue] { serve(*queue); });
      queue_ = queue.get();
    } catch (const std::system_error& failure) {
      work.abort(errc::no_resources,
                 std::string("starting the callback thread: ") + failure.what());
      return false;
    }
  }
  detail::subscribe(queue_, &work, listener);
  return true;
}

void callback_thread::serve(queue_state& queue) {
  for (;;) {
    if (queue.member->core().halted()) {
      const std::scoped_lock lock(mutex_);
      if (queue.idle()) {
        queue_ = nullptr;
        return;
      }
    }
    queue.wait_readable();
    try {
      queue.poll_for_user();
    } catch (...) {
      queue.runtime().warn_of_exception("a callback threw on the callback thread");
    }
  }
}

void callback_thread::finish() {
  std::unique_lock lock(mutex_);
  std::thread ending = std::move(thread_);
  lock.unlock();
  if (ending.get_id() == std::this_thread::get_id()) ending.detach();
  if (ending.joinable()) ending.join();
}

} // namespace herald::detail
