#pragma once

#include <array>
#include <memory>
#include <string>

#include "api/mpi/attributes/attribute_set.hpp"
#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/handle_table.hpp"
#include "api/mpi/datatypes/definition.hpp"
#include "memory/layout/buffer.hpp"

namespace herald::mpi {

/// What lies behind a handle.
struct datatype {
  explicit datatype(definition_ref what)
      : size(what->layout.size()),
        dense(what->layout.dense()),
        numbers(what->numbers()),
        layout(what, &what->layout),
        kernels(what->kernels),
        definition(std::move(what)) {}

  // Copied from the definition, since every call that moves data needs them.
  std::size_t size;
  bool dense;
  actors::collective_signature::scalar numbers;
  bool committed = false;
  bool overruns_section = false;                ///< See `type_for_section`. It is never committed.
  std::shared_ptr<const memory::layout> layout; ///< Requests keep it past MPI_Type_free.
  kernel_finder kernels;

  definition_ref definition;
  std::string name;
  attribute_set<MPI_Datatype> attributes;
};

/// The predefined types, from the handle of MPI_DATATYPE_NULL on. Gaps are null.
extern std::array<datatype*, 256> predefined_types;

/// MPI_LB and MPI_UB, for which only Fortran and the other ABIs have names.
inline const auto lower_marker = reinterpret_cast<MPI_Datatype>(0x2fc);
inline const auto upper_marker = reinterpret_cast<MPI_Datatype>(0x2fd);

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

/// Keeps this very handle valid past MPI_Type_free, for callbacks of the program that are given it.
std::shared_ptr<const datatype> hold_type(MPI_Datatype handle);

/// A handle for the program: a predefined type's own, or else a new one that it must free.
MPI_Datatype handle_for(definition_ref definition, bool committed = true);

/// Makes a type that is predefined but has no name, and lasts until MPI ends.
MPI_Datatype add_unnamed_type(type_definition definition);

/// What a call names the three arguments that describe its data.
struct data_names {
  const char* buffer;
  const char* count;
  const char* type;
  bool is_written = false; ///< By a collective.
};

inline constexpr data_names plain_data{"buf", "count", "datatype"};
inline constexpr data_names send_data{"sendbuf", "sendcount", "sendtype"};
inline constexpr data_names receive_data{"recvbuf", "recvcount", "recvtype", true};

/// A checked buffer, count and datatype.
struct typed_data {
  memory::buffer view;
  const datatype* type;
};

/// Fails the call for a base of MPI_IN_PLACE, or of MPI_BOTTOM with a type that holds no addresses.
[[gnu::cold, gnu::noinline]] void check_special_base(const void* base, const datatype& type,
                                                     const char* name);

[[noreturn, gnu::cold, gnu::noinline]] void fail_uncommitted(const datatype& type,
                                                             const data_names& names);

inline typed_data data_of(const void* base, MPI_Count count, MPI_Datatype handle,
                          const data_names& names = plain_data) {
  const std::size_t elements = count_of(count, names.count);
  // Programs pass no type with no data, and other libraries let them.
  const datatype& type =
      type_of(count == 0 && handle == MPI_DATATYPE_NULL ? MPI_BYTE : handle, names.type);
  if (!type.committed) [[unlikely]]
    fail_uncommitted(type, names);
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(elements, type.size, &bytes)) [[unlikely]] {
    fail(MPI_ERR_COUNT, "{} is {}, which makes more than 2^63 bytes", names.count, count);
  }
  if (number_in(base) <= number_in(MPI_IN_PLACE) && bytes != 0) [[unlikely]]
    check_special_base(base, type, names.buffer);
  return {memory::buffer::of(base, static_cast<std::size_t>(bytes),
                             type.dense ? nullptr : type.layout.get()),
          &type};
}

void open_datatypes();
void close_datatypes();
void close_derived_datatypes();
void close_unnamed_datatypes();

} // namespace herald::mpi
