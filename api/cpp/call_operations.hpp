#pragma once

// Starting the rpc actor's operations, for both ends of a call.

#include <herald/channel.hpp>

#include "actors/protocols/rpc/call.hpp"
#include "api/cpp/operation_state.hpp"

namespace herald::detail {

namespace rpc = actors::rpc;

error long_name(std::string_view name);

/// Takes over the data's container, or else copies it.
rpc::owned_data own_data(runtime_state& runtime, payload&& data);

/// Starts an operation that is about a call, and keeps that alive.
operation_state* start_on_call(const std::shared_ptr<communicator_state>& owner,
                               actors::action kind, rpc::call& call);

operation<void> start_write(const std::shared_ptr<communicator_state>& owner, rpc::call& call,
                            payload&& item);

/// Starts an operation that is about a server or a dialer, and keeps that alive.
operation_state* start_on(const std::shared_ptr<communicator_state>& owner, actors::action kind,
                          std::shared_ptr<void> subject);

/// A call that has yet to be started.
class call_builder {
public:
  /// `route` is null for a call to `rank`.
  call_builder(const std::shared_ptr<communicator_state>& owner, int rank,
               std::shared_ptr<rpc::dialer> route, std::string_view name, payload&& arguments);

  rpc::outgoing_call& call() const { return *call_; }
  void apply(const call_options& options);
  void refuse(const error& reason);
  void on_finish(std::vector<std::function<void(const result<>&)>> callbacks);

  /// Must come last, and exactly once.
  operation_state* start();

private:
  operation_state* state_;
  rpc::outgoing_call* call_;
};

} // namespace herald::detail
