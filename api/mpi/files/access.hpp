#pragma once

// What all the reads and writes have in common. Each is a direction, a way to find its offset, and
// one of three ways to wait for it.

#include "api/mpi/files/file_group.hpp"
#include "api/mpi/files/transfer.hpp"

namespace herald::mpi::files {

/// Where an access begins, and whether all ranks take part.
struct origin {
  enum class kind : std::uint8_t { offset, individual_pointer, shared_pointer };

  kind from;
  bool collective;
  MPI_Offset offset = 0;
};

/// A call's arguments, yet to be checked.
struct access_call {
  MPI_File fh;
  direction way;
  origin start;
  const void* buf;
  MPI_Count count;
  MPI_Datatype datatype;
};

/// One read or write, from its call to its status.
class access {
public:
  /// Checks the call and moves its file pointer. If the call is faulty, or `checks` has failed, the
  /// access is empty: it can still take part in a collective.
  access(file& target, const access_call& call, deferred_failure checks = {});

  const std::optional<failure>& failed() const { return result_.failed(); }
  bool collective() const { return start_.collective; }
  bool is_like(direction way, origin start) const;

  /// Has a user's conversions happen here and in `describe`, unless any thread may make them.
  void keep_users_code_here();
  bool needs_describing() const { return job_.data.postponed(); }

  /// Moves the data. Any thread may do this.
  void run() noexcept;

  /// Throws if it failed.
  void describe(MPI_Status* status);

private:
  MPI_Offset claim(MPI_Offset etypes);

  file& file_;
  origin start_;
  transfer job_;
  deferred_failure result_;
};

void perform(const access_call& call, MPI_Status* status);
void launch(const access_call& call, MPI_Request* request);
void begin_split(const access_call& call);
void end_split(MPI_File fh, direction way, origin start, MPI_Status* status);

} // namespace herald::mpi::files
