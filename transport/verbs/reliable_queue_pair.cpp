#include "transport/verbs/reliable_queue_pair.hpp"

#include <sodium.h>

namespace herald::transport::verbs {

reliable_queue_pair::reliable_queue_pair(rail& home, pair_role role, peer_id peer)
    : queue_pair(home, role), peer_(peer), first_packet_(randombytes_uniform(1 << 24)) {}

void reliable_queue_pair::connect(const route& way, const pair_numbers& theirs) {
  connect_reliably(handle(), home().where(), way, numbers(), theirs);
}

/// An empty write needs no key, and the peer's processor never hears of it.
void reliable_queue_pair::probe() {
  ibv_send_wr request{};
  request.opcode = IBV_WR_RDMA_WRITE;
  post(request, true);
}

void reliable_queue_pair::ask_for_completion() {
  if (!will_complete_all() && !has_failed()) probe();
}

} // namespace herald::transport::verbs
