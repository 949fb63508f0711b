#pragma once

#include <functional>

#include <herald/metrics.hpp>
#include <herald/operation.hpp>

namespace herald {
namespace detail {

class actor_state;

struct actor_message {
  actor_message() = default;
  actor_message(const actor_message&) = delete;
  actor_message& operator=(const actor_message&) = delete;
  virtual ~actor_message() = default;
  virtual void run() = 0;
};

template <class Function>
struct actor_message_for final : actor_message {
  explicit actor_message_for(Function given) : function(std::move(given)) {}
  void run() override { function(); }

  Function function;
};

} // namespace detail

/// An actor of the program's own: an executor that runs its functions on another, one at a time and
/// in order. So they need no lock for the state that only they touch, and `herald top` shows their
/// work. Copies share it, and any thread may use it.
class HERALD_API actor {
public:
  template <executor Executor>
  actor(actor_metrics shown, Executor target)
      : state_(
            make_state(std::move(shown), [target = std::move(target)](std::function<void()> turn) {
              target.execute(std::move(turn));
            })) {}

  /// What `function` throws goes to the other executor, and later functions still run.
  template <std::invocable Function>
  void execute(Function function) const {
    post(std::make_unique<detail::actor_message_for<Function>>(std::move(function)));
  }

private:
  static std::shared_ptr<detail::actor_state> make_state(
      actor_metrics shown, std::function<void(std::function<void()>)> schedule);
  void post(std::unique_ptr<detail::actor_message> work) const;

  std::shared_ptr<detail::actor_state> state_;
};

} // namespace herald
