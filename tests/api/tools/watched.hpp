#pragma once

#include "tests/support/shell.hpp"

namespace herald::test {

/// Runs a script that stops at its first failure, and ends what it has left running. It may use:
///
///   eventually COMMAND   repeats the command until it succeeds
///   launch N PROGRAM     starts `watched` as `$job`, and returns once ranks 1 and up wait
///   pid_of RANK          in the job that was launched last
///   finish               lets that job end, and gives its status
inline finished watching(const std::string& script) {
  return shell(R"sh(set -e -o pipefail
    export LC_ALL=C.UTF-8
    trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
    eventually() { until "$@"; do sleep 0.05; done; }
    pid_of() { awk -v rank="$1" '$1 == rank { print $2 }' pids; }
    settled() {
      [[ $(wc -l <pids) == "$1" ]] &&
        herald stats $job | jq -e '.ranks[1:] | all(.waiting[0].call == "MPI_Recv")' >/dev/null
    }
    launch() { : >pids; mpiexec -n "$@" >pids & job=$!; eventually settled "$1"; }
    finish() { touch finish; wait $job; }
    )sh" + script,
               60);
}

} // namespace herald::test
