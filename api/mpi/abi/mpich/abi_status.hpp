#pragma once

#include "api/mpi/abi/translation/errors.hpp"
#include "api/mpi/requests/status_detail.hpp"

namespace herald::abi::translation {

struct Status {
  unsigned bytes_low;
  unsigned bytes_high_and_cancelled; ///< The flag is the lowest bit.
  Rank source;
  Tag tag;
  Error error;

  mpi::status_detail detail() const {
    const std::uint64_t high = bytes_high_and_cancelled;
    return {high >> 1 << 32 | bytes_low, bytes_high_and_cancelled & 1};
  }

  void set(mpi::status_detail to) {
    bytes_low = static_cast<unsigned>(to.bytes);
    bytes_high_and_cancelled = static_cast<unsigned>(to.bytes >> 32 << 1 | to.cancelled);
  }
};

} // namespace herald::abi::translation
