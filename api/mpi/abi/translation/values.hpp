#pragma once

// The kinds whose translation takes more than a list of constants.

#include "abi_status.hpp"

namespace herald::abi::translation {

inline void set_all_but_error(Status& status, const MPI_Status& from) {
  status.set(mpi::detail_in(from));
  status.source = from_standard<Rank>(from.MPI_SOURCE);
  status.tag = from_standard<Tag>(from.MPI_TAG);
}

inline MPI_Status to_standard(const Status& status) {
  MPI_Status made{};
  mpi::set_status(&made, to_standard(status.source), to_standard(status.tag), status.detail());
  made.MPI_ERROR = to_standard(status.error);
  return made;
}

template <>
inline Status from_standard<Status>(MPI_Status status) {
  Status made{};
  set_all_but_error(made, status);
  made.error = from_standard<Error>(status.MPI_ERROR);
  return made;
}

/// What an address of data points to. Two addresses are constants.
struct Buffer;

/// The same for the weights of a graph's edges.
struct Weight;

struct Buffer_place {
  void* address;
};

inline void* to_standard(Buffer_place place) {
  const auto number = reinterpret_cast<std::intptr_t>(place.address);
  if (number == THEIR_IN_PLACE) return MPI_IN_PLACE;
  return number == THEIR_BUFFER_AUTOMATIC ? MPI_BUFFER_AUTOMATIC : place.address;
}

template <>
inline Buffer_place from_standard<Buffer_place>(void* address) {
  return {address == MPI_BUFFER_AUTOMATIC ? reinterpret_cast<void*>(THEIR_BUFFER_AUTOMATIC)
                                          : address};
}

} // namespace herald::abi::translation
