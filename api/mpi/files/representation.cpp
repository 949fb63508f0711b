#include "api/mpi/files/representation.hpp"

#include <strings.h>

#include <list>

namespace herald::mpi::files {
namespace {

const std::array<representation, 3> standard_representations{
    {{"native"}, {"internal"}, {"external32", representation::kind::external32}}};

std::mutex registered_mutex;
std::list<representation> registered;

const representation* find_representation(const char* name) {
  for (const representation& each : standard_representations) {
    if (::strcasecmp(each.name.c_str(), name) == 0) return &each;
  }
  const auto found = std::ranges::find(registered, name, &representation::name);
  return found != registered.end() ? &*found : nullptr;
}

/// Data is converted in parts that are small enough for any type of count.
template <class Count>
representation::conversion bound(int (*convert)(void*, MPI_Datatype, Count, void*, MPI_Offset,
                                                void*),
                                 void* state) {
  if (convert == nullptr) return {};
  return [=](void* userbuf, MPI_Datatype type, MPI_Count count, void* filebuf, MPI_Offset at) {
    return convert(userbuf, type, static_cast<Count>(count), filebuf, at, state);
  };
}

template <class Function>
void register_representation(const char* datarep, Function* read, Function* write,
                             MPI_Datarep_extent_function* extent, void* state) {
  const std::string name(&required(datarep, "datarep"));
  required(extent, "dtype_file_extent_fn");
  if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING) {
    fail(MPI_ERR_ARG, "datarep has {} characters, but must have 1 to {}", name.size(),
         MPI_MAX_DATAREP_STRING - 1);
  }
  const std::scoped_lock lock(registered_mutex);
  if (find_representation(datarep) != nullptr)
    fail(MPI_ERR_DUP_DATAREP, "datarep is '{}', which is registered already", name);
  registered.push_back(
      {name, representation::kind::users, bound(read, state), bound(write, state),
       [=](MPI_Datatype type, MPI_Aint* bytes) { return extent(type, bytes, state); }});
}

} // namespace

std::size_t representation::bytes_of(const type_definition& basic) const {
  if (is != kind::users) return is == kind::native ? basic.layout.size() : basic.external_size;
  MPI_Aint bytes = 0;
  if (const int code = extent(basic.handle, &bytes); code != MPI_SUCCESS)
    fail(MPI_ERR_CONVERSION, "the extent function of '{}' returned {}", name, code);
  if (bytes <= 0) {
    fail(bytes == MPI_UNDEFINED ? MPI_ERR_VALUE_TOO_LARGE : MPI_ERR_CONVERSION,
         "the extent function of '{}' gave an extent of {}", name, bytes);
  }
  return static_cast<std::size_t>(bytes);
}

memory::layout representation::layout_of(const type_definition& type) const {
  if (is == kind::native) return type.layout;
  return layout_in_file(type, [&](const type_definition& predefined) {
    std::size_t bytes = predefined.is_basic() ? bytes_of(predefined) : 0;
    for (const auto& half : predefined.parts) bytes += half.count * bytes_of(*half.type);
    return bytes;
  });
}

const representation& representation_named(const char* datarep) {
  const std::scoped_lock lock(registered_mutex);
  const representation* found = find_representation(&required(datarep, "datarep"));
  if (found == nullptr)
    fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is '{}', which is not registered", datarep);
  return *found;
}

} // namespace herald::mpi::files

namespace herald::mpi {

void Register_datarep(const char* datarep, MPI_Datarep_conversion_function* read_conversion_fn,
                      MPI_Datarep_conversion_function* write_conversion_fn,
                      MPI_Datarep_extent_function* dtype_file_extent_fn, void* extra_state) {
  files::register_representation(datarep, read_conversion_fn, write_conversion_fn,
                                 dtype_file_extent_fn, extra_state);
}

void Register_datarep(const char* datarep, MPI_Datarep_conversion_function_c* read_conversion_fn,
                      MPI_Datarep_conversion_function_c* write_conversion_fn,
                      MPI_Datarep_extent_function* dtype_file_extent_fn, void* extra_state) {
  files::register_representation(datarep, read_conversion_fn, write_conversion_fn,
                                 dtype_file_extent_fn, extra_state);
}

} // namespace herald::mpi
