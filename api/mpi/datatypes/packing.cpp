// Packing and unpacking by hand. The packed form is the data's bytes and nothing else.

#include <strings.h>

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/datatypes/datatype.hpp"
#include "api/mpi/datatypes/external32.hpp"

namespace herald::mpi {
namespace {

/// Checks that `bytes` fit a packing buffer at `position`, moves that on, and returns where they
/// go.
template <class Count>
std::ptrdiff_t claim(Count* position, MPI_Count size, const char* size_name, std::size_t bytes) {
  const std::size_t capacity = count_of(size, size_name);
  const Count start = required(position, "position");
  if (start < 0 || start > size)
    fail(MPI_ERR_ARG, "position is {}, but {} is {}", start, size_name, size);
  if (bytes > capacity - static_cast<std::size_t>(start)) {
    fail(MPI_ERR_TRUNCATE, "{} bytes at position {} go past {}, which is {}", bytes, start,
         size_name, size);
  }
  *position += static_cast<Count>(bytes);
  return start;
}

template <class Count>
void pack(const void* inbuf, MPI_Count incount, MPI_Datatype type, void* outbuf, MPI_Count outsize,
          Count* position, MPI_Comm comm) {
  comm_of(comm);
  const memory::buffer data = data_of(inbuf, incount, type, {"inbuf", "incount", "datatype"}).view;
  const memory::buffer packed =
      data_of(outbuf, outsize, MPI_PACKED, {"outbuf", "outsize", ""}).view;
  data.read(0, packed.base + claim(position, outsize, "outsize", data.size), data.size);
}

template <class Count>
void unpack(const void* inbuf, MPI_Count insize, Count* position, void* outbuf, MPI_Count outcount,
            MPI_Datatype type, MPI_Comm comm) {
  comm_of(comm);
  const memory::buffer packed = data_of(inbuf, insize, MPI_PACKED, {"inbuf", "insize", ""}).view;
  const memory::buffer data =
      data_of(outbuf, outcount, type, {"outbuf", "outcount", "datatype"}).view;
  data.write(0, packed.base + claim(position, insize, "insize", data.size), data.size);
}

template <class Count>
void pack_size(MPI_Count incount, MPI_Datatype type, MPI_Comm comm, Count* size) {
  comm_of(comm);
  Count& bytes = required(size, "size");
  if (__builtin_mul_overflow(count_of(incount, "incount"), type_of(type).size, &bytes))
    bytes = MPI_UNDEFINED;
}

/// The bytes that `count` elements take in the representation.
std::size_t external_bytes(const char* datarep, std::size_t count, const datatype& type) {
  if (::strcasecmp(&required(datarep, "datarep"), "external32") != 0)
    fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"{}\", but must be \"external32\"", datarep);
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(count, type.definition->external_size, &bytes))
    fail(MPI_ERR_COUNT, "incount is {}, which makes more than 2^63 bytes", count);
  return static_cast<std::size_t>(bytes);
}

} // namespace

void Pack(const void* inbuf, MPI_Count incount, MPI_Datatype datatype, void* outbuf,
          MPI_Count outsize, int* position, MPI_Comm comm) {
  pack(inbuf, incount, datatype, outbuf, outsize, position, comm);
}

void Pack(const void* inbuf, MPI_Count incount, MPI_Datatype datatype, void* outbuf,
          MPI_Count outsize, MPI_Count* position, MPI_Comm comm) {
  pack(inbuf, incount, datatype, outbuf, outsize, position, comm);
}

void Unpack(const void* inbuf, MPI_Count insize, int* position, void* outbuf, MPI_Count outcount,
            MPI_Datatype datatype, MPI_Comm comm) {
  unpack(inbuf, insize, position, outbuf, outcount, datatype, comm);
}

void Unpack(const void* inbuf, MPI_Count insize, MPI_Count* position, void* outbuf,
            MPI_Count outcount, MPI_Datatype datatype, MPI_Comm comm) {
  unpack(inbuf, insize, position, outbuf, outcount, datatype, comm);
}

void Pack_size(MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, int* size) {
  pack_size(incount, datatype, comm, size);
}

void Pack_size(MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, MPI_Count* size) {
  pack_size(incount, datatype, comm, size);
}

// These serve their large-count twins too.

void Pack_external(const char* datarep, const void* inbuf, MPI_Count incount, MPI_Datatype datatype,
                   void* outbuf, MPI_Count outsize, MPI_Count* position) {
  const typed_data data = data_of(inbuf, incount, datatype, {"inbuf", "incount", "datatype"});
  const std::size_t bytes = external_bytes(datarep, static_cast<std::size_t>(incount), *data.type);
  std::byte* packed = data_of(outbuf, outsize, MPI_PACKED, {"outbuf", "outsize", ""}).view.base;
  MPI_Count end = required(position, "position"); // A value that does not fit must not move it.
  to_external32(*data.type->definition, data.view, packed + claim(&end, outsize, "outsize", bytes));
  *position = end;
}

void Unpack_external(const char* datarep, const void* inbuf, MPI_Count insize, MPI_Count* position,
                     void* outbuf, MPI_Count outcount, MPI_Datatype datatype) {
  const typed_data data = data_of(outbuf, outcount, datatype, {"outbuf", "outcount", "datatype"});
  const std::size_t bytes = external_bytes(datarep, static_cast<std::size_t>(outcount), *data.type);
  const std::byte* packed = data_of(inbuf, insize, MPI_PACKED, {"inbuf", "insize", ""}).view.base;
  from_external32(*data.type->definition, packed + claim(position, insize, "insize", bytes), bytes,
                  data.view);
}

void Pack_external_size(const char* datarep, MPI_Count incount, MPI_Datatype datatype,
                        MPI_Count* size) {
  required(size, "size") = static_cast<MPI_Count>(
      external_bytes(datarep, count_of(incount, "incount"), type_of(datatype)));
}

} // namespace herald::mpi
