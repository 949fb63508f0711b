#include "actors/metrics/inquiry_server.hpp"

#include "actors/metrics/rank_status.hpp"

namespace herald::actors {
namespace {

constexpr std::size_t max_clerks = 4;

} // namespace

inquiry_server::~inquiry_server() {
  for (worker& each : workers_) each.thread.join();
}

/// Being watched must not end a runtime, so a failure only leaves the tool without an answer.
void inquiry_server::answer(const transport::reply_path& reply) {
  workers_.remove_if([](worker& each) {
    if (each.done) each.thread.join();
    return !each.thread.joinable();
  });
  if (workers_.size() == max_clerks) return;
  worker& next = workers_.emplace_back();
  try {
    next.thread = start_thread_("herald-inquiry", [this, reply, &next] {
      try {
        reply(encode(statuses_on_host(job_)));
      } catch (const std::exception&) {
      }
      next.done = true;
    });
  } catch (const std::system_error&) {
    workers_.pop_back();
  }
}

} // namespace herald::actors
