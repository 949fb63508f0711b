#pragma once

// What the RMA origin and the RMA target accept.

#include "actors/kernel/port.hpp"
#include "actors/operations/operation.hpp"

namespace herald::actors {

class exposure;
struct origin_region;
struct rma_operation;

/// The origin takes the operation over.
struct start_access {
  rma_operation* target;
};

/// Only ever lent. Sends a plain put if nothing is in its way, with no `rma_operation`.
struct try_put {
  origin_region* region;
  int rank;
  std::int64_t offset;
  const memory::buffer* source;
  bool* sent;
};

/// Only ever lent. Asks whether all that a flush would wait for is its targets' answers.
struct inspect_region {
  const origin_region* region;
  bool* lacks_only_confirmation;
};

/// Says that its targets have served all that they were sent.
struct confirm_region {
  origin_region* region;
};

/// Has a rank's sleeping callers test their conditions.
struct wake_callers {
  peer_id peer;
};

struct expose_part {
  const exposure* part;
};

/// Later requests for the part are refused.
struct conceal_part {
  const exposure* part;
};

/// Completes `receipt` once the requests that have been admitted to the part are finished.
struct drain_part {
  const exposure* part;
  operation* receipt;
};

struct rma_ports {
  port<start_access> start;
  port<try_put> put;
  port<inspect_region> inspect;
  port<confirm_region> confirm;
  port<wake_callers> wake;
  port<expose_part> expose;
  port<conceal_part> conceal;
  port<drain_part> drain;
};

} // namespace herald::actors
