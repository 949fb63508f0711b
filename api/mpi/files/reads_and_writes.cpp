// The standard's data access routines. access.hpp does the work.

#include "api/mpi/files/access.hpp"

namespace herald::mpi {
namespace {

constexpr files::direction from_file = files::direction::read;
constexpr files::direction to_file = files::direction::write;

constexpr files::origin at_pointer{files::origin::kind::individual_pointer, false};
constexpr files::origin all_at_pointer{files::origin::kind::individual_pointer, true};
constexpr files::origin at_shared_pointer{files::origin::kind::shared_pointer, false};
constexpr files::origin in_rank_order{files::origin::kind::shared_pointer, true};

files::origin at_offset(MPI_Offset offset) {
  return {files::origin::kind::offset, false, offset};
}
files::origin all_at_offset(MPI_Offset offset) {
  return {files::origin::kind::offset, true, offset};
}

} // namespace

// Explicit offsets.

void File_read_at(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Status* status) {
  files::perform({fh, from_file, at_offset(offset), buf, count, datatype}, status);
}
void File_iread_at(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count,
                   MPI_Datatype datatype, MPI_Request* request) {
  files::launch({fh, from_file, at_offset(offset), buf, count, datatype}, request);
}

void File_write_at(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                   MPI_Datatype datatype, MPI_Status* status) {
  files::perform({fh, to_file, at_offset(offset), buf, count, datatype}, status);
}
void File_iwrite_at(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                    MPI_Datatype datatype, MPI_Request* request) {
  files::launch({fh, to_file, at_offset(offset), buf, count, datatype}, request);
}

void File_read_at_all(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count,
                      MPI_Datatype datatype, MPI_Status* status) {
  files::perform({fh, from_file, all_at_offset(offset), buf, count, datatype}, status);
}
void File_iread_at_all(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count,
                       MPI_Datatype datatype, MPI_Request* request) {
  files::launch({fh, from_file, all_at_offset(offset), buf, count, datatype}, request);
}
void File_read_at_all_begin(MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count,
                            MPI_Datatype datatype) {
  files::begin_split({fh, from_file, all_at_offset(offset), buf, count, datatype});
}
void File_read_at_all_end(MPI_File fh, void* /*buf*/, MPI_Status* status) {
  files::end_split(fh, from_file, all_at_offset(0), status);
}

void File_write_at_all(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                       MPI_Datatype datatype, MPI_Status* status) {
  files::perform({fh, to_file, all_at_offset(offset), buf, count, datatype}, status);
}
void File_iwrite_at_all(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                        MPI_Datatype datatype, MPI_Request* request) {
  files::launch({fh, to_file, all_at_offset(offset), buf, count, datatype}, request);
}
void File_write_at_all_begin(MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count,
                             MPI_Datatype datatype) {
  files::begin_split({fh, to_file, all_at_offset(offset), buf, count, datatype});
}
void File_write_at_all_end(MPI_File fh, const void* /*buf*/, MPI_Status* status) {
  files::end_split(fh, to_file, all_at_offset(0), status);
}

// Individual file pointers.

void File_read(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Status* status) {
  files::perform({fh, from_file, at_pointer, buf, count, datatype}, status);
}
void File_iread(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                MPI_Request* request) {
  files::launch({fh, from_file, at_pointer, buf, count, datatype}, request);
}

void File_write(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                MPI_Status* status) {
  files::perform({fh, to_file, at_pointer, buf, count, datatype}, status);
}
void File_iwrite(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                 MPI_Request* request) {
  files::launch({fh, to_file, at_pointer, buf, count, datatype}, request);
}

void File_read_all(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Status* status) {
  files::perform({fh, from_file, all_at_pointer, buf, count, datatype}, status);
}
void File_iread_all(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Request* request) {
  files::launch({fh, from_file, all_at_pointer, buf, count, datatype}, request);
}
void File_read_all_begin(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype) {
  files::begin_split({fh, from_file, all_at_pointer, buf, count, datatype});
}
void File_read_all_end(MPI_File fh, void* /*buf*/, MPI_Status* status) {
  files::end_split(fh, from_file, all_at_pointer, status);
}

void File_write_all(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Status* status) {
  files::perform({fh, to_file, all_at_pointer, buf, count, datatype}, status);
}
void File_iwrite_all(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                     MPI_Request* request) {
  files::launch({fh, to_file, all_at_pointer, buf, count, datatype}, request);
}
void File_write_all_begin(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype) {
  files::begin_split({fh, to_file, all_at_pointer, buf, count, datatype});
}
void File_write_all_end(MPI_File fh, const void* /*buf*/, MPI_Status* status) {
  files::end_split(fh, to_file, all_at_pointer, status);
}

// The shared file pointer.

void File_read_shared(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Status* status) {
  files::perform({fh, from_file, at_shared_pointer, buf, count, datatype}, status);
}
void File_iread_shared(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Request* request) {
  files::launch({fh, from_file, at_shared_pointer, buf, count, datatype}, request);
}

void File_write_shared(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Status* status) {
  files::perform({fh, to_file, at_shared_pointer, buf, count, datatype}, status);
}
void File_iwrite_shared(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Request* request) {
  files::launch({fh, to_file, at_shared_pointer, buf, count, datatype}, request);
}

void File_read_ordered(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Status* status) {
  files::perform({fh, from_file, in_rank_order, buf, count, datatype}, status);
}
void File_read_ordered_begin(MPI_File fh, void* buf, MPI_Count count, MPI_Datatype datatype) {
  files::begin_split({fh, from_file, in_rank_order, buf, count, datatype});
}
void File_read_ordered_end(MPI_File fh, void* /*buf*/, MPI_Status* status) {
  files::end_split(fh, from_file, in_rank_order, status);
}

void File_write_ordered(MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype datatype,
                        MPI_Status* status) {
  files::perform({fh, to_file, in_rank_order, buf, count, datatype}, status);
}
void File_write_ordered_begin(MPI_File fh, const void* buf, MPI_Count count,
                              MPI_Datatype datatype) {
  files::begin_split({fh, to_file, in_rank_order, buf, count, datatype});
}
void File_write_ordered_end(MPI_File fh, const void* /*buf*/, MPI_Status* status) {
  files::end_split(fh, to_file, in_rank_order, status);
}

} // namespace herald::mpi
