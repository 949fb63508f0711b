#pragma once

#include <cstddef>
#include <filesystem>

namespace herald::memory {

/// How much more memory this process could fill now, by the host's and its control groups' figures.
/// Linux seldom refuses memory: it grants it, and then kills a process. `root` is for tests.
std::size_t available_memory_bytes(const std::filesystem::path& root = "/");

/// True unless the kernel is set to refuse memory that it could not back.
bool overcommits(const std::filesystem::path& root = "/");

} // namespace herald::memory
