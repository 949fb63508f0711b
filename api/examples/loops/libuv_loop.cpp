// Herald in a libuv loop, with a task.

#include <uv.h>

#include "scenario.hpp"

namespace {

struct service {
  herald::completion_queue queue;
  scenario::tally& seen;
  uv_poll_t herald_watch{};
  uv_pipe_t pipe{};
  uv_timer_t timer{};
  std::array<char, 256> input{};
};

service& service_of(auto* handle) {
  return *static_cast<service*>(handle->loop->data);
}

void close_handle(auto* handle) {
  uv_close(reinterpret_cast<uv_handle_t*>(handle), nullptr);
}

herald::task<> take_readings(herald::communicator world, scenario::tally& seen) {
  for (; seen.readings < seen.expected_readings; ++seen.readings) {
    const herald::result<herald::message> reading = co_await world.async_receive();
    if (!reading || !reading->text().starts_with("reading ")) co_return;
  }
}

void on_herald(uv_poll_t* watch, int /*status*/, int /*events*/) {
  herald::completion_queue& queue = service_of(watch).queue;
  queue.poll();
  if (queue.idle()) close_handle(watch);
}

void on_allocate(uv_handle_t* pipe, std::size_t /*suggested*/, uv_buf_t* room) {
  *room = {service_of(pipe).input.data(), service_of(pipe).input.size()};
}

void on_read(uv_stream_t* pipe, ssize_t bytes, const uv_buf_t* /*room*/) {
  scenario::tally& seen = service_of(pipe).seen;
  seen.hung_up = bytes < 0;
  if (seen.hung_up) return close_handle(pipe);
  seen.bytes += static_cast<std::size_t>(bytes);
}

void on_tick(uv_timer_t* timer) {
  if (++service_of(timer).seen.ticks == scenario::rounds) close_handle(timer);
}

void serve(const herald::communicator& world, int socket, scenario::tally& seen) {
  service state{herald::completion_queue::open(world).value(), seen};
  uv_loop_t loop{};
  uv_loop_init(&loop);
  loop.data = &state;

  state.queue.spawn(take_readings(world, seen));
  uv_poll_init(&loop, &state.herald_watch, state.queue.fd());
  uv_poll_start(&state.herald_watch, UV_READABLE, on_herald);

  uv_pipe_init(&loop, &state.pipe, 0);
  uv_pipe_open(&state.pipe, socket);
  uv_read_start(reinterpret_cast<uv_stream_t*>(&state.pipe), on_allocate, on_read);

  uv_timer_init(&loop, &state.timer);
  uv_timer_start(&state.timer, on_tick, scenario::tick.count(), scenario::tick.count());

  uv_run(&loop, UV_RUN_DEFAULT);
  uv_loop_close(&loop);
}

} // namespace

int main() {
  return scenario::run(serve);
}
