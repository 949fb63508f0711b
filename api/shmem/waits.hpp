#pragma once

#include "api/shmem/pe.hpp"

namespace herald::shmem {

/// Reads a word that other PEs write. The runtime's thread does that for them through a second
/// mapping of the program's variables, in which ThreadSanitizer sees another word.
template <class T>
T load_awaited(const T& word) {
  const T value = std::atomic_ref(const_cast<T&>(word)).load();
  running_pe->runtime.order_through_peers();
  return value;
}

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
