#include "api/cpp/task_set.hpp"

#include <array>

namespace herald::detail {

/// What `keep` returns: nothing, since its frame frees itself.
struct task_set::kept {
  using promise_type = writer;
};

struct task_set::writer : task_state {
  writer(task_set& set, task<>& /*work*/) : owner(set) {
    coroutine = std::coroutine_handle<writer>::from_promise(*this);
    queue = set.queue_;
    owner.keepers_.push_back(*this);
  }
  writer(const writer&) = delete;
  writer& operator=(const writer&) = delete;
  ~writer() { owner.keepers_.erase(*this); }

  static kept get_return_object() { return {}; }
  static std::suspend_never initial_suspend() noexcept { return {}; }
  static std::suspend_never final_suspend() noexcept { return {}; }
  static void return_void() {}

  void unhandled_exception() {
    subscribe(queue, nullptr,
              *new one_shot([cause = std::current_exception()] { std::rethrow_exception(cause); }));
  }

  task_set& owner;
  std::array<actors::chain_link<writer>, 1> links{};
};

task_set::kept task_set::keep(task<> work) {
  co_await work;
}

void task_set::start(task<> work) {
  keep(std::move(work));
}

void task_set::clear() {
  while (!keepers_.empty()) keepers_.front()->coroutine.destroy();
}

} // namespace herald::detail
