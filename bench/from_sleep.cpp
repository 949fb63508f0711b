// mpiexec -n 2 from_sleep: how long a message takes to reach a handler in an Asio loop that is
// asleep, through Herald and through a Unix socket. The two take turns, and wake the same loop.

#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <herald/asio.hpp>

#include "samples.hpp"

namespace {

namespace asio = boost::asio;
using local = asio::local::stream_protocol;
using stamp = std::array<bench::clock::time_point, 1>; // The ranks share a clock.

constexpr int rounds = 3000;
constexpr std::chrono::milliseconds gap{1};

void send(const herald::communicator& world) {
  asio::io_context io;
  local::socket socket(io);
  socket.connect(std::string(world.receive()->text()));
  for (int round = 0; round < rounds; ++round) {
    std::this_thread::sleep_for(gap);
    world.send(stamp{bench::clock::now()}, {.to = 0}).value();
    std::this_thread::sleep_for(gap);
    asio::write(socket, asio::buffer(stamp{bench::clock::now()}));
  }
}

class receiver {
public:
  explicit receiver(const herald::communicator& world)
      : world_(world), queue_(io_.get_executor(), world) {
    const std::string name = '\0' + ("herald-bench-" + std::to_string(::getpid()));
    local::acceptor listener(io_, name);
    world.send(name, {.to = 1}).value();
    listener.accept(socket_);
  }

  void run() {
    await_herald(rounds);
    await_socket(rounds);
    io_.run();
    by_socket_.print("Unix socket", by_socket_);
    by_herald_.print("Herald", by_socket_);
  }

private:
  void await_herald(int left) {
    queue_.async_wait(world_.async_receive(from_herald_), [this, left](auto error, herald::status) {
      by_herald_.add(bench::clock::now() - from_herald_[0]);
      if (error) throw boost::system::system_error(error);
      if (left > 1) await_herald(left - 1);
    });
  }

  void await_socket(int left) {
    asio::async_read(socket_, asio::buffer(from_socket_), [this, left](auto error, std::size_t) {
      by_socket_.add(bench::clock::now() - from_socket_[0]);
      if (error) throw boost::system::system_error(error);
      if (left > 1) await_socket(left - 1);
    });
  }

  herald::communicator world_;
  stamp from_herald_{};
  stamp from_socket_{};
  bench::samples by_herald_;
  bench::samples by_socket_;
  asio::io_context io_;
  local::socket socket_{io_};
  herald::asio_queue queue_;
};

} // namespace

int main() {
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::communicator world = runtime.world();
  if (world.size() != 2) return std::fputs("from_sleep needs 2 ranks\n", stderr), 2;
  if (world.rank() == 0) {
    receiver(world).run();
  } else {
    send(world);
  }
}
