#pragma once

// The common blocks of fortran/*.in.

#include "api/mpi/abi/translation/sentinels.hpp"

HERALD_SENTINEL(int, herald_bottom_, 1)
HERALD_SENTINEL(int, herald_in_place_, 1)
HERALD_SENTINEL(int, herald_buffer_automatic_, 1)
HERALD_SENTINEL(int, herald_status_ignore_, 8)
HERALD_SENTINEL(int, herald_statuses_ignore_, 8)
HERALD_SENTINEL(int, herald_f08_status_ignore_, 8)
HERALD_SENTINEL(int, herald_f08_statuses_ignore_, 8)
HERALD_SENTINEL(int, herald_errcodes_ignore_, 1)
HERALD_SENTINEL(int, herald_unweighted_, 1)
HERALD_SENTINEL(int, herald_weights_empty_, 1)
HERALD_SENTINEL(char, herald_argv_null_, 1)
HERALD_SENTINEL(char, herald_argvs_null_, 1)

namespace herald::abi::sentinel {

constexpr auto bottom = places(herald_bottom_);
constexpr auto in_place = places(herald_in_place_);
constexpr auto buffer_automatic = places(herald_buffer_automatic_);
constexpr auto status_ignore = places(herald_status_ignore_, herald_f08_status_ignore_);
constexpr auto statuses_ignore = places(herald_statuses_ignore_, herald_f08_statuses_ignore_);
constexpr auto errcodes_ignore = places(herald_errcodes_ignore_);
constexpr auto unweighted = places(herald_unweighted_);
constexpr auto weights_empty = places(herald_weights_empty_);
constexpr auto argv_null = places(herald_argv_null_);
constexpr auto argvs_null = places(herald_argvs_null_);

} // namespace herald::abi::sentinel
