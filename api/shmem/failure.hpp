#pragma once

// OpenSHMEM has no error handlers. A routine's body throws, and `boundary` ends the job.

#include <fmt/core.h>

#include "actors/protocols/collective/schedule.hpp"
#include "actors/protocols/rma/access.hpp"
#include "api/shmem/entries.h"

namespace herald::shmem {

using caller = herald_shmem_caller;

[[noreturn]] void throw_failure(fmt::string_view format, fmt::format_args values);

/// The message names the cause, and the boundary adds the routine.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Values...> format,
                                                 Values... values) {
  throw_failure(format, fmt::make_format_args(values...));
}

[[noreturn, gnu::cold, gnu::noinline]] void fail(const actors::access_fault& fault);
[[noreturn, gnu::cold, gnu::noinline]] void fail(const actors::schedule& plan);
[[noreturn, gnu::cold, gnu::noinline]] void fail(const actors::peer_failure& lost);

inline void check(const actors::access_fault& fault) {
  if (fault) [[unlikely]]
    fail(fault);
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail("{} is a null pointer", name);
  return *pointer;
}

/// Prints the exception in flight, and aborts the job.
[[noreturn, gnu::cold, gnu::noinline]] void end_job(caller it);

template <class Body>
auto boundary(caller it, Body body) {
  try {
    return body();
  } catch (const std::exception&) {
    end_job(it);
  }
}

} // namespace herald::shmem
