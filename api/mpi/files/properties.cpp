// What an open file is like: its size, group, mode, hints and consistency.

#include "api/mpi/files/file.hpp"
#include "api/mpi/groups/group.hpp"

namespace herald::mpi {
namespace {

void change_file_size(MPI_File fh, MPI_Offset size, void (files::storage::*change)(MPI_Offset)) {
  files::file& file = files::file_of(fh);
  const files::file_group& ranks = file.at_rest();
  files::deferred_failure arguments;
  arguments.attempt([&] {
    if (size < 0) fail(MPI_ERR_ARG, "size is {}, but must not be negative", size);
    file.require_writable();
    file.require_random_access();
  });
  ranks.agree(arguments, "size", size);
  ranks.jointly([&] {
    if (ranks.leads()) (*file.disk.*change)(size);
  });
}

} // namespace

void File_set_size(MPI_File fh, MPI_Offset size) {
  change_file_size(fh, size, &files::storage::resize);
}

void File_preallocate(MPI_File fh, MPI_Offset size) {
  change_file_size(fh, size, &files::storage::reserve);
}

void File_get_size(MPI_File fh, MPI_Offset* size) {
  required(size, "size") = files::file_of(fh).disk->size();
}

void File_get_group(MPI_File fh, MPI_Group* group) {
  const communicator& comm = *files::file_of(fh).ranks.comm();
  MPI_Group& result = required(group, "group");
  result = new_group({comm.core_comm.members, comm.core_comm.rank, comm.origin});
}

void File_get_amode(MPI_File fh, int* amode) {
  required(amode, "amode") = files::file_of(fh).amode;
}

void File_set_info(MPI_File fh, MPI_Info info) {
  files::file& file = files::file_of(fh);
  info_object given;
  file.together().jointly([&] { given = hints_in(info); });
  file.take_hints(given);
}

void File_get_info(MPI_File fh, MPI_Info* info_used) {
  const files::file& file = files::file_of(fh);
  MPI_Info& result = required(info_used, "info_used");
  info_object used = file.tuning.in_use();
  if (file.disk->path().size() < MPI_MAX_INFO_VAL) used.set("filename", file.disk->path());
  used.set("mpi_memory_alloc_kinds", "mpi,system");
  result = new_info(std::move(used));
}

void File_set_atomicity(MPI_File fh, int flag) {
  files::file& file = files::file_of(fh);
  const files::file_group& ranks = file.at_rest();
  files::deferred_failure prepared;
  if (flag != 0) prepared.attempt([&] { file.disk->expect_changes(); });
  ranks.agree(prepared, "flag", flag != 0 ? 1 : 0);
  file.atomic = flag != 0;
}

void File_get_atomicity(MPI_File fh, int* flag) {
  required(flag, "flag") = files::file_of(fh).atomic;
}

void File_sync(MPI_File fh) {
  files::file& file = files::file_of(fh);
  file.at_rest().jointly([&] {
    file.disk->sync();
    file.disk->expect_changes();
  });
}

} // namespace herald::mpi
