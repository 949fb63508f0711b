#pragma once

// What the rpc actor accepts. An operation's `reply_context` is the call or the server that it is
// about, and its owner keeps that alive until the operation has settled.

#include "actors/protocols/matching/messages.hpp"

namespace herald::actors::rpc {

class dialer;
class server;
struct handler_slot;
struct incoming_call;
struct owned_data;

/// For any operation whose kind is `action::call` or later. A write's data is moved from.
struct start_work {
  operation* target;
  owned_data* data;
};

struct finish_call {
  incoming_call* target;
};

/// With no handler, this adds the server itself, which comes first.
struct add_handler {
  server* owner;
  const handler_slot* handler;
};

/// Ends the calls on an endpoint that is closing. `receipt` completes once its links may end.
struct close_calls {
  const std::shared_ptr<transport::service>* side;
  operation* receipt;
};

struct ports {
  port<start_work> start;
  port<finish_call> finish;
  port<add_handler> add;
  port<close_calls> close;
  operation_ports commands;
};

} // namespace herald::actors::rpc
