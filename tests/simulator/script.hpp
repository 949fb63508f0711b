#pragma once

#include <coroutine>
#include <functional>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace herald::test::simulator {

/// The runtime has broken a promise.
struct broken_promise : std::logic_error {
  using logic_error::logic_error;
};

template <class... Values>
void require(bool holds, fmt::format_string<Values...> otherwise, const Values&... values) {
  if (!holds) throw broken_promise(fmt::vformat(otherwise, fmt::make_format_args(values...)));
}

/// One thread of a simulated program. It waits with `co_await until(test)`, and never otherwise.
class script {
public:
  using test = std::function<bool()>;

  struct promise_type {
    script get_return_object() {
      return script(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { throw; }

    test may_go_on = [] { return true; };
  };

  script(script&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  script& operator=(script&&) = delete;
  ~script() {
    if (frame_) frame_.destroy();
  }

  bool is_over() const { return frame_.done(); }

  /// Returns false if it cannot go on yet.
  bool step() const {
    if (is_over() || !frame_.promise().may_go_on()) return false;
    frame_.resume();
    return true;
  }

private:
  explicit script(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

template <class Test>
struct until {
  explicit until(Test awaited) : test(awaited) {}

  static bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<script::promise_type> frame) const {
    frame.promise().may_go_on = test;
  }
  static void await_resume() {}

  Test test;
};

} // namespace herald::test::simulator
