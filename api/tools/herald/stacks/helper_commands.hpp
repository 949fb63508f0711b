#pragma once

#include <span>
#include <string>

namespace herald::tools {

/// Runs one of the commands that only Herald's libraries and tools give, which the help leaves out.
/// Returns false if `words` are no such command. Throws if it fails.
///
///   locate                  reads places, and prints a line for each: see `source_lines_of`
///   unwind PID              prints a process's `thread_frames`
///   stacks JOB              prints the `rank_stacks` of a job's ranks on this host
///   backtrace RANK ADDR...  puts its parent's frames into words, on standard error
bool run_helper_command(std::span<const std::string> words);

} // namespace herald::tools
