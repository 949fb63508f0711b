#pragma once

// For the tests that need the guest's Soft-RoCE devices. They have the hidden tag [.verbs].

#include <catch2/catch.hpp>

#include "tests/support/local_job.hpp"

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

} // namespace herald::test
