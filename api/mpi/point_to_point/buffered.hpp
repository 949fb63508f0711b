#pragma once

#include "api/mpi/requests/request.hpp"

namespace herald::mpi {

/// Copies the data of the prepared send `model` into the attached buffer, and starts sending it.
[[gnu::noinline]] std::shared_ptr<side_send> send_buffered(const comm_ref& comm,
                                                           const actors::operation& model);

void close_buffered_sends();

} // namespace herald::mpi
