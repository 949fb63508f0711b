// echo [ROUNDS [peers|flood|connections]]: a 64-byte echo between two processes, through Herald,
// ZeroMQ and gRPC. Each figure is the median of the rounds, in which the libraries take turns.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <iostream>
#include <map>

#include "echo.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using teller = std::function<void(const std::string&)>;

/// A process that runs `body`, and that ends with this object.
class child {
public:
  explicit child(const std::function<void(const teller&)>& body) {
    id_ = ::pipe(pipe_.data()) == 0 ? ::fork() : -1;
    if (id_ < 0) throw std::runtime_error("cannot fork");
    if (id_ != 0) {
      ::close(pipe_[1]);
      return;
    }
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      body([&](const std::string& text) {
        std::ignore = ::write(pipe_[1], text.data(), text.size());
      });
    } catch (const std::exception& failure) {
      std::cerr << failure.what() << '\n';
    }
    ::_exit(0);
  }
  child(const child&) = delete;
  child& operator=(const child&) = delete;
  ~child() {
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
    ::close(pipe_[0]);
  }

  std::string hear() const {
    std::array<char, 512> text{};
    if (::read(pipe_[0], text.data(), text.size() - 1) <= 0)
      throw std::runtime_error("a child has failed");
    return text.data();
  }

  double cpu_seconds() const {
    clockid_t its_clock{};
    timespec used{};
    ::clock_getcpuclockid(id_, &its_clock);
    ::clock_gettime(its_clock, &used);
    return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  }

  double resident_kib() const {
    double pages = 0;
    std::ifstream("/proc/" + std::to_string(id_) + "/statm") >> pages >> pages;
    return pages * static_cast<double>(::getpagesize()) / 1024;
  }

private:
  std::array<int, 2> pipe_{};
  pid_t id_ = 0;
};

constexpr std::array routes{std::pair{route::one_host, "one host"}, std::pair{route::tcp, "TCP"},
                            std::pair{route::tls, "TLS"}};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double time_calls(const library& with, route way, const std::string& address, int window) {
  return std::stod(child([&](const teller& tell) {
                     stopwatch watch(500ms);
                     with.call(way, address, window, watch);
                     tell(std::to_string(watch.microseconds_a_call()));
                   }).hear());
}

/// Under TLS, Herald stands beside the others' TCP in the clear.
void compare_with_peers(int rounds) {
  std::printf("%-24s %8s %8s %8s   lead over ZeroMQ\n", "us a call", "Herald", "ZeroMQ", "gRPC");
  for (const auto& [way, name] : routes) {
    for (const int window : {1, 64}) {
      std::array<std::vector<double>, 3> times;
      std::vector<double> leads;
      for (int round = 0; round < rounds; ++round) {
        for (std::size_t i = 0;
             const library* each : {&herald_library, &zeromq_library, &grpc_library}) {
          const child server(std::bind_front(each->serve, way));
          times[i++].push_back(time_calls(*each, way, server.hear(), window));
        }
        leads.push_back(times[1].back() / times[0].back());
      }
      std::printf("%-9s %2d in flight   %8.2f %8.2f %8.2f   %.2f\n", name, window, median(times[0]),
                  median(times[1]), median(times[2]), median(leads));
      std::fflush(stdout);
    }
  }
}

void call_beside_a_flood() {
  std::printf("\n%-32s %8s %8s\n", "a light client, us a call", "p50", "p99");
  for (const auto& [way, name] : routes) {
    for (const int flood : {0, 1000}) {
      const child server(std::bind_front(herald_library.serve, way));
      const std::string address = server.hear();
      const child flooder([&, way = way](const teller&) {
        stopwatch watch(1h);
        herald_library.call(way, address, flood, watch);
      });
      const child light([&, way = way](const teller& tell) {
        samples times = call_lightly(way, address, 3s);
        tell(std::to_string(times.percentile(0.5)) + ' ' + std::to_string(times.percentile(0.99)));
      });
      const std::string both = light.hear();
      std::printf("%-9s beside %4d in flight  %8.1f %8.1f\n", name, flood, std::stod(both),
                  std::stod(both.substr(both.find(' '))));
    }
  }
}

/// The server spins while a client calls, so a call's time is also its processor time there.
void call_beside_idle_connections(int rounds) {
  constexpr int count = 10'000;
  std::printf(
      "\n%d connections: us to make one, KiB each, idle CPU, and us a call without and with\n",
      count);
  for (const auto& [way, name] : routes) {
    const child server(std::bind_front(herald_library.serve, way));
    const child lone_server(std::bind_front(herald_library.serve, way));
    const std::string address = server.hear();
    const std::string lone_address = lone_server.hear();
    time_calls(herald_library, way, address, 1);
    const double kib_before = server.resident_kib();
    const clock::time_point start = clock::now();
    const child crowd([&, way = way](const teller& tell) {
      with_connections(way, address, count, [&] {
        tell("open");
        ::pause();
      });
    });
    crowd.hear();
    const std::chrono::duration<double, std::micro> opening = clock::now() - start;
    ::sleep(2);
    const double cpu_before = server.cpu_seconds();
    ::sleep(1);
    const double idle = server.cpu_seconds() - cpu_before;
    std::array<std::vector<double>, 2> times;
    for (int round = 0; round < rounds; ++round) {
      times[0].push_back(time_calls(herald_library, way, lone_address, 1));
      times[1].push_back(time_calls(herald_library, way, address, 1));
    }
    std::printf("%-9s %8.0f %8.1f %7.2f%% %8.2f %8.2f\n", name, opening.count() / count,
                (server.resident_kib() - kib_before) / count, 100 * idle, median(times[0]),
                median(times[1]));
  }
}

} // namespace
} // namespace bench

int main(int argc, char** argv) try {
  const int rounds = argc > 1 ? std::stoi(argv[1]) : 7;
  const std::string part = argc > 2 ? argv[2] : "";
  if (rounds < 1 || (argc > 2 && part != "peers" && part != "flood" && part != "connections"))
    throw std::invalid_argument("usage: echo [ROUNDS [peers|flood|connections]]");
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (part.empty() || part == "peers") bench::compare_with_peers(rounds);
  if (part.empty() || part == "flood") bench::call_beside_a_flood();
  if (part.empty() || part == "connections") bench::call_beside_idle_connections(rounds);
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
