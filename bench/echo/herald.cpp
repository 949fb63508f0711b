#include <thread>

#include <herald/herald.hpp>

#include "echo.hpp"

namespace bench {
namespace {

constexpr std::string_view echo_key = "a key for loopback only";

herald::runtime start_on(route way) {
  return herald::runtime::start({{"HERALD_TRANSPORTS", way == route::one_host ? "all" : "tcp"},
                                 {"HERALD_ENCRYPTION", way == route::tls ? "always" : "auto"}})
      .value();
}

void serve_with_herald(route way, const std::function<void(const std::string&)>& tell) {
  const herald::runtime runtime = start_on(way);
  const herald::endpoint door = runtime.listen("127.0.0.1:0", {.key = echo_key}).value();
  herald::completion_queue queue = herald::completion_queue::open(door.peers()).value();
  herald::server server(door.peers(), queue);
  server.handle("echo", [](herald::message text) { return text; });
  tell(door.address());
  queue.run();
}

herald::task<> keep_calling(const herald::communicator& service, stopwatch& watch) {
  do {
    const herald::result<herald::message> reply = co_await service.async_call(0, "echo", echo_text);
    if (reply->text() != echo_text) throw std::runtime_error("a wrong reply");
  } while (watch.count_reply());
}

void call_with_herald(route way, const std::string& address, int window, stopwatch& watch) {
  const herald::runtime runtime = start_on(way);
  const herald::endpoint link = runtime.connect(address, {.key = echo_key}).value();
  const herald::communicator service = link.peers();
  herald::completion_queue queue = herald::completion_queue::open(service).value();
  for (int i = 0; i < window; ++i) queue.spawn(keep_calling(service, watch));
  queue.run();
}

} // namespace

const library herald_library{"Herald", serve_with_herald, call_with_herald};

samples call_lightly(route way, const std::string& address, clock::duration length) {
  const herald::runtime runtime = start_on(way);
  const herald::endpoint link = runtime.connect(address, {.key = echo_key}).value();
  samples times;
  for (const clock::time_point end = clock::now() + length; clock::now() < end;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const clock::time_point start = clock::now();
    link.peers().async_call(0, "echo", echo_text).wait().value();
    times.add(clock::now() - start);
  }
  return times;
}

void with_connections(route way, const std::string& address, int count,
                      const std::function<void()>& meanwhile) {
  const herald::runtime runtime = start_on(way);
  std::vector<herald::endpoint> links;
  while (std::ssize(links) < count) {
    std::vector<herald::operation<herald::endpoint>> batch;
    while (batch.size() < 50 && std::ssize(links) + std::ssize(batch) < count)
      batch.push_back(runtime.async_connect(address, {.key = echo_key}));
    for (herald::operation<herald::endpoint>& each : batch)
      links.emplace_back(each.wait().value())
          .peers()
          .async_call(0, "echo", echo_text)
          .wait()
          .value();
  }
  meanwhile();
}

} // namespace bench
