#pragma once

// Two runtimes in one process, with no launcher, that know nothing of each other.

#include <mutex>
#include <thread>

#include <herald/herald.hpp>

#include "tests/support/catch.hpp"

namespace herald::test {

using namespace std::literals;

inline constexpr std::string_view key = "a long and secret phrase";

struct service {
  /// `way` is "all", "tcp" or "tls".
  explicit service(const std::string& way = GENERATE("all", "tcp", "tls"),
                   const settings& at_home = {})
      : shares_memory(way == "all"),
        away_settings{{"HERALD_TRANSPORTS", shares_memory ? "all" : "tcp"},
                      {"HERALD_ENCRYPTION", way == "tls" ? "always" : "auto"}},
        home(runtime::start(at_home, [this](std::string_view line) {
               const std::scoped_lock lock(log_mutex);
               log_text.append(line) += '\n';
             }).value()) {}

  endpoint connect() const { return away.connect(listener.address(), {.key = key}).value(); }
  peer_event next_event() const { return listener.async_event().wait().value(); }

  channel open(std::chrono::seconds retry_for = {}) const {
    return away.open_channel(listener.address(), {.key = key, .retry_for = retry_for}).value();
  }

  /// Serves meanwhile.
  template <class Operation>
  auto finish(Operation&& work) {
    serve_until([&] { return work.done(); });
    return work.wait();
  }

  void serve_until(const std::function<bool()>& done) {
    while (!done()) {
      if (queue.poll() == 0) std::this_thread::yield();
    }
  }

  double figure(std::string_view scope, std::string_view thing, std::string_view name) const {
    return home.snapshot()->find(scope, thing, name).value_or(metric()).value;
  }

  std::string log() {
    const std::scoped_lock lock(log_mutex);
    return log_text;
  }

  bool shares_memory;
  settings away_settings;
  std::mutex log_mutex;
  std::string log_text;
  runtime home;
  runtime away = runtime::start(away_settings).value();
  endpoint listener = home.listen("127.0.0.1:0", {.key = key}).value();
  completion_queue queue = completion_queue::open(listener.peers()).value();
};

/// The same, with a server that has an "echo".
struct served : service {
  explicit served(const std::string& way = GENERATE("all", "tcp", "tls"),
                  const settings& at_home = {})
      : service(way, at_home) {
    handlers->handle("echo", [](message arguments) { return arguments; });
  }

  std::optional<server> handlers{std::in_place, listener.peers(), queue};
  channel client = open();
};

} // namespace herald::test
