#include "api/mpi/comm_creation/group_addresses.hpp"

#include "api/mpi/comm_creation/creation_group.hpp"
#include "api/mpi/comm_creation/key_privacy.hpp"
#include "api/mpi/common/library.hpp"

namespace herald::mpi {

std::string global_names_of(const actors::group& members) {
  return core().addresses().names_of(members);
}

std::string introduce(const actors::group& members) {
  return core().addresses().introduce(members);
}

std::string introduction_within_one_job(const std::string& ours, const std::string& theirs) {
  return actors::address_book::is_one_job(ours + theirs)
             ? actors::address_book::without_addresses(theirs)
             : "";
}

actors::group meet(std::string_view introduction) {
  return core().addresses().meet(introduction);
}

bool need_listeners(const std::string& ours, const std::string& theirs) {
  return actors::address_book::needs_listeners(ours + theirs);
}

std::string introduce_with_listeners(creation_group& members, const transport::secret_key& key,
                                     std::string& trouble) {
  try {
    core().addresses().open_listeners();
  } catch (const std::runtime_error& cause) {
    trouble = cause.what();
  }
  struct {
    std::size_t length;
    std::array<char, actors::address_book::max_record_bytes + transport::secret_key::seal_bytes>
        text{};
  } own;
  own.length = key.seal(introduce(core().self().members)).copy(own.text.data(), own.text.size());
  std::string all;
  for (const auto& each : members.gather_all(own))
    all += unsealed(key, {each.text.data(), each.length});
  return all;
}

} // namespace herald::mpi
