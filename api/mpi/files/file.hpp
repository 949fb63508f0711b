#pragma once

#include "api/mpi/files/hints.hpp"
#include "api/mpi/files/shared_pointer.hpp"
#include "api/mpi/files/view.hpp"
#include "api/mpi/files/worker.hpp"

namespace herald::mpi {

/// Lets go of the files that the program has left open, while the runtime still runs.
void close_files();

} // namespace herald::mpi

namespace herald::mpi::files {

class access;

/// The error handler of a file or of MPI_FILE_NULL. Requests keep it past MPI_File_close.
struct file_errors final : error_owner {
  explicit file_errors(error_policy errors) : error_owner(object_kind::file, std::move(errors)) {}
  void* own_handle() const override { return handle; }

  MPI_File handle = MPI_FILE_NULL;
};

/// What an MPI_File stands for.
struct file {
  /// Collective. It throws on all ranks or on none.
  file(const communicator& parent, const char* filename, int mode, MPI_Info info, MPI_File* fh);
  ~file();

  bool has(int mode) const { return (amode & mode) != 0; }
  void require_writable() const;

  /// Fails for MPI_MODE_SEQUENTIAL.
  void require_random_access() const;

  /// The ranks, for a blocking collective. That comes after those in the background.
  const file_group& together() {
    collectives.drain();
    return ranks;
  }

  /// The same, for one that must also come after this rank's other accesses.
  const file_group& at_rest() {
    independents.drain();
    return together();
  }

  /// Collective.
  void take_hints(const info_object& given);

  const file_group ranks;
  const int amode;
  const std::shared_ptr<file_errors> errors;
  std::optional<storage> disk; ///< Set from the constructor's end on, like `shared`.
  std::string absolute_path;   ///< To delete it by, wherever the program has gone meanwhile.

  // These change only in collective calls, with no access under way.
  files::view view;
  hints tuning;
  bool atomic = false;
  std::vector<int> aggregators; ///< All ranks, in the order in which `cb_nodes` takes them.

  std::atomic<MPI_Offset> position{0};
  std::optional<shared_pointer> shared;
  std::unique_ptr<access> split; ///< The split collective that has begun.

  // A collective waits for other ranks, so it must hold up neither other files nor other accesses.
  worker collectives;
  worker independents;
};

file& file_of(MPI_File handle, const char* name = "fh");

} // namespace herald::mpi::files
