#pragma once

#include "actors/metrics/process_facts.hpp"
#include "actors/metrics/snapshot.hpp"

namespace herald::actors {

/// All that a diagnosis needs to know of one rank.
struct sighting {
  snapshot runtime;
  thread_census threads;
};

/// The ranks of a job that are on this host.
std::vector<sighting> sight_ranks(std::string_view job);

std::string encode(const std::vector<sighting>& ranks);

/// Throws `std::runtime_error` if the bytes are malformed.
std::vector<sighting> decode_sightings(std::string_view bytes);

} // namespace herald::actors
