#pragma once

#include <array>
#include <memory>
#include <string>

#include "api/mpi/arguments.hpp"
#include "api/mpi/collectives/kernels.hpp"
#include "api/mpi/handle_table.hpp"
#include "memory/buffer.hpp"

namespace herald::mpi {

struct datatype {
  /// Requests keep a layout past MPI_Type_free.
  std::shared_ptr<const memory::layout> layout;

  /// The sizes of the basic elements that the type repeats: one, or two for a pair type.
  std::array<std::size_t, 2> basic_bytes{};

  kernel_finder kernels = nullptr; ///< Set for the predefined types that can be reduced.
  bool committed = false;
  std::string name;

  // Copied from the layout, since every send and receive needs them.
  std::size_t size = 0;
  bool dense = true;

  void set_layout(memory::layout shape) {
    size = shape.size();
    dense = shape.dense();
    layout = std::make_shared<const memory::layout>(std::move(shape));
  }
};

/// The predefined types, from the handle of MPI_DATATYPE_NULL on. Gaps are null.
extern std::array<datatype*, 256> predefined_types;

inline datatype* find_predefined(MPI_Datatype handle) {
  const std::uintptr_t index = number_in(handle) - number_in(MPI_DATATYPE_NULL);
  return index < predefined_types.size() ? predefined_types[index] : nullptr;
}

[[gnu::noinline]] datatype& derived_type_of(MPI_Datatype handle, const char* name);

inline datatype& type_of(MPI_Datatype handle, const char* name = "datatype") {
  if (datatype* found = find_predefined(handle)) [[likely]]
    return *found;
  return derived_type_of(handle, name);
}

/// What a call names the three arguments that describe its data.
struct data_names {
  const char* buffer;
  const char* count;
  const char* type;
};

inline constexpr data_names plain_data{"buf", "count", "datatype"};
inline constexpr data_names send_data{"sendbuf", "sendcount", "sendtype"};
inline constexpr data_names receive_data{"recvbuf", "recvcount", "recvtype"};

/// A checked buffer, count and datatype.
struct typed_data {
  memory::buffer view;
  const datatype* type;
};

inline typed_data data_of(const void* base, MPI_Count count, MPI_Datatype handle,
                          const data_names& names = plain_data) {
  const std::size_t elements = count_of(count, names.count);
  // Programs pass no type with no data, and other libraries let them.
  const datatype& type =
      type_of(count == 0 && handle == MPI_DATATYPE_NULL ? MPI_BYTE : handle, names.type);
  if (!type.committed) [[unlikely]]
    fail(MPI_ERR_TYPE, "{} has not been committed", names.type);
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(elements, type.size, &bytes)) [[unlikely]] {
    fail(MPI_ERR_COUNT, "{} is {}, which makes more than 2^63 bytes", names.count, count);
  }
  // No type with absolute addresses can be built, so MPI_BOTTOM is of no use yet.
  if (number_in(base) <= number_in(MPI_IN_PLACE) && bytes != 0) [[unlikely]] {
    fail(MPI_ERR_BUFFER, "{} is {}", names.buffer,
         base == nullptr ? "a null pointer" : "MPI_IN_PLACE, which is not allowed here");
  }
  return {memory::buffer::of(base, static_cast<std::size_t>(bytes),
                             type.dense ? nullptr : type.layout.get()),
          &type};
}

void open_datatypes();
void close_datatypes();
void close_derived_datatypes();

} // namespace herald::mpi
