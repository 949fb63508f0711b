#pragma once

#include <string>
#include <vector>

#include "api/settings/settings.hpp"

namespace herald::config {

/// A transport that was considered, and what came of it.
struct transport_verdict {
  std::string name;
  int priority;
  std::string reason;
  actors::configured_transport made; ///< Without a mechanism if it is not usable.

  bool needed = false;        ///< It has failed, and the job cannot do without it.
  bool is_missed = false;     ///< It has failed, though this host has the hardware for it.
  bool leaves_device = false; ///< That hardware is of a kind that another transport may suit.

  bool usable() const { return made.mechanism != nullptr; }
};

/// Tries each transport that the settings allow. The best comes first.
std::vector<transport_verdict> make_transports(const configuration& values,
                                               const transport::job_place& place);

} // namespace herald::config
