#pragma once

#include "api/mpi/abi/translation/errors.hpp"
#include "api/mpi/requests/status_detail.hpp"

namespace herald::abi::translation {

struct Status {
  Rank source;
  Tag tag;
  Error error;
  unsigned cancelled;
  unsigned bytes_low; ///< C has one `size_t` for these two, but Fortran's array is less aligned.
  unsigned bytes_high;

  mpi::status_detail detail() const {
    return {std::uint64_t{bytes_high} << 32 | bytes_low, cancelled != 0};
  }

  void set(mpi::status_detail to) {
    cancelled = static_cast<unsigned>(to.cancelled);
    bytes_low = static_cast<unsigned>(to.bytes);
    bytes_high = static_cast<unsigned>(to.bytes >> 32);
  }
};

} // namespace herald::abi::translation
