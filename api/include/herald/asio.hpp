#pragma once

// Herald inside a Boost.Asio loop.
//
//   herald::asio_queue queue(io.get_executor(), world);
//   herald::message got = co_await queue.async_wait(world.async_receive(), asio::use_awaitable);

#include <mutex>
#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <herald/herald.hpp>

namespace herald {
namespace detail {

/// Polls a queue from Asio's loop for as long as the queue is not idle. There is one chain of
/// handlers, so one poll at a time, however many threads run the loop.
class asio_pump : public std::enable_shared_from_this<asio_pump> {
public:
  explicit asio_pump(const boost::asio::any_io_executor& executor) : descriptor_(executor) {}

  void attach(completion_queue& queue) {
    descriptor_.assign(queue.fd());
    queue_ = &queue;
  }

  void detach() {
    const std::scoped_lock lock(mutex_);
    queue_ = nullptr;
    descriptor_.release();
  }

  bool attached() const { return queue_ != nullptr; }
  boost::asio::any_io_executor executor() { return descriptor_.get_executor(); }

  void prime() {
    const std::scoped_lock lock(mutex_);
    if (attached() && !std::exchange(running_, true)) poll_soon();
  }

private:
  void poll() {
    if (!attached()) return;
    bool worked = false;
    try {
      worked = queue_->poll() != 0;
    } catch (...) {
      go_on(true);
      throw;
    }
    go_on(worked);
  }

  void go_on(bool worked) {
    const std::scoped_lock lock(mutex_);
    running_ = attached() && !queue_->idle();
    if (!running_) return;
    if (worked) return poll_soon();
    descriptor_.async_wait(
        boost::asio::posix::descriptor_base::wait_read,
        [self = shared_from_this()](boost::system::error_code) { self->poll(); });
  }

  void poll_soon() {
    boost::asio::post(executor(), [self = shared_from_this()] { self->poll(); });
  }

  std::mutex mutex_;
  boost::asio::posix::stream_descriptor descriptor_;
  completion_queue* queue_ = nullptr;
  bool running_ = false;
};

template <class T>
struct asio_signature : std::type_identity<void(boost::system::error_code, T)> {};

template <>
struct asio_signature<void> : std::type_identity<void(boost::system::error_code)> {};

/// `Whole` says that the handler takes the `result` as it is.
template <bool Whole, class Handler, class T>
  requires Whole
void complete(Handler& handler, result<T>& outcome) {
  std::move(handler)(std::move(outcome));
}

template <bool Whole, class Handler, class T>
void complete(Handler& handler, result<T>& outcome) {
  boost::system::error_code code;
  if (outcome == errc::cancelled) {
    code = boost::asio::error::operation_aborted;
  } else if (!outcome) {
    code = make_error_code(outcome.error().code());
  }
  if constexpr (std::is_void_v<T>) {
    std::move(handler)(code);
  } else {
    std::move(handler)(code, outcome ? std::move(*outcome) : T());
  }
}

} // namespace detail

/// A completion queue that an Asio executor polls. It counts as work for the loop whenever it is
/// not idle, and serves callbacks, tasks and servers like any other queue. As with a socket,
/// destroy it before its context, and not while another thread is running its handlers.
class asio_queue : public completion_queue {
public:
  using executor_type = boost::asio::any_io_executor;

  /// Throws `bad_result` or Asio's `system_error` on failure.
  asio_queue(const executor_type& executor, const communicator& member)
      : asio_queue(std::make_shared<detail::asio_pump>(executor), member) {}
  asio_queue(const asio_queue&) = delete;
  asio_queue& operator=(const asio_queue&) = delete;
  ~asio_queue() { pump_->detach(); }

  executor_type get_executor() const { return pump_->executor(); }

  /// Gives up `work`, and completes `token` with `(error_code, T)`, or with the code alone if `T`
  /// is `void`. The code equals an `errc`, except that cancellation gives `operation_aborted`.
  /// Every type of Asio's cancellation cancels the operation.
  template <class T,
            boost::asio::completion_token_for<typename detail::asio_signature<T>::type> Token>
  auto async_wait(operation<T> work, Token&& token) {
    return boost::asio::async_initiate<Token, typename detail::asio_signature<T>::type>(
        [this](auto handler, operation<T> started) {
          this->initiate<false>(std::move(handler), std::move(started));
        },
        token, std::move(work));
  }

  /// The same, but completes `token` with the `result<T>`, which has an error's text too.
  template <class T, boost::asio::completion_token_for<void(result<T>)> Token>
  auto async_result(operation<T> work, Token&& token) {
    return boost::asio::async_initiate<Token, void(result<T>)>(
        [this](auto handler, operation<T> started) {
          this->initiate<true>(std::move(handler), std::move(started));
        },
        token, std::move(work));
  }

private:
  asio_queue(const std::shared_ptr<detail::asio_pump>& pump, const communicator& member)
      : completion_queue(member, [pump] { pump->prime(); }), pump_(pump) {
    pump_->attach(*this);
  }

  template <bool Whole, class Handler, class T>
  void initiate(Handler handler, operation<T> work) {
    auto slot = boost::asio::get_associated_cancellation_slot(handler);
    if (slot.is_connected()) {
      slot.assign([target = canceller(work)](boost::asio::cancellation_type type) {
        if (type != boost::asio::cancellation_type::none) target.cancel();
      });
    }
    auto guard = boost::asio::make_work_guard(handler, get_executor());
    std::move(work).then(*this, [pump = pump_, guard = std::move(guard),
                                 handler = std::move(handler)](result<T> outcome) mutable {
      auto finish = [handler = std::move(handler), outcome = std::move(outcome)]() mutable {
        boost::asio::get_associated_cancellation_slot(handler).clear();
        detail::complete<Whole>(handler, outcome);
      };
      // Asio runs no handler inside a destructor.
      if (!pump->attached()) return boost::asio::post(guard.get_executor(), std::move(finish));
      boost::asio::dispatch(guard.get_executor(), std::move(finish));
    });
  }

  std::shared_ptr<detail::asio_pump> pump_;
};

/// A handler for a `server`, which runs `function(request, call_context)` as an Asio coroutine on
/// an executor. That gives what any handler may return.
template <class Executor, class Function>
class asio_handler {
public:
  asio_handler(Executor executor, Function function)
      : executor_(std::move(executor)),
        function_(std::make_shared<Function>(std::move(function))) {}

  template <class Request, class Reply>
  void operator()(Request request, responder_of<Reply> respond) const {
    boost::asio::co_spawn(executor_, serve(function_, std::move(request), std::move(respond)),
                          boost::asio::detached);
  }

private:
  template <class Request, class Reply>
  static boost::asio::awaitable<void> serve(std::shared_ptr<Function> function, Request request,
                                            responder_of<Reply> respond) {
    const call_context context = respond.context();
    using returned = std::invoke_result_t<Function&, Request, const call_context&>;
    try {
      if constexpr (std::is_void_v<typename returned::value_type>) {
        co_await (*function)(std::move(request), context);
        respond();
      } else {
        respond(co_await (*function)(std::move(request), context));
      }
    } catch (...) {
      respond.fail_with_current_exception();
    }
  }

  Executor executor_;
  std::shared_ptr<Function> function_;
};

} // namespace herald
