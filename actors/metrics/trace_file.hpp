#pragma once

// A trace's records are events, in the order in which their threads took their places. Each has a
// byte for its kind, which is written last, and then the fields that its kind uses, as LEB128
// numbers. That takes 15 to 20 bytes, so a minute of a busy program fits.

#include "actors/kernel/event.hpp"
#include "actors/metrics/options.hpp"
#include "actors/metrics/records.hpp"

namespace herald::actors {

class trace_file final : public event_sink {
public:
  static constexpr std::string_view extension = ".trace";

  /// Throws `std::system_error`.
  trace_file(const metrics_options& wanted, const transport::job_place& place)
      : file_(wanted.records_folder, extension, place, wanted.trace_limit_bytes),
        has_internals_(wanted.traces_internals) {}

  void take(const event& happened) noexcept override;

private:
  record_file file_;
  const bool has_internals_;
};

/// Stops at the first that is not whole.
void for_each_event(const stored_records& trace, const std::function<void(const event&)>& visit);

} // namespace herald::actors
