#pragma once

// Reading counter pages: first a copy, which can travel, and then its meaning.

#include <sys/types.h>

#include <array>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "memory/counters/counter_page.hpp"

namespace herald::memory {

struct sample {
  std::string key;
  std::uint64_t value = 0; ///< Of a histogram, the sum.
  std::string text;        ///< Valid UTF-8, but it may hold control characters.
  std::vector<std::uint64_t> buckets;
};

/// A metric, and its value for each key in its scope.
struct series {
  std::string scope;
  std::string name;
  std::string help;
  metric_kind kind;
  std::vector<std::uint64_t> bounds; ///< A histogram has one bucket more than this.
  std::vector<sample> samples;

  /// Then its values and bounds are in nanoseconds.
  bool is_time() const { return name.ends_with("_seconds"); }
};

struct page_content {
  std::chrono::nanoseconds taken_at{}; ///< On its host's monotonic clock.
  std::vector<series> metrics;
  std::vector<series> tables; ///< Their cells are their samples' buckets.
  std::array<std::string, 3> notices;

  const series* find(std::string_view scope, std::string_view name) const;
  const sample* find(std::string_view scope, std::string_view name, std::string_view key) const;

  /// Both give 0 if there is no such number.
  std::uint64_t value(std::string_view scope, std::string_view name, std::string_view key) const;
  std::uint64_t sum(std::string_view scope, std::string_view name) const;

  std::string_view bytes_of(notice which) const { return notices[static_cast<unsigned>(which)]; }
};

/// Copies the page of each runtime in a process. Throws `std::system_error` if there is no such
/// process, or if it is another user's.
std::vector<std::string> capture_pages(pid_t process);

/// Throws `std::runtime_error` if the copy is malformed. If `only` names a metric the others are
/// left blank, which is much faster.
page_content decode_page(std::string_view copy, std::string_view only = {});

} // namespace herald::memory
