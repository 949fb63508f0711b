#include "api/tools/herald/stats.hpp"

#include <numeric>

#include <nlohmann/json.hpp>

#include "memory/encoding/record_bytes.hpp"

namespace herald::tools {
namespace {

using json = nlohmann::ordered_json;
using actors::snapshot;

double seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

json number(const memory::series& metric, std::uint64_t value) {
  return metric.is_time() ? json(static_cast<double>(value) / 1e9) : json(value);
}

json value_of(const memory::series& metric, const memory::sample& reading) {
  if (metric.kind == memory::metric_kind::text) return reading.text;
  if (metric.kind != memory::metric_kind::histogram) return number(metric, reading.value);
  json buckets = json::array();
  for (std::size_t i = 0; i < reading.buckets.size(); ++i) {
    const json bound = i < metric.bounds.size() ? number(metric, metric.bounds[i]) : json();
    buckets.push_back({{"up_to", bound}, {"count", reading.buckets[i]}});
  }
  return {{"count", std::reduce(reading.buckets.begin(), reading.buckets.end())},
          {"sum", number(metric, reading.value)},
          {"buckets", buckets}};
}

json metrics_of(const snapshot& runtime) {
  json scopes{{"runtime", json::object()}};
  for (const memory::series& metric : runtime.counters.metrics) {
    json& scope = scopes[metric.scope.empty() ? "runtime" : metric.scope];
    if (scope.is_null()) scope = json::object();
    for (const memory::sample& each : metric.samples)
      (metric.scope.empty() ? scope : scope[each.key])[metric.name] = value_of(metric, each);
  }
  return scopes;
}

json calls_of(const snapshot& runtime) {
  json calls = json::array();
  for (const actors::waiter_entry& each : runtime.waiters()) {
    calls.push_back({{"call", memory::text_in(each.call)},
                     {"thread", each.thread},
                     {"seconds", seconds(runtime.since(each.since_ns))},
                     {"polling", each.is(actors::waiter_entry::polling)}});
  }
  return calls;
}

const char* name_of(actors::identity::phase now) {
  using enum actors::identity::phase;
  if (now == starting) return "starting";
  return now == running ? "running" : "ended";
}

} // namespace

std::string stats_json(std::span<const snapshot> runtimes) {
  json ranks = json::array();
  for (const snapshot& each : runtimes) {
    ranks.push_back({{"job", each.who.job},
                     {"rank", each.who.rank},
                     {"size", each.who.size},
                     {"host", each.who.host},
                     {"pid", each.pid},
                     {"program", each.who.program},
                     {"phase", name_of(each.who.now)},
                     {"uptime_seconds", seconds(each.since(each.who.started_at_ns))},
                     {"stopped", each.stopped},
                     {"waiting", calls_of(each)},
                     {"metrics", metrics_of(each)}});
  }
  constexpr bool only_ascii = true; // Then no name can hold anything that a terminal obeys.
  const json all{{"ranks", std::move(ranks)}};
  return all.dump(2, ' ', only_ascii, json::error_handler_t::replace) + '\n';
}

} // namespace herald::tools
