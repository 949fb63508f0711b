// The C interface's endpoints, servers and the calls that they get.

#include <limits>

#include "api/c/handles.hpp"

struct herald_endpoint {
  herald::endpoint held;
};

struct herald_server {
  herald::server held;
};

namespace c = herald::c;

namespace {

const char* with_closing_zero(std::string& room, std::string_view text) {
  if (room.empty()) c::guarded([&] { room = text; });
  return room.c_str();
}

} // namespace

int herald_endpoint_listen(herald_runtime* runtime, const char* address,
                           const herald_credentials* credentials, size_t max_message_bytes,
                           herald_endpoint** endpoint) {
  return c::guarded([&] {
    const herald_credentials given = credentials != nullptr ? *credentials : herald_credentials{};
    herald::listen_options options{c::key_in(given), c::certificates_in(given)};
    if (max_message_bytes != 0) options.max_message_bytes = max_message_bytes;
    *endpoint = new herald_endpoint{runtime->held.listen(c::text_of(address), options).value()};
  });
}

const char* herald_endpoint_address(const herald_endpoint* endpoint) {
  return endpoint->held.address().c_str();
}

void herald_endpoint_disconnect(herald_endpoint* endpoint, int rank) {
  c::guarded([&] { endpoint->held.disconnect(rank); });
}

void herald_endpoint_stop_listening(herald_endpoint* endpoint) {
  endpoint->held.stop_listening();
}

void herald_endpoint_free(herald_endpoint* endpoint) {
  delete endpoint;
}

int herald_server_open(herald_endpoint* endpoint, herald_queue* queue, size_t max_running,
                       herald_server** server) {
  return c::guarded([&] {
    const herald::server_options options{max_running != 0 ? std::optional(max_running)
                                                          : std::nullopt};
    const herald::communicator callers = endpoint->held.peers();
    *server = new herald_server{queue != nullptr ? herald::server(callers, queue->held, options)
                                                 : herald::server(callers, options)};
  });
}

int herald_server_handle(herald_server* server, const char* name, herald_handler handler,
                         void* context) {
  return c::guarded([&] {
    server->held.handle(
        c::text_of(name), [=](herald::message arguments, const herald::responder& respond) {
          auto call = std::make_unique<herald_call>(herald_call{respond.context(), respond});
          auto* const given = new herald_message{std::move(arguments)};
          handler(context, call.release(), given);
        });
  });
}

int herald_server_intercept(herald_server* server, herald_server_interceptor interceptor,
                            void* context) {
  return c::guarded([&] {
    server->held.intercept([=](const herald::call_context& seen, const herald::message& arguments) {
      herald_call call{seen, std::nullopt};
      interceptor(context, &call, arguments.data(), arguments.size());
      return call.verdict;
    });
  });
}

void herald_server_start(herald_server* server) {
  c::guarded([&] { server->held.start(); });
}

herald_operation* herald_server_drain(herald_server* server) {
  return c::operation_from([&] { return server->held.async_drain(); });
}

void herald_server_free(herald_server* server) {
  delete server;
}

const char* herald_call_name(herald_call* call) {
  return with_closing_zero(call->texts[0], call->context.name());
}

int herald_call_source(const herald_call* call) {
  return call->context.source();
}

/// A name with a zero inside would read as a shorter one, so it counts as none.
const char* herald_call_peer_name(herald_call* call) {
  const std::string_view name = call->context.peer_name();
  return name.find('\0') == std::string_view::npos ? with_closing_zero(call->texts[1], name) : "";
}

const char* herald_call_peer_address(herald_call* call) {
  return with_closing_zero(call->texts[2], call->context.peer_address());
}

const char* herald_call_metadata(const herald_call* call, const char* key, size_t* size) {
  const std::optional<std::string_view> value = call->context.metadata(key);
  *size = value ? value->size() : 0;
  return value ? value->data() : nullptr;
}

double herald_call_time_left(const herald_call* call) {
  using clock = herald::call_context::clock;
  const clock::time_point deadline = call->context.deadline();
  if (deadline == clock::time_point::max()) return std::numeric_limits<double>::infinity();
  return std::max(std::chrono::duration<double>(deadline - clock::now()).count(), 0.0);
}

int herald_call_cancelled(const herald_call* call) {
  return call->context.cancelled() ? 1 : 0;
}

herald_operation* herald_call_await_cancellation(herald_call* call) {
  return c::operation_from([&] { return call->context.async_cancelled(); });
}

herald_operation* herald_call_read(herald_call* call) {
  return c::operation_from([&] { return call->context.async_read(); });
}

herald_operation* herald_call_write(herald_call* call, herald_buffer item) {
  return c::operation_from([&] {
    return c::lent_bytes(item).pass_to([&]<class Bytes>(Bytes&& bytes) {
      return call->context.async_write(std::forward<Bytes>(bytes));
    });
  });
}

size_t herald_call_region_size(const herald_call* call) {
  return call->context.region_size();
}

herald_operation* herald_call_pull(herald_call* call, size_t offset, size_t size) {
  return c::operation_from([&] { return call->context.async_pull(offset, size); });
}

herald_operation* herald_call_push(herald_call* call, size_t offset, herald_buffer data) {
  return c::operation_from([&] {
    return c::lent_bytes(data).pass_to([&]<class Bytes>(Bytes&& bytes) {
      return call->context.async_push(offset, std::forward<Bytes>(bytes));
    });
  });
}

void herald_call_reply(herald_call* call, herald_buffer reply) {
  c::lent_bytes bytes(reply);
  if (call->respond) c::guarded([&] { std::move(bytes).pass_to(*call->respond); });
}

void herald_call_fail(herald_call* call, int code, const char* text) {
  c::guarded([&] {
    const herald::error failure(static_cast<herald::errc>(code), c::text_of(text));
    call->respond ? (*call->respond)(failure) : void(call->verdict = failure);
  });
}

void herald_call_refuse(herald_call* call) {
  if (call->respond) c::guarded([&] { call->respond->refuse(); });
}

void herald_call_free(herald_call* call) {
  delete call;
}
