#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

namespace bench {

using clock = std::chrono::steady_clock;

/// Times, and their percentiles in microseconds.
class samples {
public:
  void add(clock::duration time) { times_.push_back(time); }

  double percentile(double share) {
    const auto place = times_.begin() +
                       static_cast<std::ptrdiff_t>(share * static_cast<double>(times_.size() - 1));
    std::ranges::nth_element(times_, place);
    return std::chrono::duration<double, std::micro>(*place).count();
  }

  /// Prints a row, with this median as a multiple of the baseline's.
  void print(const char* name, samples& baseline) {
    std::printf("%-22s p50 %8.3f us   p99 %8.3f us   ratio %.2f\n", name, percentile(0.5),
                percentile(0.99), percentile(0.5) / baseline.percentile(0.5));
  }

private:
  std::vector<clock::duration> times_;
};

} // namespace bench
