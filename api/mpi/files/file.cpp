#include "api/mpi/environment/error_handler.hpp"

namespace herald::mpi {
namespace {

/// What MPI_FILE_NULL stands for: the handler for errors that concern no open file.
struct no_file final : error_owner {
  no_file() : error_owner(object_kind::file, {MPI_ERRORS_RETURN, nullptr}) {}
  void* own_handle() const override { return MPI_FILE_NULL; }
} null_file;

} // namespace

std::shared_ptr<error_owner> answerable(MPI_File /*handle*/) {
  return {std::shared_ptr<error_owner>(), &null_file};
}

} // namespace herald::mpi
