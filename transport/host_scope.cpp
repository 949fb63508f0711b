#include "transport/host_scope.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <optional>
#include <sstream>

#include <fmt/core.h>

#include "memory/os/descriptor.hpp"

namespace herald::transport {
namespace {

/// The start of a file, or nothing if there is none. A lack of descriptors would give a wrong
/// answer, so that throws.
std::string start_of_file(const char* path) {
  const memory::descriptor file(::open(path, O_RDONLY | O_CLOEXEC));
  if (errno == EMFILE || errno == ENFILE) memory::checked(file.get(), "identifying this host");
  std::array<char, 128> text{};
  return ::read(file.get(), text.data(), text.size() - 1) > 0 ? text.data() : "";
}

std::string kernel_name() {
  std::string name = start_of_file("/proc/sys/kernel/random/boot_id");
  std::array<char, 256> host{};
  return name.empty() && ::gethostname(host.data(), host.size() - 1) == 0 ? host.data() : name;
}

/// A user namespace with a single user, as `unshare -r` and rootless Apptainer make, only gives
/// that user another number. Returns the number outside.
std::optional<uid_t> only_mapped_user() {
  std::istringstream map(start_of_file("/proc/self/uid_map"));
  uid_t inside = 0;
  uid_t outside = 0;
  uid_t count = 0;
  const bool has_one = map >> inside >> outside >> count && count == 1 && !(map >> inside);
  return has_one ? std::optional(outside) : std::nullopt;
}

} // namespace

std::string host_scope() {
  static const std::string kernel = kernel_name();
  static const std::optional<uid_t> user = only_mapped_user();
  struct stat network{};
  ::stat("/proc/thread-self/ns/net", &network);
  return fmt::format("{:x}", std::hash<std::string>()(fmt::format(
                                 "{} {} {}", kernel, network.st_ino, user.value_or(::geteuid()))));
}

} // namespace herald::transport
