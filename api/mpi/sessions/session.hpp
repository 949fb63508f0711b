#pragma once

#include <memory>

#include "api/mpi/errors/error_handler.hpp"
#include "api/mpi/info/info.hpp"

namespace herald::mpi {

class send_buffer;

/// Groups and communicators keep the session that they come from past MPI_Session_finalize.
class session final : public error_owner {
public:
  explicit session(error_policy errors) : error_owner(object_kind::session, std::move(errors)) {}

  void* own_handle() const override { return handle; }

  MPI_Session handle = MPI_SESSION_NULL;
  info_object hints; ///< Those in force. They never change.
  std::shared_ptr<send_buffer> buffer;
};

/// The kinds of memory that an object supports. `origin` is null in the world model.
inline std::string memory_kinds_of(const session* origin) {
  return origin != nullptr ? *origin->hints.find(memory_kinds_key) : "mpi,system";
}

const std::shared_ptr<session>& session_of(MPI_Session handle);

/// Gives a session its handle, which is valid until `remove_session`.
MPI_Session add_session(const std::shared_ptr<session>& made);
void remove_session(MPI_Session handle);

} // namespace herald::mpi
