#pragma once

// libfabric, which is loaded at run time so that one build runs where it is absent. All but a few
// of its calls are inline in its headers, and go straight to the provider.

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <memory>

#include "memory/os/shared_library.hpp"

namespace herald::transport::ofi {

/// The calls that Herald uses.
struct library : private memory::shared_library {
  library() : shared_library("libfabric.so.1", "install libfabric 1.9 or later") {}

  decltype(&fi_dupinfo) dupinfo = find("fi_dupinfo");
  decltype(&fi_fabric) fabric = find("fi_fabric");
  decltype(&fi_freeinfo) freeinfo = find("fi_freeinfo");
  decltype(&fi_getinfo) getinfo = find("fi_getinfo");
  decltype(&fi_strerror) strerror = find("fi_strerror");
  decltype(&fi_version) version = find("fi_version");
};

/// Loads the library on first use, for good. Throws `std::runtime_error` if that fails.
const library& fi();

struct releaser {
  void operator()(fi_info* list) const { fi().freeinfo(list); }

  template <class Object>
  void operator()(Object* object) const {
    fi_close(&object->fid);
  }
};

/// An object must end before those that it was made from, or is bound to.
template <class Object>
using owned = std::unique_ptr<Object, releaser>;

/// For a call's result, which is negative if it has failed.
std::string describe_error(long result);

/// Throws `std::runtime_error`, naming what was tried, unless `result` is 0.
void check(long result, const char* attempt);

/// What the provider gets as an operation's context, and gives back with its completion.
struct request {
  enum class purpose : std::uint8_t { receive, send, copy };

  fi_context2 providers_own{};
  purpose kind;
};

} // namespace herald::transport::ofi
