#pragma once

#include <map>

#include "actors/kernel/clock.hpp"
#include "actors/protocols/rpc/status.hpp"
#include "memory/counters/counter_page.hpp"

namespace herald::actors::rpc {

/// The counters of all handlers of one name.
class handler_metrics {
public:
  explicit handler_metrics(std::unique_ptr<memory::counter_row> row)
      : row_(std::move(row)), cells_((*row_)[0]) {}

  memory::counter waiting() const { return cells_[waiting_column]; }
  memory::counter running() const { return cells_[running_column]; }

  void count_call(status end, duration latency) const;

private:
  friend class handler_metrics_table;

  /// For up to 1, 2, 4 and so on microseconds, and one for more than 17 s.
  static constexpr std::uint32_t latency_buckets = 26;

  enum column : std::size_t {
    calls_column,
    waiting_column,
    running_column,
    latency_column,
    first_error_column = latency_column + latency_buckets + 1,
  };

  std::unique_ptr<memory::counter_row> row_;
  memory::counter cells_;
};

/// A row stays when its server has gone, so that totals never fall. Callers cannot add any.
class handler_metrics_table {
public:
  explicit handler_metrics_table(memory::counter_page& page) : page_(page) {}

  handler_metrics& of(const std::string& name);

  /// For calls that have ended before they found a handler.
  handler_metrics& unknown() { return of("(none)"); }

private:
  memory::counter_page& page_;
  std::map<std::string, handler_metrics> rows_;
};

} // namespace herald::actors::rpc
