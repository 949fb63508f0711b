#include "actors/metrics/inquiry_server.hpp"

#include "actors/metrics/rank_socket.hpp"
#include "actors/metrics/rank_status.hpp"
#include "memory/os/installed_program.hpp"

namespace herald::actors {
namespace {

constexpr std::size_t max_workers = 4;

} // namespace

inquiry_server::inquiry_server(std::string job, unsigned rank, thread_starter start_thread)
    : job_(std::move(job)),
      start_thread_(std::move(start_thread)),
      listener_(listen_as_rank(job_, rank)) {}

inquiry_server::~inquiry_server() {
  for (worker& each : workers_) each.thread.join();
}

void inquiry_server::answer(const transport::tool_inquiry& remote) {
  start([this, remote] {
    remote.reply(remote.wants_stacks ? memory::run_herald({"stacks", job_}).value_or("")
                                     : encode(statuses_on_host(job_)));
  });
}

void inquiry_server::answer_local_tools() {
  while (memory::descriptor tool = memory::accept_from(listener_.get())) {
    if (is_trusted(tool))
      start([line = std::make_shared<memory::descriptor>(std::move(tool))] { give_stacks(*line); });
  }
}

/// Being watched must not end a runtime, so a failure only leaves the tool without an answer.
void inquiry_server::start(std::function<void()> work) {
  workers_.remove_if([](worker& each) {
    if (each.done) each.thread.join();
    return !each.thread.joinable();
  });
  if (workers_.size() == max_workers) return;
  worker& next = workers_.emplace_back();
  try {
    next.thread = start_thread_("herald-inquiry", [work = std::move(work), &next] {
      try {
        work();
      } catch (const std::exception&) {
      }
      next.done = true;
    });
  } catch (const std::system_error&) {
    workers_.pop_back();
  }
}

} // namespace herald::actors
