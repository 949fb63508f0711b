#pragma once

// What each library gives the echo benchmark: a server, and a client in another process.

#include <functional>
#include <string>

#include "../samples.hpp"

namespace bench {

inline const std::string echo_text(64, 'x');

enum class route { one_host, tcp, tls };

/// Counts a client's calls for a fixed time, after a tenth of that to warm up.
class stopwatch {
public:
  explicit stopwatch(clock::duration length)
      : start_(clock::now() + length / 10), end_(start_ + length) {}

  /// Counts a reply, and says whether to make another call. It reads the clock only now and then.
  bool count_reply() {
    if (is_over_) return false;
    if (++replies_ % 64 != 0) return true;
    const clock::time_point now = clock::now();
    if (first_ == 0 && now >= start_) {
      first_ = replies_;
      start_ = now;
    }
    is_over_ = now >= end_ && replies_ != first_;
    if (is_over_) end_ = now;
    return !is_over_;
  }

  double microseconds_a_call() const {
    return std::chrono::duration<double, std::micro>(end_ - start_).count() /
           static_cast<double>(replies_ - first_);
  }

private:
  clock::time_point start_;
  clock::time_point end_;
  long replies_ = 0;
  long first_ = 0;
  bool is_over_ = false;
};

struct library {
  const char* name;

  /// Tells its address, and never returns.
  void (*serve)(route way, const std::function<void(const std::string&)>& tell);

  /// Keeps `window` calls under way until `watch` says to stop.
  void (*call)(route way, const std::string& address, int window, stopwatch& watch);
};

extern const library herald_library;
extern const library zeromq_library;
extern const library grpc_library;

// Only Herald's.

/// The times of one call each millisecond.
samples call_lightly(route way, const std::string& address, clock::duration length);

/// Opens connections that each make one call, and then runs `meanwhile`.
void with_connections(route way, const std::string& address, int count,
                      const std::function<void()>& meanwhile);

} // namespace bench
