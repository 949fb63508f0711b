// The C interface's channels and streams.

#include "api/c/handles.hpp"

struct herald_channel {
  herald::channel held;
};

struct herald_stream {
  herald::stream held;
};

struct herald_outgoing_call {
  herald::outgoing_call& held;
};

namespace c = herald::c;

namespace {

/// Gives `start` the name, the arguments and the options. Both buffers are released in any case.
template <class Start>
auto with_call(const char* name, const herald_buffer& arguments, const herald_call_options* options,
               Start start) {
  const herald_call_options given = options != nullptr ? *options : herald_call_options{};
  c::lent_bytes bytes(arguments);
  c::lent_bytes region(given.region);
  herald::call_options chosen;
  if (given.timeout != 0) chosen.timeout = c::duration_of(given.timeout);
  if (given.parent != nullptr) chosen.parent = given.parent->context;
  for (const char* const* each = given.metadata; each != nullptr && each[0] != nullptr; each += 2) {
    if (each[1] == nullptr)
      throw herald::bad_result(
          {herald::errc::invalid_argument, std::string(each[0]) + " has no value"});
    chosen.metadata.emplace_back(each[0], each[1]);
  }
  if (given.region_rights != 0) {
    if (!region.is_lent() ||
        (given.region_rights & ~(HERALD_REGION_PULL | HERALD_REGION_PUSH)) != 0)
      throw herald::bad_result(
          {herald::errc::invalid_argument, "a region needs `release`, and valid rights"});
    chosen.region = {std::move(region),
                     static_cast<herald::call_region::rights>(given.region_rights)};
  }
  return std::move(bytes).pass_to([&]<class Bytes>(Bytes&& data) {
    return start(c::text_of(name), std::forward<Bytes>(data), chosen);
  });
}

/// Bad options fail the operation, as any other error does.
template <class Start>
herald_operation* call_operation(const herald::channel& channel, const char* name,
                                 const herald_buffer& arguments, const herald_call_options* options,
                                 Start start) {
  return c::operation_from([&] {
    try {
      return with_call(name, arguments, options, std::bind_front(start, std::cref(channel)));
    } catch (const herald::bad_result& failure) {
      const auto refuse = [&](const herald::outgoing_call&) -> herald::result<> {
        return herald::error(failure.code(), failure.what());
      };
      return start(channel.with(refuse), "", std::string_view(), herald::call_options());
    }
  });
}

} // namespace

int herald_channel_open(herald_runtime* runtime, const char* address,
                        const herald_credentials* credentials, double retry_for,
                        herald_channel** channel) {
  return c::guarded([&] {
    const herald_credentials given = credentials != nullptr ? *credentials : herald_credentials{};
    const herald::connect_options options{c::key_in(given), c::duration_of(retry_for),
                                          c::certificates_in(given), c::text_of(given.server_name)};
    *channel = new herald_channel{runtime->held.open_channel(c::text_of(address), options).value()};
  });
}

void herald_channel_free(herald_channel* channel) {
  delete channel;
}

int herald_channel_intercept(herald_channel* channel, herald_client_interceptor interceptor,
                             void* context) {
  return c::guarded([&] {
    channel->held = channel->held.with([=](herald::outgoing_call& seen) -> herald::result<> {
      herald_outgoing_call call{seen};
      const int code = interceptor(context, std::string(seen.name).c_str(), &call);
      if (code == HERALD_OK) return {};
      return herald::error(static_cast<herald::errc>(code), "an interceptor has stopped the call");
    });
  });
}

int herald_channel_add_metadata(herald_outgoing_call* call, const char* key, const char* value) {
  return c::guarded(
      [&] { call->held.options.metadata.emplace_back(c::text_of(key), c::text_of(value)); });
}

herald_operation* herald_channel_call(herald_channel* channel, const char* name,
                                      herald_buffer arguments, const herald_call_options* options) {
  return call_operation(channel->held, name, arguments, options,
                        []<class... Parts>(const herald::channel& to, Parts&&... parts) {
                          return to.async_call(std::forward<Parts>(parts)...);
                        });
}

herald_operation* herald_channel_notify(herald_channel* channel, const char* name,
                                        herald_buffer arguments,
                                        const herald_call_options* options) {
  return call_operation(channel->held, name, arguments, options,
                        []<class... Parts>(const herald::channel& to, Parts&&... parts) {
                          return to.async_notify(std::forward<Parts>(parts)...);
                        });
}

int herald_stream_open(herald_channel* channel, const char* name, herald_buffer arguments,
                       const herald_call_options* options, herald_stream** stream) {
  return c::guarded([&] {
    *stream = new herald_stream{
        with_call(name, arguments, options, [&]<class... Parts>(Parts&&... parts) {
          return channel->held.open_stream(std::forward<Parts>(parts)...);
        })};
  });
}

herald_operation* herald_stream_read(herald_stream* stream) {
  return c::operation_from([&] { return stream->held.async_read(); });
}

herald_operation* herald_stream_write(herald_stream* stream, herald_buffer item) {
  return c::operation_from([&] {
    return c::lent_bytes(item).pass_to([&]<class Bytes>(Bytes&& bytes) {
      return stream->held.async_write(std::forward<Bytes>(bytes));
    });
  });
}

void herald_stream_close_writing(herald_stream* stream) {
  c::guarded([&] { stream->held.close_writing(); });
}

herald_operation* herald_stream_reply(herald_stream* stream) {
  return c::operation_from([&] { return stream->held.async_reply(); });
}

void herald_stream_cancel(herald_stream* stream) {
  c::guarded([&] { stream->held.cancel(); });
}

void herald_stream_free(herald_stream* stream) {
  delete stream;
}
