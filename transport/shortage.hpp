#pragma once

// Error texts for a link that could not be made for lack of resources. Each follows the peer's name
// or address in a message. `error` is an `errno`.

#include <string>
#include <system_error>

namespace herald::transport {

inline std::string describe_own_shortage(int error) {
  return "this process could not make the link within HERALD_CONNECT_TIMEOUT: " +
         std::generic_category().message(error);
}

inline std::string describe_peers_shortage(int error) {
  return "its process could not make the link within HERALD_CONNECT_TIMEOUT: " +
         std::generic_category().message(error);
}

inline std::string describe_full_service(int error) {
  return "it has no room for another client: " + std::generic_category().message(error);
}

} // namespace herald::transport
