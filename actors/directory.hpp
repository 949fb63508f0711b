#pragma once

#include <vector>

#include "actors/messages.hpp"
#include "actors/turn/port.hpp"

namespace herald::actors {

/// Every actor's typed interface: all that one actor knows of the others. It is filled at
/// start-up, and never changes.
struct directory {
  struct {
    address<peer_lost> lost;
    address<stop_runtime> stop;
    address<warning> warn;
    address<rank_failed> failed;
  } supervisor;

  struct {
    address<park_frame> park;
    address<link_ready> ready;
    address<link_declined> declined;
    address<peer_called> called;
    address<peer_lost> lost;
    address<hang_up> hang_up_on;
    address<forget_peer> forget;
  } connections;

  struct {
    port<start_operation> start;
    port<cancel_operation> cancel;
    port<set_deadline> deadline;
    port<watch_operation> watch;
    port<recall_listener> recall;
    port<finish_operation> finish;
    port<alarm_rang> alarm;
    port<frame_arrived> arrived;
    port<burst_arrived> burst;
    port<find_destination> destination;
    port<frame_returned> returned;
    port<take_survey> survey;
    port<operation_done> step_done;
    address<route_found> route;
    address<peer_lost> lost;
    address<close_service> close;
    address<announce_failures> announce;
  } requests;

  struct transport_entry {
    transport::offer offer;
    port<try_frame> attempt;
    port<post_frame> post;
    port<poll_links> poll;
    port<chase_peers> chase;
    port<descriptor_readable> readable;
    address<dial_peer> dial;
    address<open_service> open;
    address<hang_up> hang_up_on;
    address<forget_peer> forget;
    address<close_links> close;
  };

  /// In order of preference.
  std::vector<transport_entry> transports;
  int gateway = route_found::none; ///< The transport that takes guests.

  /// Of the transport that has network adapters, if there is one.
  memory::registrar* registrar() const {
    for (const transport_entry& each : transports) {
      if (each.offer.registrar) return each.offer.registrar.get();
    }
    return nullptr;
  }

  struct {
    port<run_schedule> run;
    port<operation_done> step_done;
    port<take_survey> survey;
  } collectives;

  struct {
    port<open_partitioned> open;
    port<start_round> start;
    port<partitions_ready> ready;
    port<operation_done> step_done;
  } partitions;

  struct {
    port<start_trip> run;
    port<operation_done> step_done;
  } data_client;

  struct {
    port<expose_part> expose;
    port<conceal_part> conceal;
    port<drain_part> drain;
    port<request_came> request;
    port<operation_done> step_done;
    address<rank_failed> failed;
  } data_server;

  struct {
    port<start_agreement> start;
    port<request_came> motion;
    port<operation_done> step_done;
    address<peer_lost> lost;
  } agreements;

  struct {
    actor* surveyor = nullptr; ///< Scheduling it asks for a survey.
    address<inquiry> ask;
  } metrics;

  /// The actors that the supervisor ends, in that order. The progress engine comes last.
  std::vector<address<dismissal>> staff;
};

} // namespace herald::actors
