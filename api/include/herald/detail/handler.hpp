#pragma once

// How a server calls each form of handler. Programs do not use this directly.

#include <herald/call.hpp>
#include <herald/task.hpp>

namespace herald::detail {

struct handler {
  explicit handler(bool outlasts) : outlasts_run(outlasts) {}
  handler(const handler&) = delete;
  handler& operator=(const handler&) = delete;
  virtual ~handler() = default;

  /// Answers the call, or sees that it will be. What it throws fails the call.
  virtual void run(invocation& call, message arguments) = 0;

  const bool outlasts_run; ///< Only then may it `share` the call.
};

/// Runs a task on the server's queue, which this must be called from.
HERALD_API void spawn(invocation& call, task<> work);

/// Runs a handler on another thread, unless its call has been cancelled or its server has ended.
HERALD_API void run_elsewhere(invocation& call, handler& chosen, message arguments);

enum class handler_form { plain, with_context, with_responder, none };

template <class Request, class Reply, class Function>
consteval handler_form form_of() {
  if constexpr (std::invocable<Function&, Request>) {
    return handler_form::plain;
  } else if constexpr (std::invocable<Function&, Request, const call_context&>) {
    return handler_form::with_context;
  } else if constexpr (std::invocable<Function&, Request, responder_of<Reply>>) {
    return handler_form::with_responder;
  } else {
    return handler_form::none;
  }
}

template <class Request, class Reply, class Function>
class handler_for final : public handler {
  static constexpr handler_form form = form_of<Request, Reply, Function>();
  static constexpr bool answers = form != handler_form::with_responder;

  /// The function's second argument, if it takes one.
  static auto second_for(invocation& call) {
    if constexpr (form == handler_form::plain) {
      return nullptr;
    } else if constexpr (answers) {
      return access::make<call_context>(share(call));
    } else {
      return access::make<responder_of<Reply>>(share_answering(call));
    }
  }
  using second = decltype(second_for(std::declval<invocation&>()));

  static decltype(auto) apply(Function& function, Request&& request, const second& more) {
    if constexpr (form == handler_form::plain) {
      return function(std::move(request));
    } else {
      return function(std::move(request), more);
    }
  }
  using returned = decltype(apply(std::declval<Function&>(), std::declval<Request>(),
                                  std::declval<const second&>()));

public:
  static constexpr bool is_coroutine = awaitable<returned>;

  explicit handler_for(Function function)
      : handler(form != handler_form::plain || is_coroutine), function_(std::move(function)) {}

  void run(invocation& call, message arguments) override {
    if constexpr (std::is_same_v<Request, message>) {
      serve(call, std::move(arguments));
    } else {
      result<Request> request = decode<Request>(std::move(arguments));
      if (!request) return answer(call, error(errc::bad_request, request.error().message()));
      serve(call, std::move(*request));
    }
  }

private:
  /// The second argument outlives the `catch`, so that a responder is not found dropped first.
  void serve(invocation& call, Request&& request) {
    if constexpr (is_coroutine) {
      spawn(call, await_reply(call, std::move(request)));
    } else {
      const second more = second_for(call);
      try {
        if constexpr (std::is_void_v<returned>) {
          apply(function_, std::move(request), more);
          if constexpr (answers) answer_with<Reply>(call);
        } else {
          static_assert(answers, "herald: a handler that takes a responder returns nothing");
          answer_with<Reply>(call, apply(function_, std::move(request), more));
        }
      } catch (...) {
        answer_with_current_exception(call);
      }
    }
  }

  task<> await_reply(invocation& call, Request request) {
    const second more = second_for(call);
    try {
      if constexpr (std::is_same_v<returned, task<>>) {
        co_await apply(function_, std::move(request), more);
        if constexpr (answers) answer_with<Reply>(call);
      } else {
        static_assert(answers, "herald: a handler that takes a responder returns nothing");
        answer_with<Reply>(call, co_await apply(function_, std::move(request), more));
      }
    } catch (...) {
      answer_with_current_exception(call);
    }
  }

  Function function_;
};

template <class Executor>
class handler_on final : public handler {
public:
  handler_on(Executor target, std::shared_ptr<handler> inner)
      : handler(true), target_(std::move(target)), inner_(std::move(inner)) {}

  void run(invocation& call, message arguments) override {
    target_.execute(
        [kept = share_queued(call), inner = inner_, arguments = std::move(arguments)]() mutable {
          run_elsewhere(*kept, *inner, std::move(arguments));
        });
  }

private:
  Executor target_;
  std::shared_ptr<handler> inner_;
};

template <class Request, class Reply, class Function, class... Executor>
std::shared_ptr<handler> make_handler(Function function, Executor... target) {
  if constexpr (form_of<Request, Reply, Function>() == handler_form::none) {
    static_assert(
        sizeof(Function) == 0,
        "herald: a handler takes the request, and may take a call_context or a responder");
    return nullptr;
  } else {
    using type = handler_for<Request, Reply, Function>;
    std::shared_ptr<handler> made = std::make_shared<type>(std::move(function));
    static_assert(sizeof...(Executor) == 0 || !type::is_coroutine,
                  "herald: a task runs on its server's queue, and not on an executor");
    ((made = std::make_shared<handler_on<Executor>>(std::move(target), std::move(made))), ...);
    return made;
  }
}

} // namespace herald::detail
