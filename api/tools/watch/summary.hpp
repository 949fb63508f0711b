#pragma once

#include "actors/metrics/snapshot.hpp"

namespace herald::watch {

/// Two short tables: where each of a job's ranks waited, and who talked to whom. A rank that had
/// several runtimes has their sums.
std::string summary_text(const std::vector<actors::snapshot>& runtimes);

} // namespace herald::watch
