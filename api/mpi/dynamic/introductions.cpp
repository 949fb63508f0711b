#include "api/mpi/dynamic/introductions.hpp"

#include <cstring>

#include "api/mpi/library.hpp"

namespace herald::mpi {

std::string introduce(const actors::group& members) {
  std::string text;
  for (int rank = 0; rank < members.size(); ++rank) {
    const actors::peer_id peer = members.peer(rank);
    text.append(reinterpret_cast<const char*>(&peer), sizeof peer);
  }
  return text;
}

actors::group meet(std::string_view introduction) {
  std::vector<actors::peer_id> members(introduction.size() / sizeof(actors::peer_id));
  std::memcpy(static_cast<void*>(members.data()), introduction.data(), introduction.size());
  return actors::group(std::move(members));
}

std::uint64_t fresh_context(const actors::group& /*members*/, const actors::group& /*others*/) {
  return core().new_context();
}

} // namespace herald::mpi
