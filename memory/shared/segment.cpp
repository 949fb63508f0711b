#include "memory/shared/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

namespace herald::memory {

segment::segment(const descriptor& file, std::size_t bytes, access mode)
    : mapping_(file, 0, bytes, mode == access::read ? PROT_READ : PROT_READ | PROT_WRITE) {
  checked(mapping_ ? 0 : -1, "mapping a shared segment");
}

segment segment::create(const char* label, std::size_t bytes, std::size_t reserved_bytes) {
  descriptor file = descriptor::open([&] {
    return checked(::memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING),
                   "creating a shared segment");
  });
  checked(::ftruncate(file.get(), static_cast<off_t>(bytes)), "sizing a shared segment");
  checked(::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL),
          "sealing a shared segment");
  segment result(file, bytes, access::read_write);
  result.file_ = std::move(file);
  checked(result.reserve(0, reserved_bytes) ? 0 : -1, "reserving a shared segment's memory");
  return result;
}

segment segment::attach(const descriptor& file, access mode) {
  const int seals = checked(::fcntl(file.get(), F_GET_SEALS), "reading a segment's seals");
  if ((seals & F_SEAL_SHRINK) == 0) {
    throw std::system_error(EPERM, std::generic_category(), "mapping an unsealed segment");
  }
  struct stat status{};
  checked(::fstat(file.get(), &status), "reading a segment's size");
  return {file, static_cast<std::size_t>(status.st_size), mode};
}

std::optional<segment> segment::try_attaching(const descriptor& file,
                                              std::initializer_list<std::size_t> sizes) try {
  segment found = attach(file, access::read_write);
  if (std::ranges::count(sizes, found.size()) == 0) return std::nullopt;
  return found;
} catch (const std::system_error&) {
  return std::nullopt;
}

bool segment::reserve(std::size_t offset, std::size_t bytes) const {
  return uninterrupted([&] {
           return ::fallocate(file_.get(), 0, static_cast<off_t>(offset),
                              static_cast<off_t>(bytes));
         }) == 0;
}

void segment::populate(std::size_t offset, std::size_t bytes) const {
  // Kernels before 5.14 refuse this, and fault the pages in one by one.
  ::madvise(data() + offset, bytes, MADV_POPULATE_WRITE);
}

} // namespace herald::memory
