#include "actors/metrics/inquiry_desk.hpp"

#include "actors/metrics/sighting.hpp"

namespace herald::actors {
namespace {

constexpr std::size_t max_clerks = 4;

} // namespace

inquiry_desk::~inquiry_desk() {
  for (clerk& each : clerks_) each.thread.join();
}

/// Being watched must not end a runtime, so a failure only leaves the tool without an answer.
void inquiry_desk::answer(const transport::reply_path& reply) {
  clerks_.remove_if([](clerk& each) {
    if (each.done) each.thread.join();
    return !each.thread.joinable();
  });
  if (clerks_.size() == max_clerks) return;
  clerk& next = clerks_.emplace_back();
  try {
    next.thread = start_thread_("herald-inquiry", [this, reply, &next] {
      try {
        reply(encode(sight_ranks(job_)));
      } catch (const std::exception&) {
      }
      next.done = true;
    });
  } catch (const std::system_error&) {
    clerks_.pop_back();
  }
}

} // namespace herald::actors
