#pragma once

// For the tests that need the guest's Soft-RoCE devices. They have the hidden tag [.verbs].

#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {

class verbs_job : public local_job {
public:
  explicit verbs_job(unsigned size = 2, config::text_map settings = {})
      : local_job(size, over_verbs(std::move(settings))) {
    catch_up(0, 1);
  }

  /// Starts a send from rank 0 or its receive at rank 1, for memory of any sort.
  operation& start(action kind, const memory::buffer& data) {
    const bool sends = kind == action::send;
    return local_job::start(sends ? 0 : 1, kind, data, sends ? 1 : 0, 7, 0);
  }

  void pass(const memory::buffer& from, const memory::buffer& into) {
    const operation& receiving = start(action::receive, into);
    REQUIRE(finish(start(action::send, from)) == outcome::success);
    REQUIRE(finish(receiving) == outcome::success);
  }

  /// Passes fresh noise of this size, and checks it.
  void pass(std::size_t size) {
    bytes data = noise(size, ++passed_);
    bytes into(size);
    pass({data.data(), size}, {into.data(), size});
    REQUIRE((into == data));
  }

private:
  static config::text_map over_verbs(config::text_map settings) {
    settings.insert({{"HERALD_TRANSPORTS", "verbs"}, {"HERALD_PROGRESS", "manual"}});
    return settings;
  }

  std::size_t passed_ = 0;
};

inline std::uint64_t verbs_count(const char* name) {
  return local_job::count("verbs", name);
}

/// How much one of the verbs actors' counters has grown since this was made.
class growth {
public:
  explicit growth(const char* name) : name_(name), start_(verbs_count(name)) {}

  std::uint64_t operator()() const { return verbs_count(name_) - start_; }

private:
  const char* name_;
  std::uint64_t start_;
};

/// Takes one of the guest's interfaces down for a while.
class outage {
public:
  explicit outage(const std::string& interface) : command_("ip link set " + interface) {
    REQUIRE(shell(command_ + " down").status == 0);
  }
  outage(const outage&) = delete;
  outage& operator=(const outage&) = delete;
  ~outage() { shell(command_ + " up"); }

private:
  std::string command_;
};

/// Has both ranks send messages of all sizes, and does `meanwhile` before any is received.
inline void exchange_in_order(verbs_job& job, std::size_t count,
                              const std::function<void()>& meanwhile) {
  constexpr std::array<std::size_t, 7> sizes{8, 0, 300, 9000, 20, 70'000, 100};
  std::deque<bytes> sent;
  std::vector<const operation*> sends;
  for (std::size_t index = 0; index < count; ++index) {
    if (index == count / 2) meanwhile();
    sent.push_back(noise(index % 50 == 49 ? 600'000 : sizes.at(index % sizes.size()), index));
    for (const int from : {0, 1}) sends.push_back(&job.send(from, 1 - from, 1, sent.back()));
  }
  for (const bytes& each : sent) {
    for (const int at : {0, 1}) {
      bytes into(each.size());
      const operation& receive = job.receive(at, 1 - at, 1, into);
      REQUIRE(job.finish(receive) == outcome::success);
      REQUIRE((receive.size == each.size() && into == each));
    }
  }
  for (const operation* each : sends) REQUIRE(job.finish(*each) == outcome::success);
}

} // namespace herald::test
