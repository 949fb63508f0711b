#include "api/mpi/files/nfs.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <optional>
#include <tuple>

namespace herald::mpi::files {
namespace {

namespace fs = std::filesystem;

/// The kernel's own limit for one path.
constexpr int max_symbolic_links = 40;

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

std::optional<fs::path> target_of_link(const fs::path& path, int& links_left) {
  std::error_code not_a_link;
  const fs::path target = fs::read_symlink(path, not_a_link);
  if (not_a_link || links_left == 0) return std::nullopt;
  --links_left;
  return folder_of(path) / target;
}

/// A name that seems not to exist is where its nearest existing folder is.
bool is_on_nfs(fs::path path) {
  for (int links_left = max_symbolic_links;;) {
    struct statfs facts{};
    if (::statfs(path.c_str(), &facts) == 0) return facts.f_type == NFS_SUPER_MAGIC;
    if (errno == ESTALE) return true;
    if (errno != ENOENT || path == folder_of(path)) return false;
    path = target_of_link(path, links_left).value_or(folder_of(path));
  }
}

/// The client trusts its lookups in a folder, of names that were absent too, until it sees that the
/// folder has changed. So this asks the server about each folder, from the top down.
void refresh_folders(const fs::path& path, int& links_left) {
  fs::path reached = path.is_absolute() ? "/" : ".";
  for (const fs::path& name : path.relative_path()) {
    struct statx facts{};
    if (::statx(AT_FDCWD, reached.c_str(), AT_STATX_FORCE_SYNC, STATX_MTIME, &facts) != 0) return;
    reached /= name;
    // NFSv3 tells of a change by the folder's time, which may not have moved. A link to a folder is
    // always refused, but first the client has the server confirm a name that it takes to exist.
    std::ignore = ::link("/", reached.c_str());
    if (const auto target = target_of_link(reached, links_left))
      refresh_folders(*target, links_left);
  }
}

} // namespace

bool refresh_if_on_nfs(const fs::path& path) {
  if (!is_on_nfs(path)) return false;
  int links_left = max_symbolic_links;
  refresh_folders(path, links_left);
  return is_on_nfs(path); // A symbolic link that was unknown may lead elsewhere.
}

} // namespace herald::mpi::files
