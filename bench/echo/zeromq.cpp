// A DEALER and a ROUTER, with ZeroMQ's default settings.

#include <unistd.h>
#include <zmq.h>

#include <array>
#include <memory>
#include <stdexcept>

#include "echo.hpp"

namespace bench {
namespace {

std::size_t checked(int result) {
  if (result < 0) throw std::runtime_error(zmq_strerror(zmq_errno()));
  return static_cast<std::size_t>(result);
}

struct zeromq_socket {
  explicit zeromq_socket(int type) : held(zmq_socket(context.get(), type), zmq_close) {}

  std::unique_ptr<void, int (*)(void*)> context{zmq_ctx_new(), zmq_ctx_term};
  std::unique_ptr<void, int (*)(void*)> held;
};

void serve_with_zeromq(route way, const std::function<void(const std::string&)>& tell) {
  const zeromq_socket router(ZMQ_ROUTER);
  void* const socket = router.held.get();
  const std::string local = "ipc://@echo-" + std::to_string(::getpid());
  checked(zmq_bind(socket, way == route::one_host ? local.c_str() : "tcp://127.0.0.1:*"));
  std::array<char, 256> sender{};
  std::array<char, 256> text{};
  std::size_t length = text.size();
  checked(zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, text.data(), &length));
  tell(text.data());
  for (;;) {
    const std::size_t sender_bytes = checked(zmq_recv(socket, sender.data(), sender.size(), 0));
    const std::size_t bytes = checked(zmq_recv(socket, text.data(), text.size(), 0));
    checked(zmq_send(socket, sender.data(), sender_bytes, ZMQ_SNDMORE));
    checked(zmq_send(socket, text.data(), bytes, 0));
  }
}

void call_with_zeromq(route /*way*/, const std::string& address, int window, stopwatch& watch) {
  const zeromq_socket dealer(ZMQ_DEALER);
  void* const socket = dealer.held.get();
  checked(zmq_connect(socket, address.c_str()));
  const auto send = [&] { checked(zmq_send(socket, echo_text.data(), echo_text.size(), 0)); };
  for (int i = 0; i < window; ++i) send();
  for (std::array<char, 256> text{}; window != 0;) {
    if (std::string_view(text.data(), checked(zmq_recv(socket, text.data(), text.size(), 0))) !=
        echo_text)
      throw std::runtime_error("a wrong reply");
    watch.count_reply() ? send() : void(--window);
  }
}

} // namespace

const library zeromq_library{"ZeroMQ", serve_with_zeromq, call_with_zeromq};

} // namespace bench
