#pragma once

#include "api/mpi/abi/translation/sentinels.hpp"

HERALD_SENTINEL(int, mpi_fortran_bottom_, 1)
HERALD_SENTINEL(int, mpi_fortran_in_place_, 1)
HERALD_SENTINEL(int, mpi_fortran_status_ignore_, 6)
HERALD_SENTINEL(int, mpi_fortran_statuses_ignore_, 6)
HERALD_SENTINEL(int, mpi_fortran_errcodes_ignore_, 1)
HERALD_SENTINEL(int, mpi_fortran_unweighted_, 1)
HERALD_SENTINEL(int, mpi_fortran_weights_empty_, 1)
HERALD_SENTINEL(char, mpi_fortran_argv_null_, 1)
HERALD_SENTINEL(char, mpi_fortran_argvs_null_, 1)

namespace herald::abi::sentinel {

constexpr auto bottom = places(mpi_fortran_bottom_);
constexpr auto in_place = places(mpi_fortran_in_place_);
constexpr auto buffer_automatic = places();
constexpr auto status_ignore = places(mpi_fortran_status_ignore_);
constexpr auto statuses_ignore = places(mpi_fortran_statuses_ignore_);
constexpr auto errcodes_ignore = places(mpi_fortran_errcodes_ignore_);
constexpr auto unweighted = places(mpi_fortran_unweighted_);
constexpr auto weights_empty = places(mpi_fortran_weights_empty_);
constexpr auto argv_null = places(mpi_fortran_argv_null_);
constexpr auto argvs_null = places(mpi_fortran_argvs_null_);

} // namespace herald::abi::sentinel
