#pragma once

// Running Herald's own programs from a library or from another of them.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace herald::memory {

/// Where a program lies in the installation that this code belongs to.
std::filesystem::path installed_program(const char* name);

/// The variables for such a program. It must not get a preloaded MPI, or ask a debuginfod server.
std::vector<std::string> helper_environment();

/// Runs `herald` to its end, and returns its output, or nothing if it fails. What reads debug
/// information runs so, which keeps elfutils' time, memory and faults out of the caller.
std::optional<std::string> run_herald(std::vector<std::string> arguments,
                                      std::string_view input = {});

} // namespace herald::memory
