// Snapshots, as the C++ interface gives them.

#include <algorithm>
#include <limits>

#include "actors/metrics/prometheus.hpp"
#include "api/cpp/runtime_state.hpp"

namespace herald {
namespace {

metric_kind public_kind(memory::metric_kind kind) {
  switch (kind) {
    case memory::metric_kind::total: return metric_kind::total;
    case memory::metric_kind::peak: return metric_kind::peak;
    case memory::metric_kind::text: return metric_kind::text;
    case memory::metric_kind::histogram: return metric_kind::histogram;
    default: return metric_kind::level;
  }
}

metric public_metric(const memory::series& about, const memory::sample& reading) {
  const auto in_units = [&](std::uint64_t raw) {
    return static_cast<double>(raw) / (about.is_time() ? 1e9 : 1);
  };
  metric made{.scope = about.scope,
              .key = reading.key,
              .name = about.name,
              .help = about.help,
              .kind = public_kind(about.kind),
              .value = in_units(reading.value),
              .text = reading.text,
              .buckets = {}};
  for (std::size_t i = 0; i < reading.buckets.size(); ++i) {
    const bool last = i == about.bounds.size();
    made.buckets.push_back(
        {last ? std::numeric_limits<double>::infinity() : in_units(about.bounds[i]),
         reading.buckets[i]});
  }
  return made;
}

} // namespace

struct detail::snapshot_state {
  explicit snapshot_state(actors::snapshot taken) : source(std::move(taken)) {
    for (const memory::series& about : source.counters.metrics) {
      for (const memory::sample& each : about.samples)
        metrics.push_back(public_metric(about, each));
    }
  }

  actors::snapshot source;
  std::vector<metric> metrics;
};

result<snapshot> detail::runtime_state::take_snapshot() const {
  if (inherited()) return stopped_error(*this);
  return access::make<snapshot>(std::make_shared<const snapshot_state>(core->take_snapshot()));
}

result<snapshot> runtime::snapshot() const {
  if (!world_) return error(errc::stopped, "the runtime has been moved from");
  return world_->runtime->take_snapshot();
}

const metric* snapshot::begin() const noexcept {
  return state_->metrics.data();
}

const metric* snapshot::end() const noexcept {
  return begin() + state_->metrics.size();
}

std::optional<metric> snapshot::find(std::string_view scope, std::string_view key,
                                     std::string_view name) const {
  const metric* found = std::ranges::find_if(*this, [&](const metric& each) {
    return each.name == name && each.scope == scope && each.key == key;
  });
  return found != end() ? std::optional(*found) : std::nullopt;
}

double snapshot::sum(std::string_view scope, std::string_view name) const noexcept {
  double total = 0;
  for (const metric& each : *this) {
    if (each.name == name && each.scope == scope) total += each.value;
  }
  return total;
}

std::chrono::steady_clock::time_point snapshot::taken_at() const noexcept {
  return std::chrono::steady_clock::time_point(state_->source.counters.taken_at);
}

std::string snapshot::prometheus_text() const {
  return actors::prometheus_text({&state_->source, 1});
}

} // namespace herald
