#pragma once

#include "api/mpi/abi/libraries.hpp"

namespace herald::abi::translation {

constexpr binary_interface this_abi = binary_interface::mpich;

} // namespace herald::abi::translation
