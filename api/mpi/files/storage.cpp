#include "api/mpi/files/storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>
#include <vector>

#include "api/mpi/files/nfs.hpp"
#include "memory/os/mapping.hpp"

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
  constexpr std::size_t max_shown = 128; // Open MPI's ABI has 256 bytes for it all.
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

std::size_t read_fully(const memory::descriptor& file, const std::string& path, std::size_t at,
                       std::span<std::byte> out) {
  std::size_t done = 0;
  while (done < out.size()) {
    const ssize_t got = try_to("read", path, [&] {
      return ::pread(file.get(), &out[done], out.size() - done, static_cast<off_t>(at + done));
    });
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  return done;
}

/// Enough for an NFS client to keep several requests under way.
constexpr std::size_t nfs_step_bytes = 8 << 20;

} // namespace

storage::storage(std::string path, int amode, bool is_first, mode_t permissions)
    : path_(std::move(path)), on_nfs_(refresh_if_on_nfs(path_)) {
  const auto has = [&](int mode) { return (amode & mode) != 0; };
  int flags = has(MPI_MODE_RDWR) ? O_RDWR : has(MPI_MODE_WRONLY) ? O_WRONLY : O_RDONLY;
  // NFSv3 tells by a folder's coarse time whether it has changed, so a client can miss the first
  // rank's new name. With O_CREAT it always asks the server.
  if (has(MPI_MODE_CREATE) && (is_first || on_nfs_)) flags |= O_CREAT;
  if (has(MPI_MODE_CREATE) && has(MPI_MODE_EXCL) && is_first) flags |= O_EXCL;
  file_ = memory::descriptor(try_to("open", path_, [&] {
    if (on_nfs_) {
      const int direct = ::open(path_.c_str(), flags | O_CLOEXEC | O_DIRECT, permissions);
      if (direct >= 0 || errno != EINVAL) return direct;
      on_nfs_ = false; // It is no regular file.
    }
    return ::open(path_.c_str(), flags | O_CLOEXEC, permissions);
  }));
  if (S_ISDIR(facts().stx_mode)) fail_to("open", path_, EISDIR);
  is_direct_ = on_nfs_;
  if (on_nfs_ && has(MPI_MODE_RDONLY)) {
    ::posix_fadvise(file_.get(), 0, 0, POSIX_FADV_DONTNEED);
    set_direct(false);
  }
}

void storage::set_direct(bool direct) {
  try_to("set up", path_, [&] { return ::fcntl(file_.get(), F_SETFL, direct ? O_DIRECT : 0); });
  is_direct_ = direct;
}

void storage::expect_changes() {
  if (on_nfs_ && !is_direct_) set_direct(true);
}

struct statx storage::facts() const {
  struct statx facts{};
  try_to("examine", path_, [&] {
    return ::statx(file_.get(), "", AT_EMPTY_PATH | (on_nfs_ ? AT_STATX_FORCE_SYNC : 0),
                   STATX_TYPE | STATX_SIZE, &facts);
  });
  return facts;
}

void storage::remove(const std::string& path) {
  refresh_if_on_nfs(path);
  try_to("delete", path, [&] { return ::unlink(path.c_str()); });
}

bool storage::is_named(const std::string& path) const {
  refresh_if_on_nfs(path);
  struct stat own{};
  struct stat named{};
  return ::fstat(file_.get(), &own) == 0 && ::stat(path.c_str(), &named) == 0 &&
         own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

/// A direct read goes through pages of its own. If the program forked meanwhile, and then wrote to
/// a page that `out` is on, it would get a copy of that page, and the data would land in the other.
std::size_t storage::read(std::size_t at, std::span<std::byte> out) const {
  if (!is_direct_ || out.empty()) return read_fully(file_, path_, at, out);
  const memory::mapping pages(std::min(out.size(), nfs_step_bytes));
  if (!pages) fail_to("read", path_, errno);
  for (std::size_t done = 0;;) {
    const std::size_t wanted = std::min(out.size() - done, pages.size());
    const std::size_t got = read_fully(file_, path_, at + done, {pages.data(), wanted});
    std::memcpy(&out[done], pages.data(), got);
    done += got;
    if (got < wanted || done == out.size()) return done;
  }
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
  return static_cast<MPI_Offset>(facts().stx_size);
}

void storage::resize(MPI_Offset bytes) {
  // An NFS client leaves the size alone if it believes that the file has it already.
  if (on_nfs_) size();
  try_to("resize", path_, [&] { return ::ftruncate(file_.get(), bytes); });
  changed_ = true;
}

void storage::reserve(MPI_Offset bytes) {
  if (bytes == 0) return;
  const int result = memory::uninterrupted([&] {
    if (on_nfs_) return ::fallocate(file_.get(), 0, 0, bytes);
    errno = ::posix_fallocate(file_.get(), 0, bytes);
    return errno != 0 ? -1 : 0;
  });
  if (result < 0 && on_nfs_ && errno == EOPNOTSUPP) return pad(static_cast<std::size_t>(bytes));
  if (result < 0) fail_to("preallocate", path_, errno);
  changed_ = true;
}

/// For NFS before version 4.2. The C library's stand-in would go by the cached size, and so write
/// zeros over other hosts' data.
void storage::pad(std::size_t bytes) {
  const std::vector<std::byte> zeros(std::min(bytes, nfs_step_bytes));
  for (auto at = static_cast<std::size_t>(size()); at < bytes; at += zeros.size())
    write(at, std::span(zeros).first(std::min(bytes - at, zeros.size())));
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
  struct flock range{};
  range.l_type = kind;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(range_.at);
  range.l_len = static_cast<off_t>(range_.bytes);
  return ::fcntl(file_.file_.get(), F_OFD_SETLKW, &range);
}

} // namespace herald::mpi::files
