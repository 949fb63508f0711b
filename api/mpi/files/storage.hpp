#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>
#include <span>
#include <string>

#include "api/mpi/boundary.hpp"
#include "memory/descriptor.hpp"

namespace herald::mpi::files {

/// Bytes that lie side by side in a file.
struct piece {
  std::size_t at = 0;
  std::size_t bytes = 0;

  std::size_t end() const { return at + bytes; }
};

/// An open POSIX file. A failure has MPI's class for its cause, and names the path.
/// Any thread may call it.
class storage {
public:
  /// Only one of the ranks that open a file `may_create` it, so that MPI_MODE_EXCL spares the rest.
  storage(std::string path, int amode, bool may_create, mode_t permissions);

  static void remove(const std::string& path);

  const std::string& path() const { return path_; }

  /// Returns how many bytes there were before the end of the file.
  std::size_t read(std::size_t at, std::span<std::byte> out) const;
  void write(std::size_t at, std::span<const std::byte> in);

  MPI_Offset size() const;
  void resize(MPI_Offset bytes);
  void reserve(MPI_Offset bytes);

  /// Returns once this process's changes are on the device.
  void sync();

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
  std::string path_;
  memory::descriptor file_;
  std::atomic<bool> changed_{false};
  std::mutex locker_;
};

} // namespace herald::mpi::files
