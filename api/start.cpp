#include "api/start.hpp"

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#include "actors/metrics/records.hpp"
#include "api/settings/transports.hpp"
#include "memory/fork/fork_handlers.hpp"

namespace herald {
namespace {

bool is_first_on_its_host(const transport::job_place& place) {
  if (place.hosts.empty()) return place.rank % place.ranks_on_host == 0;
  const auto own = static_cast<int>(place.rank);
  for (int rank = own - 1; rank >= 0; --rank) {
    if (place.hosts[rank] == place.hosts[own]) return false;
  }
  return true;
}

} // namespace

void warn_on_stderr(std::string_view line) {
  std::fputs(fmt::format("herald: warning: {}\n", line).c_str(), stderr);
}

std::unique_ptr<actors::core> start_core(const config::loaded& loaded,
                                         std::unique_ptr<transport::bootstrap> job,
                                         const actors::log_sink& log, recording records) {
  memory::isolate_forked_children(); // Before the transports open their sockets.
  const transport::job_place& place = job->place();
  if (place.rank == 0) { // Ranks share their environment, and once is enough.
    for (const std::string& warning : loaded.warnings) log(warning);
  }
  const config::configuration& values = loaded.values;
  actors::core_options options{values.progress, values.protocol, values.stop_timeout, {}, {}, log,
                               values.metrics,  values.tcp,      values.calls};
  const char* folder = std::getenv(actors::records_variable);
  if (folder != nullptr && records == recording::as_asked) {
    options.metrics.records_folder = folder;
    const char* tracing = std::getenv(actors::tracing_variable);
    options.metrics.tracing = tracing != nullptr;
    options.metrics.traces_internals =
        tracing != nullptr && tracing == std::string_view("internals");
  }
  std::string refusals;
  bool reaches_others = false;
  for (config::transport_verdict& verdict : config::make_transports(values, place)) {
    if (verdict.needed) {
      throw std::runtime_error(
          fmt::format("the {} transport cannot be used: {}", verdict.name, verdict.reason));
    }
    if (verdict.is_missed && is_first_on_its_host(place)) {
      log(
          fmt::format("the host of rank {} has an RDMA device, but goes without it: {}. "
                      "HERALD_TRANSPORTS=^{} silences this",
                      place.rank, verdict.reason, verdict.name));
    }
    if (verdict.usable()) {
      reaches_others |= !verdict.made.info.self_only;
      options.transports.push_back(std::move(verdict.made));
    } else {
      refusals += fmt::format("; {}: {}", verdict.name, verdict.reason);
    }
  }
  if (place.size > 1 && !reaches_others) {
    throw std::runtime_error("no transport can reach the other ranks" + refusals);
  }
  auto started = std::make_unique<actors::core>(std::move(options), std::move(job));
  if (started->job().has_addresses_of(0)) connect_to_neighbours(*started);
  return started;
}

void connect_to_neighbours(actors::core& runtime) {
  // Otherwise the launcher sees every failure, and ends the job.
  if (!runtime.keeps_going() && !runtime.job().place().spans_hosts) return;
  actors::operation linked;
  runtime.connect_neighbours(linked);
  runtime.wait_for("start", linked);
}

std::pair<actors::outcome, const actors::peer_failure*> cause_of(const actors::schedule& failed,
                                                                 const actors::core& core) {
  const actors::communicator& comm = failed.comm();
  for (std::size_t i = 0; is_mismatch(failed.result()) && i < core.failed().size(); ++i) {
    const actors::peer_failure& lost = core.failed()[i];
    if (comm.members.rank_of(lost.peer) || comm.own_group().rank_of(lost.peer))
      return {actors::outcome::peer_failed, &lost};
  }
  return {failed.result(), failed.trouble().peer};
}

std::string explain(const actors::operation& failed) {
  if (failed.result == actors::outcome::no_memory) {
    return fmt::format("there is no memory for a message of {} bytes from rank {}", failed.size,
                       failed.source);
  }
  if (failed.result != actors::outcome::truncated) return explain(failed.result, failed.failure);
  return fmt::format(
      "a message of {} bytes from rank {} with tag {} does not fit a buffer of {} bytes",
      failed.size, failed.source, failed.bits, failed.data.size);
}

std::string explain(const actors::schedule& failed, actors::collective_signature::wording words) {
  const actors::schedule::fault& fault = failed.trouble();
  if (is_mismatch(fault.result)) return mismatch_text(failed, words);
  const bool truncated = fault.result == actors::outcome::truncated;
  if (fault.result == actors::outcome::operator_threw)
    return "this rank needed data from another, whose operator threw an exception";
  if (fault.second_hand && fault.result != actors::outcome::revoked) {
    return fmt::format("this rank needed data from another, which {}",
                       truncated ? "got more than it expected" : "could not reach a third");
  }
  if (!truncated) return explain(fault.result, fault.peer);
  return fmt::format("a part of {} bytes{} does not fit a buffer of {} bytes", fault.bytes,
                     fault.sender < 0 ? "" : fmt::format(" from rank {}", fault.sender),
                     fault.room);
}

std::string explain(const actors::checkpoint::vote& failed, const actors::core& core) {
  if (failed.loss().result == actors::outcome::success) return failed.trouble();
  const actors::peer_failure* lost =
      core.failed().size() != 0 ? &core.failed()[0] : failed.loss().peer;
  return "a checkpoint needs every rank, and " +
         (lost != nullptr ? explain(lost->kind, lost) : "one is out of reach");
}

std::string explain(const actors::access_fault& failed) {
  switch (failed.result) {
    case actors::outcome::no_memory:
      return fmt::format("rank {} has not enough memory for its part", failed.rank);
    case actors::outcome::out_of_bounds:
      return fmt::format("an access lies outside the memory that rank {} exposes", failed.rank);
    case actors::outcome::released:
      return fmt::format("rank {} has released the memory that was to be accessed", failed.rank);
    case actors::outcome::too_many_envelopes:
      return fmt::format("rank {} holds too many notices that it has not received", failed.rank);
    case actors::outcome::bad_request:
      return fmt::format("rank {} cannot be sent an access whose layout is so intricate",
                         failed.rank);
    case actors::outcome::peer_failed:
      if (failed.peer != nullptr) break;
      return fmt::format("rank {} has failed, and may have held the lock", failed.rank);
    default: break;
  }
  return explain(failed.result, failed.peer);
}

std::string explain(actors::outcome result, const actors::peer_failure* failure) {
  if (failure != nullptr) {
    return fmt::format("rank {} of {} job is out of reach: {}", failure->peer.rank_in_its_job(),
                       failure->peer.is_external() ? "another" : "the", failure->cause);
  }
  switch (result) {
    case actors::outcome::truncated: return "another rank sent more data than this one expected";
    case actors::outcome::too_many_envelopes:
      return "the receiver already holds as many unmatched messages as HERALD_MAX_ENVELOPES "
             "allows, or for a client HERALD_CLIENT_BUDGET";
    case actors::outcome::revoked: return "the communicator has been revoked";
    default: return "the operation was cancelled";
  }
}

} // namespace herald
