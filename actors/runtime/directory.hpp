#pragma once

#include "actors/protocols/checkpoint/messages.hpp"
#include "actors/protocols/collective/stall_check.hpp"
#include "actors/protocols/partitioned/partition_actor.hpp"
#include "actors/protocols/recovery/messages.hpp"
#include "actors/protocols/rma/messages.hpp"
#include "actors/protocols/rpc/messages.hpp"
#include "actors/protocols/services/client_filter.hpp"

namespace herald::actors {

/// Where callers send work to the protocols. It is filled at start-up, and never changes. No actor
/// sees all of it: each is given the parts that it needs.
struct directory {
  request_handlers requests;
  port<run_schedule> collectives;
  port<signature_query> signature_queries;
  stall_check::filter_ports query_filters;
  partition_ports partitions;
  rma_ports rma;
  recovery_ports recovery;
  checkpoint_ports checkpoints;
  rpc::ports calls;
  port<purge_service> purge;
  std::vector<port<take_wait_snapshot>> snapshot_stops; ///< After the collective actor.
};

} // namespace herald::actors
