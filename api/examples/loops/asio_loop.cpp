// Herald in a Boost.Asio loop, with Asio's own coroutines.

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <herald/asio.hpp>

#include "scenario.hpp"

namespace {

namespace asio = boost::asio;
using asio::use_awaitable;
using local = asio::local::stream_protocol;

asio::awaitable<void> take_readings(herald::communicator world, herald::asio_queue& queue,
                                    scenario::tally& seen) {
  for (; seen.readings < seen.expected_readings; ++seen.readings) {
    const herald::message reading = co_await queue.async_wait(world.async_receive(), use_awaitable);
    if (!reading.text().starts_with("reading ")) throw std::runtime_error("a bad reading");
  }
}

asio::awaitable<void> take_lines(local::socket socket, scenario::tally& seen) {
  for (std::array<char, 256> input{}; !seen.hung_up;) {
    const auto [error, bytes] =
        co_await socket.async_read_some(asio::buffer(input), asio::as_tuple(use_awaitable));
    seen.bytes += bytes;
    seen.hung_up = error.failed();
  }
}

asio::awaitable<void> take_ticks(asio::steady_timer timer, scenario::tally& seen) {
  for (; seen.ticks < scenario::rounds; ++seen.ticks) {
    timer.expires_after(scenario::tick);
    co_await timer.async_wait(use_awaitable);
  }
}

void serve(const herald::communicator& world, int socket, scenario::tally& seen) {
  asio::io_context io;
  herald::asio_queue queue(io.get_executor(), world);
  const auto rethrow = [](const std::exception_ptr& thrown) {
    if (thrown) std::rethrow_exception(thrown);
  };
  asio::co_spawn(io, take_readings(world, queue, seen), rethrow);
  asio::co_spawn(io, take_lines(local::socket(io, local(), socket), seen), rethrow);
  asio::co_spawn(io, take_ticks(asio::steady_timer(io), seen), rethrow);
  io.run(); // It returns once all three have nothing more to wait for.
}

} // namespace

int main() {
  return scenario::run(serve);
}
