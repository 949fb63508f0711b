#pragma once

#include "api/shmem/pe.hpp"

namespace herald::shmem {

/// Waits until `done`, which other PEs bring about by writing to `where`, and which then goes on
/// holding. Fails the call if a PE dies first, since that may have been the one to write.
template <class Test>
void await_writes(const actors::variable_wait& what, const actors::area& where, const Test& done,
                  caller it) {
  pe_state& own = this_pe();
  const actors::failed_set& failed = own.runtime.failed();
  const auto is_over = [&] { return done() || failed.size() != 0; };
  own.memory.region().await_writes({it->name, what}, where, is_over,
                                   own.thread_level != SHMEM_THREAD_SINGLE);
  if (done()) return;
  failed.size() != 0 ? fail(failed[0]) : fail("the runtime has stopped");
}

} // namespace herald::shmem
