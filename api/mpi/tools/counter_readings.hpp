#pragma once

// The counter page as tools see it, before, while and after MPI runs.

#include "memory/counters/page_reading.hpp"

namespace herald::mpi {

/// The values now, of all metrics or `only` one. There are none before MPI_Init, and they stand
/// still after MPI_Finalize.
memory::page_content read_counters(std::string_view only = {});

/// A page that names the metrics that there are, or will be. Its values mean nothing.
memory::page_content read_metric_names();

void keep_last_reading();

} // namespace herald::mpi
