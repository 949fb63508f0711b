#pragma once

// What the options do that take more than a line of the table.

#include "api/tools/mpiexec/option_use.hpp"

namespace herald::launcher {

/// For `NAME VALUE` or `NAME=VALUE`.
void set_variable(const option_use& use, program& in);

/// For Open MPI's `-x`.
void take_export(option_use& use);

/// For a list of the only variables to pass on.
void limit_variables(const option_use& use, program& in);

void take_mca_parameter(option_use& use);
void take_hosts(option_use& use);
void take_host_file(option_use& use);
void take_launcher(option_use& use);
void pass_to_hydra(option_use& use);
void take_output(option_use& use);
void take_output_filename(option_use& use);
void take_display(option_use& use);
void take_input_rank(option_use& use);

/// For Hydra's patterns. `stream` is 0 for standard output, and 1 for standard error.
void set_file_pattern(option_use& use, std::size_t stream);

} // namespace herald::launcher
