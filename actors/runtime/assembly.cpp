// The one place that knows all protocols. Their order gives them their ids, so it is part of what
// runtimes must agree on.

#include "actors/runtime/assembly.hpp"

#include <fmt/core.h>

#include "actors/protocols/checkpoint/checkpoint_actor.hpp"
#include "actors/protocols/checkpoint/in_flight_log.hpp"
#include "actors/protocols/collective/collective_actor.hpp"
#include "actors/protocols/matching/request_handler.hpp"
#include "actors/protocols/recovery/agreement_actor.hpp"
#include "actors/protocols/recovery/failure_detector.hpp"
#include "actors/protocols/recovery/recovery_filter.hpp"
#include "actors/protocols/recovery/revocation_actor.hpp"
#include "actors/protocols/rma/origin.hpp"
#include "actors/protocols/rma/target.hpp"
#include "actors/protocols/rpc/rpc_actor.hpp"

namespace herald::actors {
namespace {

/// The first serves most programs alone. So the others start with little of the budget.
void add_request_handler(actor_system& system, directory& ports,
                         const communicator_table& communicators, const protocol_options& options,
                         const budget& funds) {
  const protocol_id index = system.next_id();
  const bool is_first = index == 0;
  auto& handler = system.add_protocol<request_handler>(
      is_first ? "request_handler" : fmt::format("request_handler_{}", index),
      {.funds = is_first ? funds : funds.minor_share(),
       .serves_clients = is_first,
       .tallies_sizes = is_first},
      options, communicators);
  ports.snapshot_stops.emplace_back(&handler);
  ports.requests.add(index, handler.ports());

  const peer_id self{system.place().rank, 0};
  handler.extend<in_flight_log>(
      in_flight_log::setup{ports.checkpoints, ports.recovery, communicators,
                           handler.port_to<in_flight_log, operation_done>(), self.index,
                           options.checkpoint_budget_bytes});
  handler.extend<recovery_filter>(communicators, self, options.keeps_going);
  handler.extend<query_filter>(ports.signature_queries);
  ports.query_filters.at(index) = handler.port_to<query_filter, signature_query>();
  ports.checkpoints.logs.push_back(handler.port_to<in_flight_log, take_step>());
  ports.recovery.subscribers.push_back(handler.port_to<in_flight_log, context_revoked>());
  ports.recovery.subscribers.push_back(handler.port_to<recovery_filter, context_revoked>());
  if (is_first) {
    ports.checkpoints.announce = handler.port_to<in_flight_log, checkpoint_begun>();
    ports.recovery.announce = handler.port_to<recovery_filter, announce_failures>();
    handler.extend<client_filter>(system.net(), options.unexpected_budget_bytes / 2);
    ports.purge = handler.port_to<client_filter, purge_service>();
  }
}

void add_calls(actor_system& system, directory& ports, const communicator_table& communicators,
               const core_options& options, const budget& funds) {
  auto& calls = system.add_protocol<rpc::rpc_actor>(
      "rpc", {.funds = funds.minor_share(), .serves_clients = true},
      rpc::rpc_actor::surroundings{options.protocol, options.calls, communicators,
                                   ports.checkpoints,
                                   std::bind_front(&actor_system::connect, &system)});
  ports.calls = calls.ports();
  ports.snapshot_stops.emplace_back(&calls);
  ports.recovery.forget.emplace_back(&calls);
  ports.checkpoints.logs.emplace_back(&calls);
}

void add_rma(actor_system& system, directory& ports) {
  const auto funds = [&] { return budget(rma_wire::budget_bytes, system.place().size); };
  const protocol_id origin_id = system.next_id();
  auto& origin = system.add_protocol<rma_origin>("data_client", {funds(), origin_id + 1},
                                                 ports.requests, ports.collectives);
  auto& target =
      system.add_protocol<rma_target>("data_server", {funds(), origin_id}, ports.requests);
  ports.rma = {port<start_access>(&origin),   port<try_put>(&origin),
               port<inspect_region>(&origin), port<confirm_region>(&origin),
               port<wake_callers>(&origin),   port<expose_part>(&target),
               port<conceal_part>(&target),   port<drain_part>(&target)};
}

/// These wait for peers that they may have nothing more to hear from but their end.
void add_recovery(actor_system& system, directory& all, communicator_table& communicators) {
  recovery_ports& ports = all.recovery;
  const channel::setup frames{.keeps_links = true};
  auto& detector = system.add_protocol<failure_detector>("recovery", frames);
  auto& revocations = system.add_protocol<revocation_actor>("revocation", frames, ports,
                                                            all.requests, communicators);
  auto& agreements = system.add_protocol<agreement_actor>("agreement", frames, communicators);
  ports.connect = port<connect_neighbours>(&detector);
  ports.revoke = port<revoke_context>(&revocations);
  ports.agree = port<start_agreement>(&agreements);
  ports.forget.emplace_back(&agreements);
}

void add_checkpoints(actor_system& system, checkpoint_ports& ports) {
  auto& checkpoints = system.add_protocol<checkpoint_actor>("checkpoint", {}, ports);
  ports.begin = port<take_step>(&checkpoints);
  ports.taken = port<step_taken>(&checkpoints);
}

void add_partitions(actor_system& system, directory& ports) {
  auto& partitions = system.add_actor<partition_actor>(ports.requests);
  ports.partitions = {port<open_partitioned>(&partitions), port<start_round>(&partitions),
                      port<partitions_ready>(&partitions)};
}

} // namespace

void assemble(actor_system& system, directory& ports, communicator_table& communicators,
              const core_options& options, const thread_starter& start_thread) {
  const budget unexpected(options.protocol.unexpected_budget_bytes, system.place().size,
                          options.protocol.client_budget_bytes);
  while (system.next_id() < request_handlers::count)
    add_request_handler(system, ports, communicators, options.protocol, unexpected);
  add_calls(system, ports, communicators, options, unexpected);
  auto& collectives = system.add_actor<collective_actor>(
      ports.requests, ports.snapshot_stops, ports.query_filters, system.progress().steps());
  ports.signature_queries = port<signature_query>(&collectives);
  ports.collectives = port<run_schedule>(&collectives);

  add_partitions(system, ports);
  add_rma(system, ports);
  add_recovery(system, ports, communicators);
  add_checkpoints(system, ports.checkpoints);
  if (options.add_protocols) options.add_protocols(system);

  system.start(options, start_thread, port<take_wait_snapshot>(&collectives),
               ports.requests.all | ports.calls.start.target().bit());
}

} // namespace herald::actors
