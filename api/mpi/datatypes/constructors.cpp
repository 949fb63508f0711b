// The type constructors. Each only writes down its call. Twins are kept apart, because
// MPI_Type_get_contents tells which of the two made a type.

#include "api/mpi/datatypes/datatype.hpp"

namespace herald::mpi {
namespace construct {
namespace {

using role = recipe::role;

/// `Count` is the type of a constructor's counts.
template <class Count>
recipe begin(int combiner) {
  return recipe(combiner, std::is_same_v<Count, MPI_Count>);
}

MPI_Datatype finish(recipe&& made) {
  return handle_for(std::make_shared<type_definition>(define_type(std::move(made))), false);
}

void derive(recipe&& made, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  const definition_ref& old = type_of(oldtype, "oldtype").definition;
  MPI_Datatype& result = required(newtype, "newtype");
  result = finish(std::move(made).type(old));
}

template <class Count>
recipe vector(Count count, Count blocklength, Count stride) {
  return begin<Count>(MPI_COMBINER_VECTOR).count(count).count(blocklength).count(stride);
}

template <class Count>
recipe hvector(Count count, Count blocklength, MPI_Aint stride) {
  return begin<Count>(MPI_COMBINER_HVECTOR).count(count).count(blocklength).address(stride);
}

template <class Count, class Displacement>
recipe blocks(int combiner, MPI_Count count, const Count* blocklengths,
              const Displacement* displacements) {
  const std::size_t size = count_of(count, "count");
  return begin<Count>(combiner)
      .count(count)
      .array(role::count, blocklengths, size, "blocklengths")
      .array(combiner == MPI_COMBINER_INDEXED ? role::count : role::address, displacements, size,
             "displacements");
}

template <class Count, class Displacement>
recipe same_blocks(int combiner, MPI_Count count, MPI_Count blocklength,
                   const Displacement* displacements) {
  return begin<Count>(combiner)
      .count(count)
      .count(blocklength)
      .array(combiner == MPI_COMBINER_INDEXED_BLOCK ? role::count : role::address, displacements,
             count_of(count, "count"), "displacements");
}

/// A marker MPI_LB or MPI_UB sets a bound of the structure that it is in, as resizing does.
template <class Count>
void structure(MPI_Count count, const Count* blocklengths, const MPI_Aint* displacements,
               const MPI_Datatype* types, MPI_Datatype* newtype) {
  recipe made = blocks(MPI_COMBINER_STRUCT, count, blocklengths, displacements);
  std::optional<MPI_Aint> lower;
  std::optional<MPI_Aint> upper;
  for (std::size_t i = 0; std::cmp_less(i, count); ++i) {
    MPI_Datatype each = (&required(types, "types"))[i];
    if (each == lower_marker || each == upper_marker) {
      const MPI_Aint place = displacements[i];
      const bool counts = std::exchange(made.arguments[1].values[i], 0) > 0;
      if (counts && each == lower_marker) lower = std::min(lower.value_or(place), place);
      if (counts && each == upper_marker) upper = std::max(upper.value_or(place), place);
    }
    made.types.push_back(type_of(each, "an entry of types").definition);
  }
  MPI_Datatype& result = required(newtype, "newtype");
  if (lower || upper) {
    const auto data = std::make_shared<type_definition>(define_type(std::move(made)));
    const MPI_Aint from = lower.value_or(data->layout.lower_bound());
    const MPI_Aint to = upper.value_or(data->layout.lower_bound() + data->layout.extent());
    made = begin<Count>(MPI_COMBINER_RESIZED).address(from).address(to - from).type(data);
  }
  result = finish(std::move(made));
}

std::size_t dimensions(int ndims) {
  if (ndims < 1) fail(MPI_ERR_DIMS, "ndims is {}, but must be positive", ndims);
  return static_cast<std::size_t>(ndims);
}

template <class Count>
recipe subarray(int ndims, const Count* sizes, const Count* subsizes, const Count* starts,
                int order) {
  const std::size_t length = dimensions(ndims);
  return begin<Count>(MPI_COMBINER_SUBARRAY)
      .integer(ndims)
      .array(role::count, sizes, length, "sizes")
      .array(role::count, subsizes, length, "subsizes")
      .array(role::count, starts, length, "starts")
      .integer(order);
}

template <class Count>
recipe darray(int size, int rank, int ndims, const Count* gsizes, const int* distribs,
              const int* dargs, const int* psizes, int order) {
  const std::size_t length = dimensions(ndims);
  return begin<Count>(MPI_COMBINER_DARRAY)
      .integer(size)
      .integer(rank)
      .integer(ndims)
      .array(role::count, gsizes, length, "gsizes")
      .array(role::integer, distribs, length, "distribs")
      .array(role::integer, dargs, length, "dargs")
      .array(role::integer, psizes, length, "psizes")
      .integer(order);
}

} // namespace
} // namespace construct

void Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  construct::derive(construct::begin<int>(MPI_COMBINER_CONTIGUOUS).count(count), oldtype, newtype);
}
void Type_contiguous_c(MPI_Count count, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  construct::derive(construct::begin<MPI_Count>(MPI_COMBINER_CONTIGUOUS).count(count), oldtype,
                    newtype);
}

void Type_vector(int count, int blocklength, int stride, MPI_Datatype oldtype,
                 MPI_Datatype* newtype) {
  construct::derive(construct::vector(count, blocklength, stride), oldtype, newtype);
}
void Type_vector_c(MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
                   MPI_Datatype* newtype) {
  construct::derive(construct::vector(count, blocklength, stride), oldtype, newtype);
}

void Type_create_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                         MPI_Datatype* newtype) {
  construct::derive(construct::hvector(count, blocklength, stride), oldtype, newtype);
}
void Type_create_hvector_c(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                           MPI_Datatype oldtype, MPI_Datatype* newtype) {
  construct::derive(construct::hvector(count, blocklength, stride), oldtype, newtype);
}

void Type_indexed(MPI_Count count, const int* blocklengths, const int* displacements,
                  MPI_Datatype oldtype, MPI_Datatype* newtype) {
  construct::derive(construct::blocks(MPI_COMBINER_INDEXED, count, blocklengths, displacements),
                    oldtype, newtype);
}
void Type_indexed(MPI_Count count, const MPI_Count* blocklengths, const MPI_Count* displacements,
                  MPI_Datatype oldtype, MPI_Datatype* newtype) {
  construct::derive(construct::blocks(MPI_COMBINER_INDEXED, count, blocklengths, displacements),
                    oldtype, newtype);
}

void Type_create_hindexed(MPI_Count count, const int* blocklengths, const MPI_Aint* displacements,
                          MPI_Datatype oldtype, MPI_Datatype* newtype) {
  construct::derive(construct::blocks(MPI_COMBINER_HINDEXED, count, blocklengths, displacements),
                    oldtype, newtype);
}
void Type_create_hindexed(MPI_Count count, const MPI_Count* blocklengths,
                          const MPI_Count* displacements, MPI_Datatype oldtype,
                          MPI_Datatype* newtype) {
  construct::derive(construct::blocks(MPI_COMBINER_HINDEXED, count, blocklengths, displacements),
                    oldtype, newtype);
}

void Type_create_indexed_block(MPI_Count count, MPI_Count blocklength, const int* displacements,
                               MPI_Datatype oldtype, MPI_Datatype* newtype) {
  construct::derive(
      construct::same_blocks<int>(MPI_COMBINER_INDEXED_BLOCK, count, blocklength, displacements),
      oldtype, newtype);
}
void Type_create_indexed_block(MPI_Count count, MPI_Count blocklength,
                               const MPI_Count* displacements, MPI_Datatype oldtype,
                               MPI_Datatype* newtype) {
  construct::derive(construct::same_blocks<MPI_Count>(MPI_COMBINER_INDEXED_BLOCK, count,
                                                      blocklength, displacements),
                    oldtype, newtype);
}

void Type_create_hindexed_block(int count, int blocklength, const MPI_Aint* displacements,
                                MPI_Datatype oldtype, MPI_Datatype* newtype) {
  construct::derive(
      construct::same_blocks<int>(MPI_COMBINER_HINDEXED_BLOCK, count, blocklength, displacements),
      oldtype, newtype);
}
void Type_create_hindexed_block_c(MPI_Count count, MPI_Count blocklength,
                                  const MPI_Count* displacements, MPI_Datatype oldtype,
                                  MPI_Datatype* newtype) {
  construct::derive(construct::same_blocks<MPI_Count>(MPI_COMBINER_HINDEXED_BLOCK, count,
                                                      blocklength, displacements),
                    oldtype, newtype);
}

void Type_create_struct(MPI_Count count, const int* blocklengths, const MPI_Aint* displacements,
                        const MPI_Datatype* types, MPI_Datatype* newtype) {
  construct::structure(count, blocklengths, displacements, types, newtype);
}
void Type_create_struct(MPI_Count count, const MPI_Count* blocklengths,
                        const MPI_Count* displacements, const MPI_Datatype* types,
                        MPI_Datatype* newtype) {
  construct::structure(count, blocklengths, displacements, types, newtype);
}

void Type_create_subarray(int ndims, const int* sizes, const int* subsizes, const int* starts,
                          int order, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  construct::derive(construct::subarray(ndims, sizes, subsizes, starts, order), oldtype, newtype);
}
void Type_create_subarray(int ndims, const MPI_Count* sizes, const MPI_Count* subsizes,
                          const MPI_Count* starts, int order, MPI_Datatype oldtype,
                          MPI_Datatype* newtype) {
  construct::derive(construct::subarray(ndims, sizes, subsizes, starts, order), oldtype, newtype);
}

void Type_create_darray(int size, int rank, int ndims, const int* gsizes, const int* distribs,
                        const int* dargs, const int* psizes, int order, MPI_Datatype oldtype,
                        MPI_Datatype* newtype) {
  construct::derive(construct::darray(size, rank, ndims, gsizes, distribs, dargs, psizes, order),
                    oldtype, newtype);
}
void Type_create_darray(int size, int rank, int ndims, const MPI_Count* gsizes, const int* distribs,
                        const int* dargs, const int* psizes, int order, MPI_Datatype oldtype,
                        MPI_Datatype* newtype) {
  construct::derive(construct::darray(size, rank, ndims, gsizes, distribs, dargs, psizes, order),
                    oldtype, newtype);
}

void Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                         MPI_Datatype* newtype) {
  construct::derive(construct::begin<int>(MPI_COMBINER_RESIZED).address(lb).address(extent),
                    oldtype, newtype);
}
void Type_create_resized_c(MPI_Datatype oldtype, MPI_Count lb, MPI_Count extent,
                           MPI_Datatype* newtype) {
  construct::derive(construct::begin<MPI_Count>(MPI_COMBINER_RESIZED).address(lb).address(extent),
                    oldtype, newtype);
}

} // namespace herald::mpi
