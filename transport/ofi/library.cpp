#include "transport/ofi/library.hpp"

#include <cstdlib>

#include <fmt/core.h>

namespace herald::transport::ofi {

/// The environment is the only way to say these things, and a user's own values stand.
const library& fi() {
  static const library loaded = [] {
    // Its cache hooks the allocator, and leaves a key valid after its registration is closed.
    ::setenv("FI_MR_CACHE_MAX_COUNT", "0", 0);
    ::setenv("FI_MR_CACHE_MONITOR", "disabled", 0);
    // Ranks of one host have Herald's own shared memory, and with efa's it has no wait object.
    ::setenv("FI_EFA_ENABLE_SHM_TRANSFER", "0", 0);
    // The PSM libraries, which it may bring with it, would take over the program's signals.
    ::setenv("IPATH_NO_BACKTRACE", "1", 0);
    ::setenv("HFI_NO_BACKTRACE", "1", 0);
    return library();
  }();
  return loaded;
}

std::string describe_error(long result) {
  return fi().strerror(static_cast<int>(-result));
}

void check(long result, const char* attempt) {
  if (result != 0) throw std::runtime_error(fmt::format("{}: {}", attempt, describe_error(result)));
}

} // namespace herald::transport::ofi
