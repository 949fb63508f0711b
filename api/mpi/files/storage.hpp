#pragma once

#include <sys/stat.h>

#include <atomic>
#include <mutex>
#include <span>
#include <string>

#include "api/mpi/common/failure.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::mpi::files {

/// Bytes that lie side by side in a file.
struct piece {
  std::size_t at = 0;
  std::size_t bytes = 0;

  std::size_t end() const { return at + bytes; }
};

/// An open POSIX file. A failure has MPI's class for its cause, and names the path.
/// Any thread may call it.
///
/// On NFS, accesses go past the client's cache with O_DIRECT, which needs no alignment there. A
/// cached write is widened to its whole page, and would undo what another host has written beside
/// it. A cached read would miss what an aggregator has written for this very rank.
class storage {
public:
  /// One of the ranks that open a file `is_first`, and creates it. MPI_MODE_EXCL spares the rest.
  storage(std::string path, int amode, bool is_first, mode_t permissions);

  static void remove(const std::string& path);

  const std::string& path() const { return path_; }

  /// Says whether a path still leads to this file.
  bool is_named(const std::string& path) const;

  /// Has later reads see what other hosts write. Until then, a read-only file may use the cache.
  void expect_changes();

  /// Returns how many bytes there were before the end of the file.
  std::size_t read(std::size_t at, std::span<std::byte> out) const;
  void write(std::size_t at, std::span<const std::byte> in);

  MPI_Offset size() const;
  void resize(MPI_Offset bytes);
  void reserve(MPI_Offset bytes);

  /// Returns once this process's changes are on the device.
  void sync();

  /// Nothing may be under way, and all later accesses fail.
  void close() { file_ = {}; }

  /// Keeps other threads out of the file, and other processes' conflicting locks out of a range.
  class range_lock {
  public:
    range_lock(storage& file, piece range, bool exclusive);
    range_lock(const range_lock&) = delete;
    range_lock& operator=(const range_lock&) = delete;
    ~range_lock();

  private:
    int set(short kind) const;

    const storage& file_;
    piece range_;
    std::scoped_lock<std::mutex> threads_; ///< They share the description that owns the lock.
  };

private:
  struct statx facts() const;
  void set_direct(bool direct);
  void pad(std::size_t bytes);

  std::string path_;
  bool on_nfs_;
  memory::descriptor file_;
  std::atomic<bool> is_direct_{false};
  std::atomic<bool> changed_{false};
  std::mutex locker_;
};

} // namespace herald::mpi::files
