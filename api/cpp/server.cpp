// Taking calls from the rpc actor, and starting their handlers.

#include "actors/protocols/rpc/server.hpp"

#include <map>

#include "api/cpp/handler_tasks.hpp"
#include "api/cpp/queue_state.hpp"

namespace herald {
namespace detail {
namespace {

constexpr std::size_t default_places = 64;
constexpr unsigned calls_per_batch = 64;

rpc::server::limits places_for(const communicator_state& callers, const server_options& options) {
  if (!options.max_running && callers.service) return {SIZE_MAX, default_places};
  const std::size_t places = std::max<std::size_t>(options.max_running.value_or(default_places), 1);
  return {places, places};
}

} // namespace

class server_state : waiter {
public:
  /// With no queue, it gets one of its own, and a thread for that.
  server_state(const std::shared_ptr<communicator_state>& callers, queue_state* queue,
               const server_options& options)
      : waiter{[](waiter& self) { static_cast<server_state&>(self).take_calls(); }},
        own_queue_(queue != nullptr
                       ? std::nullopt
                       : std::optional(
                             completion_queue::open(access::make<communicator>(callers)).value())),
        queue_(queue != nullptr ? queue : access::state(*own_queue_)),
        home_(std::make_shared<server_core>(callers)),
        record_(std::make_shared<rpc::server>(callers->core_comm.context, callers->service,
                                              places_for(*callers, options))),
        tasks_(queue_, options.max_running.has_value()),
        accept_(own<void>(new operation_state(callers))) {
    home_->spawn = std::bind_front(&handler_tasks::start, &tasks_);
    accepting().work.fits_message = true;
    if (is_stopped()) return;
    if (own_queue_) start_thread();
    core().add_server(*record_);
    if (&queue_->runtime() != &runtime()) {
      runtime().log("a server takes no calls: it and its queue belong to different runtimes");
    } else if (!own_queue_) {
      subscribe(queue_, nullptr, *this);
    }
  }
  server_state(const server_state&) = delete;
  server_state& operator=(const server_state&) = delete;

  /// The actor hears first. It cancels the calls, for which the thread may be waiting, and a caller
  /// that learns of the end may call again at once.
  ~server_state() {
    drop(start_on(home_->callers, actors::action::remove_server, record_));
    if (thread_.joinable()) {
      own_queue_->post([this] { is_ending_ = true; });
      thread_.join();
    }
    unsubscribe(*this);
    if (is_accepting_ && accept_.wait()) invocation(*home_, *record_->accepted).drop();
    home_->close();
    tasks_.clear();
  }

  const runtime_state& runtime() const { return *home_->callers->runtime; }

  void add(std::string_view name, std::shared_ptr<handler> function) {
    std::unique_lock lock(lock_);
    const auto [entry, is_new] = handlers_.try_emplace(std::string(name));
    entry->second.swap(function);
    lock.unlock();
    if (!is_new || is_stopped()) return;
    core().add_handler(
        *record_, record_->handlers.emplace_back(rpc::handler_slot{entry->first, &entry->second}));
  }

  void intercept(server_interceptor interceptor) {
    auto longer = interceptors_ ? std::make_shared<interceptor_list>(*interceptors_)
                                : std::make_shared<interceptor_list>();
    longer->push_back(std::move(interceptor));
    const std::scoped_lock lock(lock_);
    interceptors_ = std::move(longer);
  }

  void start() {
    if (own_queue_ && !std::exchange(has_started_, true))
      own_queue_->post([this] { take_calls(); });
  }

  operation<void> async_drain() {
    start();
    return own<void>(start_on(home_->callers, actors::action::drain_calls, record_));
  }

private:
  using interceptor_list = std::vector<server_interceptor>;

  actors::core& core() const { return home_->callers->core(); }
  bool is_stopped() const { return runtime().inherited() || core().halted(); }
  operation_state& accepting() { return *access::state(accept_); }

  void start_thread() try {
    thread_ = core().start_thread("herald-server", [this] {
      while (!is_ending_) {
        try {
          own_queue_->run_until([this] { return is_ending_; });
        } catch (...) {
          runtime().warn_of_exception("a callback threw on a server's thread");
        }
      }
    });
  } catch (const std::system_error& failure) {
    throw bad_result(
        {errc::no_resources, std::string("starting a server's thread: ") + failure.what()});
  }

  /// A batch ends with the kernel's tick, so that slow handlers keep no frame unread for long, and
  /// do not starve the program's loop.
  [[gnu::flatten]] void take_calls() {
    actors::operation& accept = accepting().work;
    const time_point tick = actors::last_tick(nullptr);
    for (unsigned count = 0; count < calls_per_batch && actors::last_tick(nullptr) == tick;
         ++count) {
      if (is_stopped()) return;
      if (!is_accepting_) {
        if (queue_->closing()) return;
        is_accepting_ = true;
        core().start_rpc(accept, actors::action::accept_call, record_.get());
      }
      if (!accept.settled()) return subscribe(queue_, &accepting(), *this);
      if (accept.result != actors::outcome::success) return; // No more can come.
      is_accepting_ = false;
      serve(*record_->accepted);
    }
    queue_->end_batch();
    subscribe(queue_, nullptr, *this);
  }

  void serve(rpc::incoming_call& call) {
    const time_point deadline = call.deadline.load(std::memory_order_relaxed);
    if (call.cancellation != rpc::status::ok ||
        (deadline != actors::never && deadline <= time_point::clock::now())) [[unlikely]]
      return invocation(*home_, call).answer(rpc::status::timed_out, {}, nullptr);
    message arguments = access::make_message({call.other_rank, 0, call.arguments.size},
                                             std::move(call.arguments.data));
    std::unique_lock lock(lock_, std::defer_lock);
    if (own_queue_) lock.lock();
    std::shared_ptr<handler> chosen =
        *static_cast<std::shared_ptr<handler>*>(call.handler->function);
    const std::shared_ptr<const interceptor_list> interceptors = interceptors_;
    if (own_queue_) lock.unlock();
    if (chosen->outlasts_run || interceptors) {
      handler& kept = *chosen;
      return run_shared(invocation::shared(*home_, call, std::move(chosen)), kept,
                        std::move(arguments), interceptors.get());
    }
    invocation brief(*home_, call);
    try {
      chosen->run(brief, std::move(arguments));
    } catch (...) {
      answer_with_current_exception(brief);
    }
  }

  [[gnu::noinline]] static void run_shared(const std::shared_ptr<invocation>& call, handler& chosen,
                                           message arguments,
                                           const interceptor_list* interceptors) try {
    if (interceptors != nullptr) {
      const auto context = access::make<call_context>(call);
      for (const server_interceptor& each : *interceptors) {
        if (const result<> verdict = each(context, arguments); !verdict)
          return answer(*call, verdict.error());
      }
    }
    chosen.run(*call, std::move(arguments));
  } catch (...) {
    answer_with_current_exception(*call);
  }

  std::optional<completion_queue> own_queue_;
  queue_state* const queue_;
  const std::shared_ptr<server_core> home_;
  const std::shared_ptr<rpc::server> record_;

  memory::spin_lock lock_; ///< Over the next two, which a thread of its own reads.
  std::map<std::string, std::shared_ptr<handler>> handlers_;
  std::shared_ptr<const interceptor_list> interceptors_;

  std::thread thread_;
  bool has_started_ = false;

  // The server's thread's.
  handler_tasks tasks_;
  operation<void> accept_;
  bool is_accepting_ = false;
  bool is_ending_ = false;
};

} // namespace detail

server::server(const communicator& callers, completion_queue& queue, const server_options& options)
    : state_(std::make_unique<detail::server_state>(detail::access::state(callers),
                                                    detail::access::state(queue), options)) {}

server::server(const communicator& callers, const server_options& options)
    : state_(std::make_unique<detail::server_state>(detail::access::state(callers), nullptr,
                                                    options)) {}

server::server(server&& other) noexcept = default;

server& server::operator=(server other) noexcept {
  state_.swap(other.state_);
  return *this;
}

server::~server() {
  if (state_ && state_->runtime().inherited()) static_cast<void>(state_.release());
}

void server::add(std::string_view name, std::shared_ptr<detail::handler> handler) {
  if (name.size() > actors::rpc::wire::max_name_bytes) throw bad_result(detail::long_name(name));
  state_->add(name, std::move(handler));
}

void server::intercept(server_interceptor interceptor) {
  state_->intercept(std::move(interceptor));
}

void server::start() {
  state_->start();
}

operation<void> server::async_drain() {
  return state_->async_drain();
}

task<> server::drain() {
  return [](detail::server_state& state) -> task<> {
    static_cast<void>(co_await state.async_drain());
  }(*state_);
}

} // namespace herald
