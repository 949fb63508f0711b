#include "transport/bootstrap/host_name.hpp"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

namespace herald::transport {

std::string this_host() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

bool is_this_host(const std::string& name) {
  static const std::string full = this_host();
  static const std::array<std::string, 5> own{full, full.substr(0, full.find('.')), "localhost",
                                              "127.0.0.1", "::1"};
  const auto is_same = [](const std::string& one, const std::string& other) {
    return ::strcasecmp(one.c_str(), other.c_str()) == 0;
  };
  return is_same(full, name.substr(0, name.find('.'))) ||
         std::ranges::any_of(own, [&](const std::string& each) { return is_same(each, name); });
}

} // namespace herald::transport
