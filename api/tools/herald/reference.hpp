#pragma once

#include <CLI/CLI.hpp>

#include "api/tools/reference/reference.hpp"

namespace herald::tools {

/// Describes the `herald` program, given its command line, and the settings.
program_reference reference_of(const CLI::App& app);

} // namespace herald::tools
