#include "actors/progress/wait_meter.hpp"

namespace herald::actors {
namespace {

using memory::metric;

constexpr std::uint32_t first_bound_ns = 10'000;
constexpr std::uint32_t bound_factor = 10;
constexpr std::uint32_t buckets = 8;

constexpr metric histogram{"wait_seconds",
                           "How long callers waited, when what they wanted was not there yet.",
                           memory::metric_kind::histogram,
                           buckets + 1,
                           first_bound_ns,
                           bound_factor};

enum call_column : std::size_t { waits_column, time_column };
constexpr std::array call_columns{metric{"waits", "Times that a caller had to wait in it."},
                                  metric{"waited_seconds", "How long callers have waited in it."}};

std::size_t bucket_of(std::uint64_t nanoseconds) {
  std::size_t bucket = 0;
  for (std::uint64_t bound = first_bound_ns; nanoseconds > bound && bucket + 1 < buckets; ++bucket)
    bound *= bound_factor;
  return bucket;
}

} // namespace

wait_meter::wait_meter(kernel& shared)
    : kernel_(shared),
      histogram_(shared.counters.add(histogram)),
      brief_waits_(histogram_[0]),
      call_shape_(shared.counters.add_shape("call", call_columns)) {}

void wait_meter::record(const stopwatch& watch, time_point now, const char* call) {
  kernel_.events.trace(event::kind::wait, call, watch.since, now);
  const auto length = static_cast<std::uint64_t>(nanoseconds_of(now - watch.since));
  const bool is_sample = !watch.lengthy && !kernel_.events.is_tracing();
  // The first of all stands for none, and one that was held up only for its own delay.
  const std::uint64_t others = is_sample && brief_waits_.get() != 0 ? sample_stride - 1 : 0;
  const std::uint64_t time = length + others * std::min<std::uint64_t>(length, first_bound_ns);
  const std::size_t bucket = bucket_of(length);
  histogram_[bucket].add_shared();
  histogram_[buckets].add_shared(time);
  if (const memory::counter_row* row = row_of(call)) {
    (*row)[waits_column].add_shared(1 + (bucket == 0 ? others : 0));
    (*row)[time_column].add_shared(time);
  }
}

/// Equal literals may lie at several addresses, which then share a row.
const memory::counter_row* wait_meter::row_of(const char* call) {
  for (const known_call& each : calls_) {
    const char* name = each.name.load(std::memory_order_acquire);
    if (name == call) return each.row.get();
    if (name == nullptr) break;
  }
  const std::scoped_lock lock(adding_);
  std::shared_ptr<memory::counter_row> row;
  for (known_call& each : calls_) {
    if (const char* name = each.name) {
      if (std::string_view(name) == call) row = each.row;
      continue;
    }
    each.row = row ? row : kernel_.counters.add_row(call_shape_, call);
    each.name.store(call, std::memory_order_release);
    return each.row.get();
  }
  return nullptr;
}

} // namespace herald::actors
