// Views, and the file pointers within them.

#include "api/mpi/files/file.hpp"

namespace herald::mpi {
namespace {

MPI_Offset seek_target(const files::file& file, MPI_Offset current, MPI_Offset offset, int whence) {
  file.require_random_access();
  if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR && whence != MPI_SEEK_END)
    fail(MPI_ERR_ARG, "whence is {}, not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
  MPI_Offset target = whence == MPI_SEEK_SET   ? 0
                      : whence == MPI_SEEK_CUR ? current
                                               : file.view.first_past(file.disk->size());
  if (__builtin_add_overflow(target, offset, &target) || target < 0)
    fail(MPI_ERR_ARG, "offset is {}, which leads out of the view", offset);
  return target;
}

} // namespace

/// If any rank's view is faulty, all keep the ones that they had.
void File_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                   const char* datarep, MPI_Info info) {
  files::file& file = files::file_of(fh);
  const files::file_group& ranks = file.at_rest();
  const bool sequential = file.has(MPI_MODE_SEQUENTIAL);
  const MPI_Offset current = sequential ? file.shared->advance_in_order(0) : 0;
  files::view wanted;
  info_object given;
  files::deferred_failure arguments;
  arguments.attempt([&] {
    if (sequential != (disp == MPI_DISPLACEMENT_CURRENT) || disp < MPI_DISPLACEMENT_CURRENT) {
      fail(MPI_ERR_ARG, "disp is {}, but must {}", disp,
           sequential ? "be MPI_DISPLACEMENT_CURRENT for MPI_MODE_SEQUENTIAL" : "not be negative");
    }
    wanted = files::view(sequential ? file.view.byte_offset(current) : disp, etype, filetype,
                         files::representation_named(datarep), !file.has(MPI_MODE_RDONLY));
    given = hints_in(info);
  });
  const std::size_t name = std::hash<std::string>()(wanted.datarep().name);
  ranks.agree(arguments, "datarep", static_cast<std::int64_t>(name));
  file.view = std::move(wanted);
  file.position = 0;
  if (ranks.leads()) file.shared->set(0);
  file.take_hints(given); // No rank gets past this before the leader has come.
}

void File_get_view(MPI_File fh, MPI_Offset* disp, MPI_Datatype* etype, MPI_Datatype* filetype,
                   char* datarep) {
  const files::view& view = files::file_of(fh).view;
  int length = 0;
  give_text(view.datarep().name, datarep, "datarep", MPI_MAX_DATAREP_STRING, &length);
  required(disp, "disp") = view.displacement();
  view.give_types(required(etype, "etype"), required(filetype, "filetype"));
}

void File_get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset* disp) {
  required(disp, "disp") = files::file_of(fh).view.byte_offset(offset);
}

void File_seek(MPI_File fh, MPI_Offset offset, int whence) {
  files::file& file = files::file_of(fh);
  file.position = seek_target(file, file.position, offset, whence);
}

void File_get_position(MPI_File fh, MPI_Offset* offset) {
  const files::file& file = files::file_of(fh);
  file.require_random_access();
  required(offset, "offset") = file.position;
}

void File_seek_shared(MPI_File fh, MPI_Offset offset, int whence) {
  files::file& file = files::file_of(fh);
  const files::file_group& ranks = file.at_rest();
  ranks.agree({}, "whence", whence);
  ranks.agree({}, "offset", offset);
  ranks.jointly([&] {
    if (ranks.leads()) file.shared->set(seek_target(file, file.shared->advance(0), offset, whence));
  });
}

void File_get_position_shared(MPI_File fh, MPI_Offset* offset) {
  files::file& file = files::file_of(fh);
  MPI_Offset& result = required(offset, "offset");
  result = file.shared->advance(0);
}

void File_get_type_extent(MPI_File fh, MPI_Datatype datatype, MPI_Aint* extent) {
  const files::representation& datarep = files::file_of(fh).view.datarep();
  required(extent, "extent") = datarep.layout_of(*type_of(datatype).definition).extent();
}

} // namespace herald::mpi
