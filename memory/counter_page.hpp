#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "memory/segment.hpp"

namespace herald::memory {

/// One number in a counter page. It has one writer at a time, so updates are plain stores.
class counter {
public:
  explicit counter(std::atomic<std::uint64_t>& value) : value_(&value) {}

  std::uint64_t get() const { return value_->load(std::memory_order_relaxed); }
  void set(std::uint64_t value) { value_->store(value, std::memory_order_relaxed); }
  void add(std::uint64_t amount = 1) { set(get() + amount); }
  void subtract(std::uint64_t amount = 1) { set(get() - amount); }

private:
  std::atomic<std::uint64_t>* value_;
};

/// A total only grows. A level goes up and down.
enum class counter_kind : std::uint32_t { total, level };

/// A runtime's counters, in a segment that describes itself. Other processes of the same user
/// read it through /proc, with no help from this one, which may be stuck or stopped.
class counter_page {
public:
  counter_page();

  /// Adds a counter, at start-up and from one thread. An owner's counters share cache lines with
  /// each other only.
  counter add(std::string_view owner, std::string_view name,
              counter_kind kind = counter_kind::total);

private:
  segment segment_;
  std::string last_owner_;
  std::uint32_t next_value_ = 0;
};

struct counter_reading {
  std::string owner;
  std::string name;
  counter_kind kind;
  std::uint64_t value;
};

/// Reads the page of each runtime in a process. Throws if the process may not be inspected.
std::vector<std::vector<counter_reading>> read_counter_pages(pid_t process);

} // namespace herald::memory
