#pragma once

// Running scripts beside the real launchers. Each has a network namespace of its own, so its
// traffic stays on loopback.

#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {

inline bool can(const std::string& probe, const char* otherwise) {
  if (shell(probe).status == 0) return true;
  WARN("SKIPPED: " << otherwise);
  return false;
}

inline bool has_namespaces() {
  return can("type ip", "not installed: iproute2.") &&
         can("unshare -rn ip link set lo up",
             "this system does not allow a private network namespace.");
}

inline bool has_hydra() {
  return has_namespaces() &&
         can("test -x \"$MPICH_PREFIX/bin/mpiexec.hydra\"",
             "not installed: MPICH_PREFIX does not name an installation of MPICH.");
}

inline bool has_prrte() {
  return has_namespaces() && can("test -x \"$OPENMPI_PREFIX/bin/prterun\"",
                                 "not installed: OPENMPI_PREFIX does not name Open MPI 5.");
}

inline bool has_slurm() {
  return can("PATH=$PATH:/usr/sbin; type munged slurmctld slurmd srun ip",
             "not installed: munge, slurmctld, slurmd, slurm-client or iproute2.") &&
         can("unshare -nmpf true", "a Slurm cluster needs root.");
}

/// Runs `script` in a shell that `wrapper` starts. A pipeline's status is that of its failure.
inline finished shell_in(const std::string& wrapper, const std::string& script) {
  finished result =
      shell("cat >inner <<'END_OF_SCRIPT'\n" + script + "\nEND_OF_SCRIPT\nexport BUILD SOURCE\n" +
                wrapper + " bash -o pipefail inner",
            60);
  UNSCOPED_INFO(script << "\nwrote: " << result.error);
  return result;
}

inline finished alone(const std::string& script) {
  return shell_in("", script);
}

/// Hydra forks its proxies, and so never runs ssh.
/// Without mpiexec, it dies of SIGPIPE if it passes on the end of its input after rank 0's host has
/// finished. So its input is a pipe that never ends.
inline finished with_hydra(const std::string& script) {
  return shell_in("HYDRA_LAUNCHER=fork PATH=$BUILD/bin:$MPICH_PREFIX/bin:$PATH unshare -rn",
                  "ip link set lo up; unset ${!SLURM_@}; exec <> <(:)\n" + script);
}

inline finished with_prrte(const std::string& script) {
  return shell_in("PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe TMPDIR=$PWD unshare -rn",
                  R"sh(ip link set lo up; unset ${!SLURM_@}
    prterun() { "$OPENMPI_PREFIX/bin/prterun" --allow-run-as-root "$@"; }
    )sh" + script);
}

/// The nodes are n1, n2 and n3, with four CPUs each.
inline finished with_slurm(const std::string& script) {
  return shell_in("\"$SOURCE/tests/launchers/slurm-rig\"", script);
}

// These define `start`, which runs mpiexec for two hosts. With `replace=exec` it becomes mpiexec.
inline const std::string start_with_hydra =
    "start() { $replace mpiexec --hosts 127.0.1.1,127.0.1.2 \"$@\"; }\n";
inline const std::string start_with_srun =
    "start() { $replace mpiexec --launcher srun --hosts n1,n2 \"$@\"; }\n";

} // namespace herald::test
