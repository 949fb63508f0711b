#pragma once

// Hydra's host file takes a colon for the start of a count. So an IPv6 address goes there as a name
// that cannot exist, and Hydra runs this program as its ssh, to turn that back.

#include <map>
#include <span>
#include <string>

namespace herald::launcher {

/// Returns any other name as it is. For an address, it changes Hydra's `options` and variables.
std::string name_for_hydra(const std::string& host, std::map<std::string, std::string>& options);

/// If Hydra has run this program as its ssh, runs the real one in its place.
void become_ssh_if_asked(std::span<char* const> words);

} // namespace herald::launcher
