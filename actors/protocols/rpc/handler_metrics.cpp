#include "actors/protocols/rpc/handler_metrics.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace herald::actors::rpc {
namespace {

constexpr std::uint32_t first_latency_bound_ns = 1000;
constexpr std::uint32_t max_handlers_shown = 1024;

} // namespace

void handler_metrics::count_call(status end, duration latency) const {
  const auto nanoseconds =
      static_cast<std::uint64_t>(std::max<std::int64_t>(nanoseconds_of(latency), 1));
  const std::uint64_t bucket = std::bit_width((nanoseconds - 1) / first_latency_bound_ns);
  cells_[calls_column].add();
  cells_[latency_column + std::min<std::uint64_t>(bucket, latency_buckets - 1)].add();
  cells_[latency_column + latency_buckets].add(nanoseconds);
  if (end == status::ok) [[likely]]
    return;
  const auto* const found = std::ranges::find(reply_statuses, end, &named_status::code);
  if (found != reply_statuses.end())
    cells_[first_error_column + static_cast<std::size_t>(found - reply_statuses.begin())].add();
}

handler_metrics& handler_metrics_table::of(const std::string& name) {
  using memory::metric_kind;
  if (const auto found = rows_.find(name); found != rows_.end()) return found->second;
  std::vector<memory::metric> columns{
      {"calls", "Calls to it that have ended, well or not."},
      {"waiting", "Calls that wait for their turn, or for their arguments.", metric_kind::level},
      {"running", "Calls that it is working on.", metric_kind::level},
      {"latency_seconds", "From a call's arrival to its end.", metric_kind::histogram,
       handler_metrics::latency_buckets + 1, first_latency_bound_ns, 2}};
  std::array<std::string, reply_statuses.size()> names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = "errors_" + std::string(reply_statuses[i].name);
    columns.push_back({names[i], "Calls to it that have ended with that error."});
  }
  memory::row_shape shape = page_.add_shape("handler", columns);
  shape.max_rows = max_handlers_shown;
  return rows_.try_emplace(name, page_.add_row(shape, name)).first->second;
}

} // namespace herald::actors::rpc
