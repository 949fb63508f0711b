#pragma once

#include <functional>

#include "api/mpi/datatypes/datatype.hpp"

namespace herald::mpi::files {

enum class direction : bool { read, write };

/// How data is stored in a file. One lasts as long as the process, and never changes.
struct representation {
  enum class kind : std::uint8_t { native, external32, users };

  /// A user's function, with its state bound. Empty for MPI_CONVERSION_FN_NULL.
  using conversion = std::function<int(void* userbuf, MPI_Datatype datatype, MPI_Count count,
                                       void* filebuf, MPI_Offset position)>;

  /// The size of a basic type in the file.
  std::size_t bytes_of(const type_definition& basic) const;

  /// Where a type's data lies in the file.
  memory::layout layout_of(const type_definition& type) const;

  const conversion& function_for(direction way) const {
    return way == direction::read ? read : write;
  }

  std::string name;
  kind is = kind::native;
  conversion read{};
  conversion write{};
  std::function<int(MPI_Datatype, MPI_Aint*)> extent{};
};

const representation& representation_named(const char* datarep);

} // namespace herald::mpi::files
