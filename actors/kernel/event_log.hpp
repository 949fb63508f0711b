#pragma once

#include <atomic>

#include "actors/kernel/clock.hpp"
#include "actors/kernel/event.hpp"
#include "memory/counters/counter.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "memory/os/thread_id.hpp"

namespace herald::actors {

/// Passes a runtime's events to whoever wants them, which is usually nobody. Any thread may call
/// it.
class event_log {
public:
  /// `trace` may be null. It gets all events, but turns only if it asks for them.
  event_log(const clock& time, event_sink* trace, bool with_turns)
      : clock_(time), trace_(trace), traces_turns_(trace != nullptr && with_turns), open_(trace) {}

  /// Has `sink` get the events about messages and peers, or nobody if it is null.
  void tap(event_sink* sink) {
    tap_ = sink;
    open_ = sink != nullptr || trace_ != nullptr;
  }

  bool is_open() const { return memory::counting && open_.load(std::memory_order_relaxed); }
  bool is_tracing() const { return trace_ != nullptr; }

  bool traces_turns() const { return traces_turns_; }

  /// Gives the event its thread and its time.
  void note(event happened) const {
    happened.thread = memory::thread_id();
    happened.at_ns = nanoseconds_of(clock_.now());
    if (trace_ != nullptr) trace_->take(happened);
    if (event_sink* sink = tap_) sink->take(happened);
  }

  void trace(event::kind what, std::string_view name, time_point start, time_point end) const {
    if (trace_ == nullptr) return;
    event span{what, memory::thread_id(), nanoseconds_of(start), nanoseconds_of(end - start)};
    memory::set_field(span.name, name);
    trace_->take(span);
  }

private:
  const clock clock_;
  event_sink* const trace_;
  const bool traces_turns_;
  std::atomic<event_sink*> tap_{nullptr};
  std::atomic<bool> open_;
};

} // namespace herald::actors
