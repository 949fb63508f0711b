#pragma once

// A job in the terms of each of the launchers that it may be handed to.

#include "api/tools/mpiexec/plan.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::launcher {

/// A file that the launcher inherits. It has no name, so it needs no cleaning up.
class inherited_file {
public:
  inherited_file();

  std::string path() const;
  void fill(const std::string& text) const;

private:
  memory::descriptor file_;
};

/// The launcher's options, which come before the ranks' command. This fills `hosts`, and may change
/// the environment. Throws `usage_error` for what that launcher cannot do.
std::vector<std::string> options_for(cluster_launcher which, const job_request& request,
                                     const plan& where, const inherited_file& hosts);

} // namespace herald::launcher
