#pragma once

// The kinds whose translation takes more than a list of constants.

#include <climits>

#include "api/mpi/abi/services.hpp"
#include "api/mpi/requests/status_detail.hpp"
#include "generated/mpich_values.hpp"

namespace herald::abi::mpich {

enum class Error : int {};

/// MPICH gives MPIX_ERR_PROC_FAILED for a peer's death, where Herald gives MPI_ERR_PROC_ABORTED. So
/// those two correspond, and MPICH's own MPI_ERR_PROC_ABORTED takes the number that is left over.
constexpr int process_failed = 101;

constexpr int swap_deaths(int code) {
  if (code == process_failed) return MPI_ERR_PROC_ABORTED;
  return code == MPI_ERR_PROC_ABORTED ? process_failed : code;
}

/// Codes that a program adds follow MPI_ERR_LASTCODE, which differs. So all numbers from the lower
/// of the two upwards are rotated, by `steps`.
constexpr int rotated(int code, long long steps) {
  constexpr long long span = INT_MAX - MPI_ERR_LASTCODE + 1LL;
  if (code < MPI_ERR_LASTCODE) return code;
  return static_cast<int>(MPI_ERR_LASTCODE + (code - MPI_ERR_LASTCODE + span + steps) % span);
}

[[gnu::noinline]] inline int failure_to_standard(Error code) {
  const int number = rotated(static_cast<int>(code), MPI_ERR_LASTCODE - MPICH_ERR_LASTCODE);
  return swap_deaths(to_standard(Known_error{number}));
}

[[gnu::noinline]] inline Error failure_from_standard(int code) {
  const auto number = static_cast<int>(from_standard<Known_error>(swap_deaths(code)));
  return Error{rotated(number, MPICH_ERR_LASTCODE - MPI_ERR_LASTCODE)};
}

inline int to_standard(Error code) {
  return code == Error{MPICH_SUCCESS} ? MPI_SUCCESS : failure_to_standard(code);
}

template <>
inline Error from_standard<Error>(int code) {
  return code == MPI_SUCCESS ? Error{MPICH_SUCCESS} : failure_from_standard(code);
}

[[gnu::cold]] inline Error no_memory(const char* call) {
  return from_standard<Error>(refuse(call, MPI_ERR_NO_MEM, "out of memory"));
}

struct Status {
  unsigned bytes_low;
  unsigned bytes_high_and_cancelled; ///< The flag is the lowest bit.
  Rank source;
  Tag tag;
  Error error;

  void set_all_but_error(const MPI_Status& from) {
    const mpi::status_detail detail = mpi::detail_in(from);
    bytes_low = static_cast<unsigned>(detail.bytes);
    bytes_high_and_cancelled = static_cast<unsigned>(detail.bytes >> 32 << 1 | detail.cancelled);
    source = from_standard<Rank>(from.MPI_SOURCE);
    tag = from_standard<Tag>(from.MPI_TAG);
  }
};

inline MPI_Status to_standard(const Status& status) {
  MPI_Status made{};
  const std::uint64_t high = status.bytes_high_and_cancelled;
  mpi::set_status(&made, to_standard(status.source), to_standard(status.tag),
                  {high >> 1 << 32 | status.bytes_low, high & 1});
  made.MPI_ERROR = to_standard(status.error);
  return made;
}

template <>
inline Status from_standard<Status>(MPI_Status status) {
  Status made{};
  made.set_all_but_error(status);
  made.error = from_standard<Error>(status.MPI_ERROR);
  return made;
}

/// What an address of data points to. Two addresses are constants.
struct Buffer;

struct Buffer_place {
  void* address;
};

inline void* to_standard(Buffer_place place) {
  const auto number = reinterpret_cast<std::intptr_t>(place.address);
  if (number == MPICH_IN_PLACE) return MPI_IN_PLACE;
  return number == MPICH_BUFFER_AUTOMATIC ? MPI_BUFFER_AUTOMATIC : place.address;
}

template <>
inline Buffer_place from_standard<Buffer_place>(void* address) {
  return {address == MPI_BUFFER_AUTOMATIC ? reinterpret_cast<void*>(MPICH_BUFFER_AUTOMATIC)
                                          : address};
}

} // namespace herald::abi::mpich
