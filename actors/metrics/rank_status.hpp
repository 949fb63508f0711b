#pragma once

#include "actors/metrics/process_facts.hpp"
#include "actors/metrics/snapshot.hpp"

namespace herald::actors {

/// All that a diagnosis needs to know of one rank.
struct rank_status {
  snapshot runtime;
  thread_census threads;
};

/// The ranks of a job that are on this host.
std::vector<rank_status> statuses_on_host(std::string_view job);

std::string encode(const std::vector<rank_status>& ranks);

/// Throws `std::runtime_error` if the bytes are malformed.
std::vector<rank_status> decode_statuses(std::string_view bytes);

} // namespace herald::actors
