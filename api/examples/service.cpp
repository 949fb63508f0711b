// A service and its client, with no launcher. Both take their key from SERVICE_KEY, which
// `herald key` can make.
//
//   service serve 0.0.0.0:7000      answers until a client asks it to stop, and then drains
//   service ask HOST:7000 TEXT      prints TEXT reversed; the text "stop" stops the service

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include <herald/herald.hpp>

namespace {

using namespace std::chrono_literals;

herald::task<> report_clients(herald::endpoint listener) {
  while (const herald::result<herald::peer_event> event = co_await listener.async_event()) {
    std::cout << "client " << event->rank
              << (event->left ? " left: " + event->left->message() : " came") << '\n'
              << std::flush;
  }
}

void serve(const herald::endpoint& listener) {
  herald::completion_queue queue = herald::completion_queue::open(listener.peers()).value();
  queue.spawn(report_clients(listener));
  bool stopping = false;
  herald::server server(listener.peers(), queue);
  server.handle("reverse", [&](herald::message text) {
    stopping |= text.text() == "stop";
    std::ranges::reverse(text);
    return text;
  });
  queue.run_until([&] { return stopping; });
  listener.stop_listening();
  queue.run(server.drain());
}

} // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  const char* key = std::getenv("SERVICE_KEY");
  if (key == nullptr) throw std::invalid_argument("SERVICE_KEY is not set");
  const herald::runtime runtime = herald::runtime::start().value();
  if (words.size() == 2 && words[0] == "serve") {
    serve(runtime.listen(words[1], {.key = key}).value());
  } else if (words.size() == 3 && words[0] == "ask") {
    const herald::endpoint service =
        runtime.connect(words[1], {.key = key, .retry_for = 30s}).value();
    std::cout << service.peers().async_call(0, "reverse", words[2]).wait()->text() << '\n';
  } else {
    throw std::invalid_argument("usage: service serve ADDRESS, or service ask ADDRESS TEXT");
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
