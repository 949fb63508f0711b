#pragma once

// A job in the terms of each of the launchers that it may be handed to.

#include "api/tools/mpiexec/plan.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::launcher {

/// Files that the launcher inherits. They have no names, so they need no cleaning up.
class inherited_files {
public:
  /// Returns its path.
  std::string add(const std::string& text);

private:
  std::vector<memory::descriptor> files_;
};

/// The launcher's options, which come before the ranks' command. This may change the environment.
/// Throws `usage_error` for what that launcher cannot do.
std::vector<std::string> options_for(cluster_launcher which, const job_request& request,
                                     const plan& where, inherited_files& files);

} // namespace herald::launcher
