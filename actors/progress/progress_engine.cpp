#include "actors/progress/progress_engine.hpp"

#include "memory/os/wakeups.hpp"

namespace herald::actors {
namespace {

constexpr duration min_look_interval = std::chrono::microseconds(10);
constexpr duration max_look_interval = std::chrono::microseconds(1000);

} // namespace

void ring_alarms(kernel& shared) {
  shared.for_each(shared.alarms.take_due(), [](actor& each) { each.ring_alarm(); });
}

progress_engine::progress_engine(kernel& shared, const network& net, watch_set& watches,
                                 bool shares_watch)
    : actor(shared, "progress_engine"),
      net_(net),
      watches_(watches),
      shares_watch_(shares_watch),
      events_(add_counter({"descriptor_events", "Events that it has taken from the epoll set."})) {}

void progress_engine::handle(const look_for_events& message) {
  if (message.is_quiet == nullptr) return void(dispatch(watches_.collect(duration::zero())));
  const time_point now = shared().time.now();
  if (now < next_look_) return;
  look_interval_ = dispatch(watches_.collect(duration::zero()))
                       ? min_look_interval
                       : std::clamp(2 * look_interval_, min_look_interval, max_look_interval);
  next_look_ = now + look_interval_;
  *message.is_quiet = look_interval_ == max_look_interval;
}

void progress_engine::handle(const wait_for_events& message) {
  if (!message.sleeper->begin_watch()) return;
  if (shares_watch_) watches_.mute_background(true);
  const std::span<const watch_set::event> events = watches_.collect(message.timeout);
  message.sleeper->end_watch();
  if (shares_watch_) watches_.mute_background(false);
  dispatch(events);
}

/// Returns true if there were any.
bool progress_engine::dispatch(std::span<const watch_set::event> events) {
  if (events.empty()) return false;
  const time_point start = shared().time.now();
  for (const watch_set::event& each : events) {
    if (each.transport == watch_set::alarm) {
      ring_alarms(shared());
    } else if (each.transport == watch_set::tool) {
      net_.inquire({});
    } else {
      send(net_.transports[each.transport].readable, {each.fd});
    }
  }
  events_.add(events.size());
  count_lent();
  const time_point end = shared().time.now();
  count_turn(start, end, end - start);
  return true;
}

void progress_engine::on_stop() noexcept {
  shared().halted = true;
  memory::ring(watches_.loop_bell());
  watches_.wake_background_after({});
}

} // namespace herald::actors
