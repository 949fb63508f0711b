// Services and their clients, and word of peers that come and go.

#include <fmt/core.h>

#include "api/cpp/operation_state.hpp"
#include "api/cpp/service_setup.hpp"

namespace herald {
namespace detail {

class endpoint_state {
public:
  explicit endpoint_state(std::shared_ptr<communicator_state> members)
      : peers(std::move(members)) {}
  endpoint_state(const endpoint_state&) = delete;
  endpoint_state& operator=(const endpoint_state&) = delete;
  ~endpoint_state() { close(); }

  void stop_listening() const {
    transport::service& side = *peers->service;
    if (peers->runtime->inherited() || side.is_client()) return;
    side.accepting = false;
    ::shutdown(side.listener.get(), SHUT_RDWR);
  }

  void close() const noexcept {
    if (peers->runtime->inherited() || peers->service->closed) return;
    stop_listening();
    peers->runtime->finish_detached_sends([&] { return peers->detached_sends == 0; });
    if (!peers->service->closed.exchange(true)) peers->core().close(peers->service);
  }

  const std::shared_ptr<communicator_state> peers;
};

namespace {

using transport::ip_address;
using transport::service;

/// Throws `bad_result`.
std::shared_ptr<endpoint_state> open(const std::shared_ptr<runtime_state>& runtime,
                                     const std::shared_ptr<service>& side, std::string where) {
  std::optional<actors::communicator> core_comm = runtime->core->open(side);
  if (!core_comm)
    throw bad_result(
        {errc::no_resources, fmt::format("the runtime has {} connections, which is all that it can",
                                         actors::client_ids::max_count)});
  auto peers = std::make_shared<communicator_state>(runtime, std::move(*core_comm));
  peers->service = side;
  peers->service_address = std::move(where);
  return std::make_shared<endpoint_state>(std::move(peers));
}

/// A connection is made when its first event comes.
class connecting final : public attachment {
public:
  explicit connecting(std::shared_ptr<endpoint_state> side) : side_(std::move(side)) {}

  std::optional<error> conclude(operation_state& event) override {
    const actors::operation& work = event.work;
    if (!work.done || work.result != actors::outcome::success) return std::nullopt;
    if (const std::optional<error> left = departure_in(work))
      return error(left->code(), fmt::format("cannot connect to {}: {}",
                                             side_->peers->service_address, left->message()));
    event.buffer = keep(access::make<endpoint>(std::move(side_)));
    return std::nullopt;
  }

  static std::optional<error> departure_in(const actors::operation& event) {
    const auto how = static_cast<actors::outcome>(event.bits);
    if (how == actors::outcome::success) return std::nullopt;
    return error_for(how, {reinterpret_cast<const char*>(event.data.base), event.size});
  }

private:
  std::shared_ptr<endpoint_state> side_;
};

} // namespace

result<endpoint> take_as(operation_state* work, std::type_identity<endpoint>) {
  return take_kept<endpoint>(work);
}

result<peer_event> take_as(operation_state* work, std::type_identity<peer_event>) {
  const result<status> event = take_status(work);
  if (event && !work->owner->service) work->core().note_failures_reported();
  if (event) return peer_event{event->source, connecting::departure_in(work->work)};
  if (work == nullptr || !work->work.done || work->work.failure == nullptr) return event.error();
  return peer_event{0, event.error()}; // A client's wait for its service ends with the service.
}

} // namespace detail

result<endpoint> runtime::listen(std::string_view address, const listen_options& options) const
    try {
  const auto side = detail::new_listening_side(*world_->runtime, address, options);
  return detail::access::make<endpoint>(
      detail::open(world_->runtime, side, detail::ip_address::of(side->listener.get()).text()));
} catch (const bad_result& failure) {
  return error(failure.code(), failure.what());
}

operation<endpoint> runtime::async_connect(std::string_view address,
                                           const connect_options& options) const try {
  const auto side = detail::new_client_side(*world_->runtime, address, options);
  auto made = detail::open(world_->runtime, side, std::string(address));
  // From any source, since the service is no peer yet.
  auto* event = new detail::operation_state(made->peers);
  event->work.kind = actors::action::receive;
  event->work.fits_message = true;
  made->peers->core_comm.expect(event->work, any_source, 0, any_tag, actors::subcontext::notices);
  event->extra = std::make_unique<detail::connecting>(std::move(made));
  event->start();
  return detail::own<endpoint>(event);
} catch (const bad_result& failure) {
  return detail::refused<endpoint>(world_, {failure.code(), failure.what()});
}

operation<peer_event> runtime::async_failure() const {
  if (world_->usable()) world_->core().announce_failures();
  return detail::own<peer_event>(
      start_fitting_receive(world_, any_source, 0, any_tag, actors::subcontext::notices));
}

communicator endpoint::peers() const {
  return detail::access::make<communicator>(state_->peers);
}

const std::string& endpoint::address() const {
  return state_->peers->service_address;
}

operation<peer_event> endpoint::async_event() const {
  state_->peers->service->wants_events = true;
  return detail::own<peer_event>(
      start_fitting_receive(state_->peers, any_source, 0, any_tag, actors::subcontext::notices));
}

void endpoint::disconnect(int rank) const {
  const detail::communicator_state& peers = *state_->peers;
  if (peers.core_comm.members.contains(rank) && !peers.runtime->inherited())
    peers.core().disconnect(*peers.service, peers.core_comm.members.peer(rank));
}

void endpoint::stop_listening() const {
  state_->stop_listening();
}

void endpoint::close() const noexcept {
  state_->close();
}

} // namespace herald
