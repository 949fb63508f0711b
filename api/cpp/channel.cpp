// Channels, and the caller's end of streams.

#include "actors/protocols/rpc/dialer.hpp"
#include "api/cpp/call_operations.hpp"
#include "api/cpp/service_setup.hpp"

namespace herald {
namespace detail {
namespace {

/// Closes a dialer when the last channel on it has gone.
struct dialer_owner {
  dialer_owner(std::shared_ptr<communicator_state> by, std::shared_ptr<rpc::dialer> made)
      : owner(std::move(by)), route(std::move(made)) {}
  dialer_owner(const dialer_owner&) = delete;
  dialer_owner& operator=(const dialer_owner&) = delete;
  ~dialer_owner() { drop(start_on(owner, actors::action::close_dialer, route)); }

  /// The service may have moved. If its name gives nothing now, the old addresses are tried again.
  const std::shared_ptr<rpc::dialer>& refreshed() const {
    if (route->has_failed && route->has_failed.exchange(false)) [[unlikely]] {
      if (auto addresses = resolve(route->address)) route->move_to(std::move(*addresses));
    }
    return route;
  }

  const std::shared_ptr<communicator_state> owner;
  const std::shared_ptr<rpc::dialer> route;
};

} // namespace

struct channel_state {
  operation_state* start(std::string_view name, payload&& arguments, const call_options& options,
                         std::uint8_t flags) const {
    if (interceptors.empty()) [[likely]]
      return build(name, std::move(arguments), options, flags).start();
    outgoing_call seen{name, arguments.bytes, options};
    result<> verdict;
    for (auto each = interceptors.begin(); verdict && each != interceptors.end(); ++each)
      verdict = (*each)(seen);
    call_builder made = build(name, std::move(arguments), seen.options, flags);
    if (!verdict) made.refuse(verdict.error());
    made.on_finish(std::move(seen.on_finish));
    return made.start();
  }

  call_builder build(std::string_view name, payload&& arguments, const call_options& options,
                     std::uint8_t flags) const {
    call_builder made(owner, rank, dialer ? dialer->refreshed() : nullptr, name,
                      std::move(arguments));
    made.call().flags = flags;
    made.apply(options);
    return made;
  }

  std::shared_ptr<communicator_state> owner;
  int rank;
  std::shared_ptr<dialer_owner> dialer{};
  std::vector<client_interceptor> interceptors{};
};

struct stream_state {
  explicit stream_state(operation_state* call_operation)
      : started(call_operation),
        owner(started->owner),
        call(static_cast<rpc::call*>(started->work.reply_context)),
        refusal(started->failure ? std::optional(*started->failure) : std::nullopt),
        reply(started) {
    retain(started);
  }
  stream_state(const stream_state&) = delete;
  stream_state& operator=(const stream_state&) = delete;

  ~stream_state() {
    if (operation_state* const untaken = reply) drop(untaken);
    if (!refusal) drop(start_on_call(owner, actors::action::discard_items, *call));
    release(started);
  }

  operation_state* const started;
  const std::shared_ptr<communicator_state> owner;
  const rpc::call_ptr<rpc::call> call;
  const std::optional<error> refusal;  ///< Why the call was never started.
  std::atomic<operation_state*> reply; ///< Its owner's reference, until that is given out.
};

} // namespace detail

channel::channel(const communicator& peers, int rank)
    : state_(std::make_shared<const detail::channel_state>(
          detail::channel_state{detail::access::state(peers), rank})) {}

result<channel> runtime::open_channel(std::string_view address,
                                      const connect_options& options) const try {
  const std::shared_ptr<transport::service> side =
      detail::new_client_side(*world_->runtime, address, options);
  actors::core& core = world_->core();
  const auto owner = std::make_shared<detail::communicator_state>(
      world_->runtime, actors::communicator{core.self().members, 1, core.new_service_context()});
  owner->service_address = address;
  auto route =
      std::make_shared<actors::rpc::dialer>(std::string(address), side->proof, side->addresses,
                                            owner->core_comm.context, options.retry_for);
  return detail::access::make<channel>(
      std::make_shared<const detail::channel_state>(detail::channel_state{
          owner, 0, std::make_shared<detail::dialer_owner>(owner, std::move(route))}));
} catch (const bad_result& failure) {
  return error(failure.code(), failure.what());
}

channel channel::with(client_interceptor interceptor) const {
  auto extended = std::make_shared<detail::channel_state>(*state_);
  extended->interceptors.push_back(std::move(interceptor));
  return channel(std::shared_ptr<const detail::channel_state>(std::move(extended)));
}

detail::operation_state* channel::start(std::string_view name, detail::payload&& arguments,
                                        const call_options& options, bool is_one_way) const {
  return state_->start(name, std::move(arguments), options,
                       is_one_way ? actors::rpc::wire::one_way : 0);
}

stream channel::start_stream(std::string_view name, detail::payload&& arguments,
                             const call_options& options) const {
  return detail::access::make<stream>(std::make_shared<detail::stream_state>(
      state_->start(name, std::move(arguments), options, actors::rpc::wire::has_stream)));
}

detail::operation_state* stream::start_read() const {
  if (state_->refusal) return refused_state(state_->owner, *state_->refusal);
  return start_on_call(state_->owner, actors::action::read_item, *state_->call);
}

operation<void> stream::start_write(detail::payload&& item) const {
  if (state_->refusal) return detail::refused<void>(state_->owner, *state_->refusal);
  return detail::start_write(state_->owner, *state_->call, std::move(item));
}

void stream::close_writing() const {
  if (!state_->refusal)
    drop(start_on_call(state_->owner, actors::action::close_stream, *state_->call));
}

detail::operation_state* stream::take_reply() const {
  detail::operation_state* const taken = state_->reply.exchange(nullptr);
  return taken != nullptr
             ? taken
             : refused_state(state_->owner,
                             detail::invalid("the stream's reply has been taken already"));
}

void stream::cancel() const {
  detail::cancel(state_->started);
}

} // namespace herald
