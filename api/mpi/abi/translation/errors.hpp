#pragma once

// Error codes, which are more than the classes that the table lists.

#include <algorithm>
#include <climits>

#include "abi_values.hpp"
#include "api/mpi/abi/services.hpp"

namespace herald::abi::translation {

enum class Error : int {};

/// The other libraries give MPIX_ERR_PROC_FAILED for a peer's death, where Herald gives
/// MPI_ERR_PROC_ABORTED. So those two correspond, and their own MPI_ERR_PROC_ABORTED takes the
/// number that is left over.
constexpr int swap_deaths(int code) {
  if (code == THEIR_MPIX_ERR_PROC_FAILED) return THEIR_ERR_PROC_ABORTED;
  return code == THEIR_ERR_PROC_ABORTED ? int{THEIR_MPIX_ERR_PROC_FAILED} : code;
}

/// Codes that a program adds follow MPI_ERR_LASTCODE, which differs. So all numbers from the lower
/// of the two upwards are rotated, by `steps`.
constexpr int rotated(int code, long long steps) {
  constexpr long long lowest = std::min<long long>(MPI_ERR_LASTCODE, THEIR_ERR_LASTCODE);
  constexpr long long span = INT_MAX - lowest + 1;
  return code < lowest ? code : static_cast<int>(lowest + (code - lowest + span + steps) % span);
}

[[gnu::noinline]] inline int failure_to_standard(Error code) {
  const int number = swap_deaths(static_cast<int>(code));
  return to_standard(Known_error{rotated(number, MPI_ERR_LASTCODE - THEIR_ERR_LASTCODE)});
}

[[gnu::noinline]] inline Error failure_from_standard(int code) {
  const auto number = static_cast<int>(from_standard<Known_error>(code));
  return Error{swap_deaths(rotated(number, THEIR_ERR_LASTCODE - MPI_ERR_LASTCODE))};
}

inline constexpr Error success{THEIR_SUCCESS};

inline int to_standard(Error code) {
  return code == success ? MPI_SUCCESS : failure_to_standard(code);
}

template <>
inline Error from_standard<Error>(int code) {
  return code == MPI_SUCCESS ? success : failure_from_standard(code);
}

[[gnu::cold]] inline Error no_memory(const char* call) {
  return from_standard<Error>(refuse(call, MPI_ERR_NO_MEM, "out of memory"));
}

} // namespace herald::abi::translation
