// Starting and stopping.

#include <fmt/core.h>

#include "api/cpp/runtime_state.hpp"
#include "api/crash_report.hpp"
#include "api/start.hpp"

namespace herald {
namespace detail {
namespace {

/// A sink that throws must not stop what was being reported.
log_sink guarded(log_sink sink) {
  if (!sink) return warn_on_stderr;
  return [sink = std::move(sink)](std::string_view line) {
    try {
      sink(line);
    } catch (...) {
      warn_on_stderr(line);
    }
  };
}

} // namespace

runtime_state::runtime_state(const config::loaded& loaded, log_sink sink, const joiner& join)
    : log(guarded(std::move(sink))),
      checks_calls(loaded.values.checks_calls),
      handles_signals(loaded.values.handles_signals),
      core(start_core(loaded, join(), log)),
      detached_sends(*core),
      detached_others(*core),
      checkpoints(*core, loaded.values.restart_from),
      own_metrics(core->counters()),
      stop_timeout_(loaded.values.stop_timeout) {
  // A program that runs alone may only have Herald as one library among many.
  const transport::job_place& place = core->job().place();
  if (handles_signals && place.size > 1) report_crashes(place.rank);
}

std::shared_ptr<runtime_state> runtime_state::start(const settings& overrides, log_sink log,
                                                    const joiner& join) {
  return {new runtime_state(config::load(overrides), std::move(log), join),
          [](runtime_state* ended) {
            if (!ended->inherited()) delete ended;
          }};
}

void runtime_state::stop() noexcept {
  if (inherited()) return;
  std::call_once(stopped_, [&] {
    finish_detached_sends([&] { return detached_sends.idle(); });
    core->stop();
    has_stopped = true;
    checkpoints.finish();
    if (checkpoints.is_unclaimed() && core->job().place().rank == 0)
      log("the job was to restart from a checkpoint, but the program has not asked for its state");
    detached_sends.drain();
    detached_others.drain();
    try {
      core->job().finish();
    } catch (const std::runtime_error&) {
      // The launcher has gone, so there is nobody left to tell.
    }
  });
  callbacks.finish();
}

void runtime_state::warn_of_exception(std::string_view context) const noexcept {
  log(fmt::format("{}: {}", context, describe_exception()));
}

std::string describe_exception() {
  try {
    throw;
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

error stopped_error(const runtime_state& runtime) {
  return {errc::stopped, runtime.inherited()
                             ? "the runtime belongs to the process that forked this one"
                             : "the runtime has stopped"};
}

error stopped_error(const communicator_state& state) {
  if (state.launcher_trouble) return {errc::start_failed, *state.launcher_trouble};
  if (state.service && state.service->closed)
    return {errc::stopped, "the endpoint has been closed"};
  return stopped_error(*state.runtime);
}

namespace {

result<runtime> start_runtime(const settings& overrides, log_sink log,
                              const runtime_state::joiner& join) try {
  auto started = runtime_state::start(overrides, std::move(log), join);
  return access::make<runtime>(std::make_shared<communicator_state>(
      started, started->core->identity_page().publish(started->core->world(), "world")));
} catch (const config::bad_setting& failure) {
  return error(errc::invalid_setting, failure.what());
} catch (const std::runtime_error& failure) {
  return error(errc::start_failed, failure.what());
} catch (const std::bad_alloc&) {
  return error(errc::no_resources, "out of memory");
}

} // namespace
} // namespace detail

/// A service may only have inherited such a launcher's variables. But a job's ranks must not each
/// go on as if they were all of it.
result<runtime> runtime::start(const settings& overrides, log_sink log) {
  std::optional<std::string> trouble = transport::foreign_launcher();
  if (!trouble) return detail::start_runtime(overrides, std::move(log), transport::join_job);
  result<runtime> alone = start_alone(overrides, std::move(log));
  if (alone) alone->world_->launcher_trouble = std::make_unique<std::string>(std::move(*trouble));
  return alone;
}

result<runtime> runtime::start_alone(const settings& overrides, log_sink log) {
  return detail::start_runtime(overrides, std::move(log), transport::make_job_of_one);
}

void runtime::stop() noexcept {
  if (world_) world_->runtime->stop();
}

} // namespace herald
