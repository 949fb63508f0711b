#pragma once

#include <string>

namespace herald::transport::ofi {

struct options {
  /// As libfabric names it (efa, or verbs;ofi_rxm). If it is empty, the first that suits.
  std::string provider;

  // Which others may be taken, besides those for fabrics of their own.
  bool may_use_verbs_devices = true;
  bool may_use_software = true;
};

} // namespace herald::transport::ofi
