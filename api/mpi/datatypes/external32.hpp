#pragma once

// The portable representation: big-endian, with no padding and with sizes that the standard fixes.
// An element takes `type_definition::external_size` bytes in it.

#include "api/mpi/datatypes/definition.hpp"
#include "memory/layout/buffer.hpp"

namespace herald::mpi {

// In both, `native` views an array of `type`, in its own layout or packed. They convert basic
// elements from the start for as long as whole ones fit.

/// Returns the bytes written to `out`. A value that does not fit fails with MPI_ERR_CONVERSION.
std::size_t to_external32(const type_definition& type, const memory::buffer& native,
                          std::byte* out);

/// Reads at most `bytes`, and returns the packed bytes that it wrote to `native`.
std::size_t from_external32(const type_definition& type, const std::byte* in, std::size_t bytes,
                            const memory::buffer& native);

} // namespace herald::mpi
