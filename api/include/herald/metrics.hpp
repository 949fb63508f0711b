#pragma once

// What a runtime has counted, as plain values.
//
//   const herald::snapshot now = runtime.snapshot().value();
//   const double backlog = now.find("unexpected_bytes")->value;
//   const double sent = now.sum("peer", "sent_eager_messages");

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <herald/detail/state.hpp>

namespace herald {
namespace detail {
struct actor_rows;
struct snapshot_state;
} // namespace detail

/// The numbers never change, and later releases may add more.
enum class metric_kind {
  total = 1, ///< It only grows.
  level = 2, ///< It goes up and down.
  peak = 3,  ///< The highest that something has been.
  text = 4,
  histogram = 5,
};

/// One figure about one thing.
struct metric {
  /// Counts what was above the bound of the bucket before, and no more than its own.
  struct bucket {
    double up_to = 0; ///< Infinite in the last.
    std::uint64_t count = 0;
  };

  std::string scope; ///< The kind of thing, such as "actor" or "peer". Empty for the runtime.
  std::string key;   ///< Which one, such as "shm" or "3". Empty for the runtime.
  std::string name;  ///< It ends with its unit, if it has one: `_bytes` or `_seconds`.
  std::string help;
  metric_kind kind = metric_kind::total;

  double value = 0; ///< Of a histogram, the sum of all that it has counted.
  std::string text; ///< Valid UTF-8. A name that a user chose may hold control characters.
  std::vector<bucket> buckets;
};

/// A runtime's metrics at one moment, as a range. It never changes, is cheap to copy, and may
/// outlive the runtime.
class HERALD_API snapshot {
public:
  // There is no move, so none is ever empty.
  snapshot(const snapshot&) = default;
  snapshot& operator=(const snapshot&) = default;

  const metric* begin() const noexcept;
  const metric* end() const noexcept;

  /// Gives nothing if there is no such metric, as for a peer that has not been in touch.
  std::optional<metric> find(std::string_view scope, std::string_view key,
                             std::string_view name) const;

  /// The same for a metric of the runtime as a whole.
  std::optional<metric> find(std::string_view name) const { return find({}, {}, name); }

  /// Adds up a metric's values over all the keys of its scope.
  double sum(std::string_view scope, std::string_view name) const noexcept;

  /// For working out rates from two snapshots.
  std::chrono::steady_clock::time_point taken_at() const noexcept;

  /// All of it in Prometheus's text format, for a program that has an HTTP server of its own.
  std::string prometheus_text() const;

private:
  friend detail::access;
  explicit snapshot(std::shared_ptr<const detail::snapshot_state> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::snapshot_state> state_;
};

struct counter_options {
  /// Up to 48 of `a`-`z`, `0`-`9` and `_`. One that ends with `_seconds` counts nanoseconds.
  std::string_view name;
  std::string_view help{};               ///< Up to 176 bytes.
  metric_kind kind = metric_kind::total; ///< That or a level.
  std::string_view key{};                ///< Tells like things apart. Up to 48 bytes.
};

/// A number of the program's own. Copies share it, and any thread may use it.
class counter {
public:
  void add(std::uint64_t amount = 1) const { state_->fetch_add(amount, std::memory_order_relaxed); }

  // These two are for a level.
  void subtract(std::uint64_t amount = 1) const { add(-amount); }
  void set(std::uint64_t value) const { state_->store(value, std::memory_order_relaxed); }

private:
  friend detail::access;
  explicit counter(std::shared_ptr<std::atomic<std::uint64_t>> cell) : state_(std::move(cell)) {}

  std::shared_ptr<std::atomic<std::uint64_t>> state_;
};

/// What `herald top` shows of an actor of the program's own. Any thread may use it.
class HERALD_API actor_metrics {
public:
  /// Says how many messages wait in its mailbox.
  void set_mailbox_depth(std::size_t messages) const;

  /// Counts one message, which has taken so long.
  void count_turn(std::chrono::nanoseconds busy) const;

private:
  friend detail::access;
  explicit actor_metrics(std::shared_ptr<detail::actor_rows> rows) : state_(std::move(rows)) {}

  std::shared_ptr<detail::actor_rows> state_;
};

} // namespace herald
