// A service that never answers "hold", and its clients. The key is in SERVICE_KEY.
//
//   sluggish serve             prints its address, and serves for good
//   sluggish hold ADDRESS      calls "hold", prints "held" once that runs, and then how it has
//   ended sluggish stop ADDRESS      asks for large replies, and stops itself before it takes them
//   sluggish crowd ADDRESS     connects until it is refused, prints why, and checks that it
//   recovers

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <list>

#include <herald/herald.hpp>

namespace {

using namespace std::literals;

void serve(const herald::endpoint& door) {
  herald::completion_queue queue = herald::completion_queue::open(door.peers()).value();
  std::list<herald::responder> held;
  herald::server server(door.peers(), queue);
  server.handle("echo", [](herald::message arguments) { return arguments; });
  server.handle("large",
                [](const herald::message& /*nothing*/) { return std::string(8 << 20, 'x'); });
  server.handle("hold", [&](const herald::message& /*nothing*/, const herald::responder& respond) {
    held.push_back(respond);
  });
  std::cout << door.address() << '\n' << std::flush;
  queue.run();
}

void crowd(const herald::runtime& runtime, const std::string& address, std::string_view key) {
  std::vector<herald::endpoint> connections;
  for (int refusals = 0; refusals < 3;) {
    const herald::result<herald::endpoint> next = runtime.connect(address, {.key = key});
    if (next) {
      connections.push_back(*next);
    } else if (++refusals == 1) {
      std::cout << (next == herald::errc::no_resources ? "full: " : "other: ")
                << next.error().message() << '\n';
    }
  }
  std::cout << connections.at(0).peers().async_call(0, "echo", "served"sv).wait()->text() << '\n';
  connections.clear();
  const herald::channel later =
      runtime.open_channel(address, {.key = key, .retry_for = 30s}).value();
  std::cout << later.async_call("echo", "recovered"sv).wait()->text() << '\n';
}

} // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const char* key = std::getenv("SERVICE_KEY");
  const herald::runtime runtime = herald::runtime::start().value();
  if (words[0] == "serve") return serve(runtime.listen("127.0.0.1:0", {.key = key}).value()), 0;
  if (words[0] == "crowd") return crowd(runtime, words[1], key), 0;

  const herald::channel service = runtime.open_channel(words[1], {.key = key}).value();
  std::vector<herald::operation<herald::message>> calls;
  if (words[0] == "hold") {
    calls.push_back(service.async_call("hold"));
    std::cout << service.async_call("echo", "held"sv).wait()->text() << '\n' << std::flush;
    const herald::error end = calls[0].wait().error();
    std::cout << (end.code() == herald::errc::peer_failed ? "failed: " : "other: ") << end.message()
              << '\n';
  } else {
    service.async_call("echo").wait().value();
    for (int i = 0; i < 64; ++i) calls.push_back(service.async_call("large"));
    service.async_notify("echo").wait().value();
    ::raise(SIGSTOP);
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
