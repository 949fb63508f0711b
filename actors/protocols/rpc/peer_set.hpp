#pragma once

#include <set>

#include "actors/protocols/rpc/peer.hpp"

namespace herald::actors::rpc {

/// The peers that the rpc actor has had to do with.
class peer_set {
public:
  peer_set(channel& frames, const peer_table& table) : frames_(frames), table_(table) {}
  peer_set(const peer_set&) = delete;
  peer_set& operator=(const peer_set&) = delete;

  /// Peers and their calls refer to each other.
  ~peer_set() {
    for (const std::shared_ptr<peer>& each : all()) {
      each->incoming.clear();
      each->outgoing.clear();
    }
  }

  peer* find(peer_id id) const {
    const std::shared_ptr<peer>* known = present_.find(id);
    return known != nullptr ? known->get() : nullptr;
  }

  /// Null if it has gone.
  peer* obtain(peer_id id) {
    peer* const known = find(id);
    return known != nullptr ? known : meet(id);
  }

  /// It stays among `all` for as long as calls from it do.
  void note_loss(peer& lost) {
    lost.with = nullptr;
    if (!lost.incoming.empty()) departed_.insert(lost.shared_from_this());
    present_.erase(lost.id);
  }

  void forget_departed(peer& gone) { departed_.erase(gone.shared_from_this()); }

  std::vector<std::shared_ptr<peer>> all() const {
    std::vector<std::shared_ptr<peer>> found(departed_.begin(), departed_.end());
    present_.for_each([&](const std::shared_ptr<peer>& each) { found.push_back(each); });
    return found;
  }

private:
  [[gnu::noinline]] peer* meet(peer_id id) {
    link& with = frames_.to(id);
    const auto made = std::make_shared<peer>();
    made->id = id;
    made->with = &with;
    if (table_.is_client(id)) {
      made->identity = table_.identity_of(id);
      made->service = table_.service_of(id);
      if (!made->service) return nullptr;
      made->rank = made->is_client() ? table_.rank_of(id) : 0;
    }
    return with.failure == nullptr ? present_.obtain(id, made).get() : nullptr;
  }

  channel& frames_;
  const peer_table& table_;
  transport::peer_map<std::shared_ptr<peer>> present_;
  std::set<std::shared_ptr<peer>> departed_;
};

} // namespace herald::actors::rpc
