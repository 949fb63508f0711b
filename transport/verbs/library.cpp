#include "transport/verbs/library.hpp"

namespace herald::transport::verbs {

const library& ibv() {
  static const library loaded = [] {
    const library calls;
    // Since Linux 5.12 a parent keeps its pinned pages through a fork. Before that, they have to be
    // kept from the child.
    if (calls.is_fork_initialized() == IBV_FORK_DISABLED) calls.fork_init();
    return calls;
  }();
  return loaded;
}

} // namespace herald::transport::verbs
