#pragma once

#include "api/mpi/abi/translation/errors.hpp"
#include "api/mpi/requests/status_detail.hpp"

namespace herald::abi::translation {

struct Status {
  Rank source;
  Tag tag;
  Error error;
  std::array<int, 5> internal;

  mpi::status_detail detail() const {
    mpi::status_detail found{};
    std::memcpy(static_cast<void*>(&found), internal.data(), sizeof found);
    return found;
  }

  void set(mpi::status_detail to) { std::memcpy(internal.data(), &to, sizeof to); }
};

} // namespace herald::abi::translation
