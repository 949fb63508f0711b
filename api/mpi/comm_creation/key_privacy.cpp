#include "api/mpi/comm_creation/key_privacy.hpp"

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

using transport::key_block;
using transport::secret_key;

std::string unsealed(const secret_key& key, std::string_view text) {
  std::optional<std::string> open = key.unseal(text);
  if (!open) fail(MPI_ERR_OTHER, "a description of a group has been damaged on its way");
  return std::move(*open);
}

leaders_exchange seal_exchange(leaders_exchange exchange) {
  const transport::key_exchange ours;
  std::string offer;
  memory::put(offer, ours.public_key());
  const secret_key key = ours.shared_with(memory::record_reader(exchange(offer)).take<key_block>());
  return [key, exchange = std::move(exchange)](const std::string& text) {
    return unsealed(key, exchange(key.seal(text)));
  };
}

/// The leader sends a copy for each member, under the key that the two have agreed.
secret_key share_key(creation_group& members, int leader) {
  const transport::key_exchange ours;
  const std::vector<key_block> all = members.gather_all(ours.public_key());
  std::string copies;
  if (members.rank() == leader) {
    const std::string fresh = secret_key::random().hex();
    for (const key_block& each : all) copies += ours.shared_with(each).seal(fresh);
  }
  copies = members.broadcast(std::move(copies), leader);
  const std::size_t bytes = copies.size() / all.size();
  return secret_key::from_hex(
      unsealed(ours.shared_with(all[static_cast<std::size_t>(leader)]),
               copies.substr(bytes * static_cast<std::size_t>(members.rank()), bytes)));
}

} // namespace herald::mpi
