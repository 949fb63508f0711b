#pragma once

#include <span>

#include "transport/ip_address.hpp"
#include "transport/ofi/library.hpp"
#include "transport/ofi/options.hpp"

namespace herald::transport::ofi {

/// Chooses among libfabric's offers, which come best first. A provider in software must be at one
/// of `addresses`, the earlier the better. A host's ranks take turns at a fabric's adapters, by
/// `turn`. Returns null if none suits.
const fi_info* choose_offer(const fi_info* offers, const options& settings,
                            std::span<const ip_address> addresses, unsigned turn);

/// Asks libfabric, and does that. Throws `std::runtime_error` if none suits.
owned<fi_info> choose_provider(const options& settings, std::span<const ip_address> addresses,
                               unsigned turn);

} // namespace herald::transport::ofi
