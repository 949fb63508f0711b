#include "api/mpi/files/storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace herald::mpi::files {
namespace {

int class_for(int cause) {
  switch (cause) {
    case ENOENT: return MPI_ERR_NO_SUCH_FILE;
    case EEXIST: return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM: return MPI_ERR_ACCESS;
    case EROFS: return MPI_ERR_READ_ONLY;
    case ENOSPC:
    case EFBIG: return MPI_ERR_NO_SPACE;
    case EDQUOT: return MPI_ERR_QUOTA;
    case EBUSY:
    case ETXTBSY: return MPI_ERR_FILE_IN_USE;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR: return MPI_ERR_BAD_FILE;
    case ENOMEM: return MPI_ERR_NO_MEM;
    default: return MPI_ERR_IO;
  }
}

/// An error string is short, so a long path must leave room for the cause.
[[noreturn]] void fail_to(const char* verb, std::string_view path, int cause) {
  constexpr std::size_t max_shown = MPI_MAX_ERROR_STRING / 2;
  const std::size_t cut = path.size() - std::min(path.size(), max_shown);
  fail(class_for(cause), "cannot {} '{}{}': {}", verb, cut != 0 ? "..." : "", path.substr(cut),
       std::generic_category().message(cause));
}

template <class Call>
auto try_to(const char* verb, const std::string& path, Call call) {
  const auto result = memory::uninterrupted(call);
  if (result < 0) fail_to(verb, path, errno);
  return result;
}

struct stat facts_of(const memory::descriptor& file, const std::string& path) {
  struct stat facts {};
  try_to("examine", path, [&] { return ::fstat(file.get(), &facts); });
  return facts;
}

} // namespace

storage::storage(std::string path, int amode, bool may_create, mode_t permissions)
    : path_(std::move(path)) {
  const auto has = [&](int mode) { return (amode & mode) != 0; };
  int flags = has(MPI_MODE_RDWR) ? O_RDWR : has(MPI_MODE_WRONLY) ? O_WRONLY : O_RDONLY;
  if (may_create && has(MPI_MODE_CREATE)) flags |= O_CREAT | (has(MPI_MODE_EXCL) ? O_EXCL : 0);
  file_ = memory::descriptor(
      try_to("open", path_, [&] { return ::open(path_.c_str(), flags | O_CLOEXEC, permissions); }));
  if (S_ISDIR(facts_of(file_, path_).st_mode)) fail_to("open", path_, EISDIR);
}

void storage::remove(const std::string& path) {
  try_to("delete", path, [&] { return ::unlink(path.c_str()); });
}

std::size_t storage::read(std::size_t at, std::span<std::byte> out) const {
  std::size_t done = 0;
  while (done < out.size()) {
    const ssize_t got = try_to("read", path_, [&] {
      return ::pread(file_.get(), &out[done], out.size() - done, static_cast<off_t>(at + done));
    });
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  return done;
}

void storage::write(std::size_t at, std::span<const std::byte> in) {
  for (std::size_t done = 0; done < in.size();) {
    const ssize_t put = try_to("write", path_, [&] {
      return ::pwrite(file_.get(), &in[done], in.size() - done, static_cast<off_t>(at + done));
    });
    if (put == 0) fail_to("write", path_, ENOSPC);
    changed_ = true;
    done += static_cast<std::size_t>(put);
  }
}

MPI_Offset storage::size() const {
  return facts_of(file_, path_).st_size;
}

void storage::resize(MPI_Offset bytes) {
  try_to("resize", path_, [&] { return ::ftruncate(file_.get(), bytes); });
  changed_ = true;
}

void storage::reserve(MPI_Offset bytes) {
  if (bytes == 0) return;
  try_to("preallocate", path_, [&] {
    errno = ::posix_fallocate(file_.get(), 0, bytes);
    return errno != 0 ? -1 : 0;
  });
  changed_ = true;
}

void storage::sync() {
  if (!changed_.exchange(false)) return;
  // A device such as /dev/null has nothing to flush, and says so with EINVAL.
  try_to("sync", path_, [&] { return ::fsync(file_.get()) < 0 && errno != EINVAL ? -1 : 0; });
}

storage::range_lock::range_lock(storage& file, piece range, bool exclusive)
    : file_(file), range_(range), threads_(file.locker_) {
  try_to("lock", file_.path_, [&] { return set(exclusive ? F_WRLCK : F_RDLCK); });
}

storage::range_lock::~range_lock() {
  set(F_UNLCK);
}

/// A classic POSIX lock would be lost when the process closes any other descriptor of the file.
int storage::range_lock::set(short kind) const {
  struct flock range {};
  range.l_type = kind;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(range_.at);
  range.l_len = static_cast<off_t>(range_.bytes);
  return ::fcntl(file_.file_.get(), F_OFD_SETLKW, &range);
}

} // namespace herald::mpi::files
