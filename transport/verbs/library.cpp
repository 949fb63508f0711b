#include "transport/verbs/library.hpp"

#include <dlfcn.h>

#include <fmt/core.h>

namespace herald::transport::verbs {

void* library::load() {
  if (void* handle = ::dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL)) return handle;
  throw std::runtime_error(fmt::format(
      "libibverbs cannot be loaded ({}); install it (ibverbs-providers on Debian)", ::dlerror()));
}

library::symbol library::find(const char* name) const {
  if (void* address = ::dlsym(handle_, name)) return {address};
  throw std::runtime_error(
      fmt::format("libibverbs lacks {}; Herald needs rdma-core 35 or later", name));
}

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
