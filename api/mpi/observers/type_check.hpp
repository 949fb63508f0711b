#pragma once

// Comparing the type signatures of sends and receives.
//
// Just before each message, its sender sends a description of it on `subcontext::checks`, with the
// same tag. Both pass through one request handler, which numbers a link's messages. So when a
// receive completes, its description is here: the latest with a lower number and the same size.

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/datatypes/definition.hpp"
#include "api/mpi/observers/call_site.hpp"

namespace herald::mpi::observers {

struct sent_message {
  comm_ref comm;
  int dest;
  int tag;
  definition_ref type;
  std::size_t bytes;
};

/// `may_be_overtaken` if another description may leave before this one's message.
void describe_to_receiver(const sent_message& message, const call_site& site,
                          bool may_be_overtaken);

struct received_message {
  int source;
  int tag;
  std::uint64_t bytes;
  std::uint32_t number;
};

void check_type(const communicator& comm, const received_message& message,
                const type_definition& type, const call_site& site);

} // namespace herald::mpi::observers
