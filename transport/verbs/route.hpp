#pragma once

// Pointing a queue pair at another port. These throw `std::system_error` if the device refuses, as
// it does on RoCE when there is no route.

#include <chrono>

#include "transport/verbs/library.hpp"
#include "transport/verbs/options.hpp"
#include "transport/verbs/setup_messages.hpp"

namespace herald::transport::verbs {

struct route {
  const options& settings;
  std::chrono::nanoseconds timeout; ///< How long the peer's adapter may be silent.
  port_address to;
};

ibv_ah_attr path_of(const route& way, const port& from);

void connect_reliably(ibv_qp* pair, const port& from, const route& way, const pair_numbers& ours,
                      const pair_numbers& theirs);

/// It then takes the datagrams that bear this Q_Key.
void start_for_datagrams(ibv_qp* pair, const port& at, std::uint32_t key);

} // namespace herald::transport::verbs
