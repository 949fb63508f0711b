#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <herald/asio.hpp>

#include "tests/api/cpp/ranks.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

TEST_CASE_METHOD(ranks, "Asio's cancellation, deadlines and errors come as error codes") {
  asio::io_context io;
  asio_queue loop(io.get_executor(), world);
  std::array<error_code, 3> codes;
  asio::cancellation_signal signal;
  loop.async_wait(world.async_receive(),
                  asio::bind_cancellation_slot(
                      signal.slot(), [&](error_code code, const message&) { codes[0] = code; }));
  loop.async_wait(world.async_probe().expires_after(1ms), [&](error_code code, status) {
    codes[1] = code;
    signal.emit(asio::cancellation_type::total);
  });
  auto deferred = loop.async_wait(world.async_send("x"s, {}), asio::deferred);
  std::move(deferred)([&](error_code code, status) { codes[2] = code; });
  CHECK_FALSE(codes[2]);
  io.run();
  CHECK(codes[0] == asio::error::operation_aborted);
  CHECK(codes[1] == make_error_code(errc::timed_out));
  CHECK(codes[1].message() == "the deadline has passed");
  CHECK(codes[2] == errc::invalid_argument);
  CHECK_FALSE(signal.slot().has_handler());
}

TEST_CASE_METHOD(ranks, "on a pool of threads, handlers keep their executors and futures work") {
  asio::thread_pool pool(3);
  asio_queue loop(pool.get_executor(), world);
  const auto strand = asio::make_strand(pool);
  int on_strand = 0;
  for (int i = 0; i < 500; ++i) {
    loop.async_wait(world.async_receive(),
                    asio::bind_executor(strand, [&](error_code code, const message&) {
                      if (!code && strand.running_in_this_thread()) ++on_strand;
                    }));
    CHECK(loop.async_wait(world.async_send("four"s, {.to = next}), asio::use_future).get().bytes ==
          4);
  }
  loop.async_wait(world.async_barrier(), asio::use_future).get();
  pool.join();
  CHECK(on_strand == 500);
}

TEST_CASE_METHOD(ranks, "an Asio executor takes a callback with no queue") {
  asio::io_context io;
  const auto tracked = asio::require(io.get_executor(), asio::execution::outstanding_work.tracked);
  bool in_loop = false;
  world.async_barrier().then(tracked, [&](const result<>& done) {
    in_loop = done && io.get_executor().running_in_this_thread();
    io.stop();
  });
  io.run();
  CHECK(in_loop);
  job.stop(); // The callback thread lets go of the executor before the context ends.
}

TEST_CASE_METHOD(ranks, "an Asio loop runs a server, and ending its queue aborts what waits") {
  asio::io_context io;
  std::optional<asio_queue> loop(std::in_place, io.get_executor(), world);
  std::optional<server> service(std::in_place, world, *loop);
  service->handle("echo", [](message arguments) { return arguments; });
  std::string reply;
  error_code last;
  loop->async_wait(world.async_receive(), [&](error_code code, const message&) { last = code; });
  loop->async_wait(world.async_call(next, "echo", "hi"sv), [&](error_code, const message& got) {
    reply = got.text();
    loop->async_wait(world.async_barrier(), [&](error_code) {
      service.reset();
      loop.reset();
    });
  });
  io.run();
  CHECK(reply == "hi");
  CHECK(last == asio::error::operation_aborted);
}

} // namespace
} // namespace herald::test
