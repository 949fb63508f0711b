#pragma once

#include "api/mpi/abi/translation/sentinels.hpp"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wreserved-identifier" // gfortran so names a module's variables.
#endif

HERALD_SENTINEL(int, mpipriv1_, 7)
HERALD_SENTINEL(int, mpipriv2_, 6)
HERALD_SENTINEL(char, mpiprivc_, 2)
HERALD_SENTINEL(int, mpifcmb5_, 1)
HERALD_SENTINEL(int, mpifcmb9_, 1)
HERALD_SENTINEL(int, mpifcmba_, 1)
HERALD_SENTINEL(int, MPIR_F08_MPI_BOTTOM, 1)
HERALD_SENTINEL(int, MPIR_F08_MPI_IN_PLACE, 1)
HERALD_SENTINEL(int, MPIR_F08_MPI_STATUS_IGNORE_OBJ, 5)
HERALD_SENTINEL(int, MPIR_F08_MPI_STATUSES_IGNORE_OBJ, 5)
HERALD_SENTINEL(int, __mpi_f08_link_constants_MOD_mpi_buffer_automatic, 1)
HERALD_SENTINEL(int, __mpi_f08_link_constants_MOD_mpi_errcodes_ignore, 1)
HERALD_SENTINEL(int, __mpi_f08_link_constants_MOD_mpi_unweighted, 1)
HERALD_SENTINEL(int, __mpi_f08_link_constants_MOD_mpi_weights_empty, 1)
HERALD_SENTINEL(char, __mpi_f08_link_constants_MOD_mpi_argv_null, 1)
HERALD_SENTINEL(char, __mpi_f08_link_constants_MOD_mpi_argvs_null, 1)

namespace herald::abi::sentinel {

constexpr auto bottom = places(&mpipriv1_[0], MPIR_F08_MPI_BOTTOM);
constexpr auto in_place = places(&mpipriv1_[1], MPIR_F08_MPI_IN_PLACE);
constexpr auto buffer_automatic =
    places(mpifcmba_, __mpi_f08_link_constants_MOD_mpi_buffer_automatic);
constexpr auto status_ignore = places(&mpipriv1_[2], MPIR_F08_MPI_STATUS_IGNORE_OBJ);
constexpr auto statuses_ignore = places(&mpipriv2_[0], MPIR_F08_MPI_STATUSES_IGNORE_OBJ);
constexpr auto errcodes_ignore =
    places(&mpipriv2_[5], __mpi_f08_link_constants_MOD_mpi_errcodes_ignore);
constexpr auto unweighted = places(mpifcmb5_, __mpi_f08_link_constants_MOD_mpi_unweighted);
constexpr auto weights_empty = places(mpifcmb9_, __mpi_f08_link_constants_MOD_mpi_weights_empty);
constexpr auto argv_null = places(&mpiprivc_[1], __mpi_f08_link_constants_MOD_mpi_argv_null);
constexpr auto argvs_null = places(&mpiprivc_[0], __mpi_f08_link_constants_MOD_mpi_argvs_null);

} // namespace herald::abi::sentinel
