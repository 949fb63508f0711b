#pragma once

// The lengths of arrays that no single argument gives. An array that a call ignores has none, since
// its pointer may be anything.

#include "api/mpi/abi/translation/arguments.hpp"

namespace herald::abi::translation {

inline int peers_in(Comm comm, const Buffer* sendbuf = nullptr) {
  return in(sendbuf) != MPI_IN_PLACE ? outline_of(to_standard(comm)).peers : 0;
}

inline int sources_in(Comm comm) {
  return outline_of(to_standard(comm)).sources;
}

inline int destinations_in(Comm comm) {
  return outline_of(to_standard(comm)).destinations;
}

inline int at_root(int length, Rank root, Comm comm) {
  return outline_of(to_standard(comm)).rank == to_standard(root) ? length : 0;
}

inline int length_in(const int* length) {
  return length != nullptr ? *length : 0;
}

inline MPI_Count sum_of(const int* lengths, int count) {
  MPI_Count sum = 0;
  for (int i = 0; lengths != nullptr && i < count; ++i) sum += std::max(lengths[i], 0);
  return sum;
}

} // namespace herald::abi::translation
