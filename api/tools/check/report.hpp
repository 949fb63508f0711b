#pragma once

#include "api/tools/check/results.hpp"

namespace herald::check {

/// Judges the results of a check.
class report {
public:
  explicit report(results found);
  report(const report&) = delete;
  report& operator=(const report&) = delete;
  ~report() = default;

  /// What is wrong with hosts and pairs. An outlier alone is no fault.
  const std::vector<std::string>& faults() const { return faults_; }

  std::string text() const;
  std::string json() const;

private:
  /// The pairs that work on one path with one transport, and their medians.
  struct group {
    std::vector<const pair_result*> pairs;
    double latency_seconds = 0;
    double bytes_per_second = 0;
  };

  std::string name_of(int rank) const;
  std::string name_of(const pair_result& pair) const;
  std::string outlier_mark(const pair_result& pair) const;
  void compare_hosts();
  void compare_rail(std::size_t index);
  void blame(const std::string& path);

  results found_;
  std::vector<std::string> paths_;
  std::map<std::pair<std::string, std::string>, group> groups_;
  std::vector<std::string> faults_;
  std::vector<std::string> slow_hosts_;
};

} // namespace herald::check
