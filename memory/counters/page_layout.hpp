#pragma once

// The layout of a counter page. Its runtime is the only writer, and a reader never waits for it.
//
// A metric's record is complete before `metric_count` covers it (release, then acquire), and never
// changes. A row's key and text change while its `version` is odd, so a reader that meets an odd or
// a changed version tries again a few times, and then leaves the row out. A notice has two copies:
// the writer fills the one that `version` does not select, and then advances it.
//
// Only the part in use is backed by memory.

#include <array>
#include <string>

#include "memory/counters/counter.hpp"

namespace herald::memory {

struct page_layout {
  static constexpr const char* label = "herald-counters";
  static constexpr std::uint64_t expected_magic = 0x34'73'72'74'6e'63'64'68; // "hdcntrs4"

  /// Its texts are padded with zeros.
  struct metric_record {
    std::array<char, 16> scope;
    std::array<char, 48> name;
    std::array<char, 176> help;
    metric_kind kind;
    std::uint32_t cells;
    std::uint32_t first_bound;
    std::uint32_t bound_factor;
  };

  /// The values of `metric_count` metrics in a row lie one after another from `first_cell` on.
  struct row_record {
    std::atomic<std::uint32_t> version;
    std::uint32_t first_metric;
    std::uint32_t metric_count;
    std::uint32_t first_cell;
    std::array<cell, 6> key;
  };

  struct notice_copy {
    cell bytes;
    std::array<cell, 8191> words;
  };

  static constexpr std::size_t notice_count = 3;

  cell magic;
  std::atomic<std::uint32_t> metric_count;
  std::atomic<std::uint32_t> row_count;
  std::array<cell, notice_count> notice_versions;
  alignas(4096) std::array<metric_record, 256> metrics;
  std::array<std::array<notice_copy, 2>, notice_count> notices;
  std::array<row_record, 1 << 15> rows;
  std::array<cell, 1 << 20> cells;
};

/// Makes a consistent copy, in the form that `decode_page` reads.
std::string capture(const page_layout& page);

} // namespace herald::memory
