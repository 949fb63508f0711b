#pragma once

#include "actors/protocols/rma/update.hpp"
#include "api/shmem/failure.hpp"

namespace herald::shmem {

/// An atomic's type is its size, 4 or 8, and its operator a `herald_shmem_operation`.
std::optional<actors::arithmetic> find_atomic(actors::arithmetic::name called);

/// Must come before any atomic.
void open_atomics();

/// Its values are all null or of `bytes`, as for an `element_update`.
struct atomic_call {
  herald_shmem_operation operation;
  std::size_t bytes;
  const void* value = nullptr;
  const void* expected = nullptr;
  void* old = nullptr;
  bool is_nonblocking = false; ///< `old` may be filled as late as the next quiet.
};

/// Does an atomic on a symmetric word of the job's PE `target`. `name` is the word's parameter.
void do_atomic(const void* word, const char* name, int target, const atomic_call& call, caller it);

} // namespace herald::shmem
