#pragma once

// An NFS client caches data, sizes and lookups, and hears nothing of what other hosts change.
// `storage` has the calls that get around the first two.

#include <filesystem>

namespace herald::mpi::files {

/// Returns whether a path leads to NFS. If so, the client has by then dropped what it knew wrongly
/// of the names along the path. The file need not exist.
bool refresh_if_on_nfs(const std::filesystem::path& path);

} // namespace herald::mpi::files
