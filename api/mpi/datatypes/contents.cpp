// Decoding a type: the call that made it.

#include "api/mpi/datatypes/datatype.hpp"

namespace herald::mpi {
namespace {

/// The three arrays of numbers that a type's contents come in.
enum class contents_array : std::uint8_t { integers, addresses, large_counts };

contents_array array_for(const recipe& made, const recipe::argument& argument) {
  if (argument.is == recipe::role::integer) return contents_array::integers;
  if (made.large) return contents_array::large_counts;
  return argument.is == recipe::role::count ? contents_array::integers : contents_array::addresses;
}

std::size_t length_in(const recipe& made, contents_array which) {
  std::size_t length = 0;
  for (const recipe::argument& each : made.arguments)
    length += array_for(made, each) == which ? each.values.size() : 0;
  return length;
}

void check_contents_room(std::size_t needed, MPI_Count room, const void* array, const char* name) {
  if (std::cmp_less(room, needed))
    fail(MPI_ERR_ARG, "max_{} is {}, but datatype has {}", name, room, needed);
  if (needed != 0 && array == nullptr) fail(MPI_ERR_ARG, "{} is a null pointer", name);
}

template <class T>
void give_contents(const recipe& made, contents_array which, MPI_Count room, T* out,
                   const char* name) {
  check_contents_room(length_in(made, which), room, out, name);
  for (const recipe::argument& each : made.arguments) {
    if (array_for(made, each) != which) continue;
    for (const MPI_Count value : each.values) *out++ = static_cast<T>(value);
  }
}

void require_small_counts(MPI_Datatype handle) {
  if (type_of(handle).definition->made.large)
    fail(MPI_ERR_TYPE, "datatype was made with large counts, so it needs the _c form of this call");
}

template <class Count>
void give_envelope(const recipe& made, Count* num_integers, Count* num_addresses,
                   Count* num_datatypes, int* combiner) {
  required(num_integers, "num_integers") =
      or_undefined<Count>(length_in(made, contents_array::integers));
  required(num_addresses, "num_addresses") =
      or_undefined<Count>(length_in(made, contents_array::addresses));
  required(num_datatypes, "num_datatypes") = or_undefined<Count>(made.types.size());
  required(combiner, "combiner") = made.combiner;
}

} // namespace

void Type_get_envelope(MPI_Datatype datatype, int* num_integers, int* num_addresses,
                       int* num_datatypes, int* combiner) {
  require_small_counts(datatype);
  give_envelope(type_of(datatype).definition->made, num_integers, num_addresses, num_datatypes,
                combiner);
}

void Type_get_envelope_c(MPI_Datatype datatype, MPI_Count* num_integers, MPI_Count* num_addresses,
                         MPI_Count* num_large_counts, MPI_Count* num_datatypes, int* combiner) {
  const recipe& made = type_of(datatype).definition->made;
  give_envelope(made, num_integers, num_addresses, num_datatypes, combiner);
  required(num_large_counts, "num_large_counts") =
      static_cast<MPI_Count>(length_in(made, contents_array::large_counts));
}

void Type_get_contents(MPI_Datatype datatype, int max_integers, int max_addresses,
                       int max_datatypes, int* integers, MPI_Aint* addresses,
                       MPI_Datatype* datatypes) {
  require_small_counts(datatype);
  Type_get_contents_c(datatype, max_integers, max_addresses, 0, max_datatypes, integers, addresses,
                      nullptr, datatypes);
}

void Type_get_contents_c(MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses,
                         MPI_Count max_large_counts, MPI_Count max_datatypes, int* integers,
                         MPI_Aint* addresses, MPI_Count* large_counts, MPI_Datatype* datatypes) {
  const recipe& made = type_of(datatype).definition->made;
  if (made.combiner == MPI_COMBINER_NAMED)
    fail(MPI_ERR_TYPE, "datatype is a named type, which has no contents");
  give_contents(made, contents_array::integers, max_integers, integers, "integers");
  give_contents(made, contents_array::addresses, max_addresses, addresses, "addresses");
  give_contents(made, contents_array::large_counts, max_large_counts, large_counts, "large_counts");
  check_contents_room(made.types.size(), max_datatypes, datatypes, "datatypes");
  for (const definition_ref& old : made.types) *datatypes++ = handle_for(old);
}

} // namespace herald::mpi
