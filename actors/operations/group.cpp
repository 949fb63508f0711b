#include "actors/operations/group.hpp"

#include <ranges>

namespace herald::actors {
namespace {

/// A list is quicker to look into, and up to this size its memory does not matter.
constexpr std::size_t max_always_listed = 256;

} // namespace

group::group(std::vector<peer_id> members) : size_(static_cast<int>(members.size())) {
  const auto made = std::make_shared<table>();
  made->has_externals = std::ranges::any_of(members, &peer_id::is_external);
  if (members.size() > max_always_listed && !made->has_externals) {
    std::vector<int> indices(members.size());
    std::ranges::copy(members | std::views::transform(&peer_id::index), indices.begin());
    made->regular = memory::run_list(indices);
  }
  if (made->regular.empty() || made->regular.runs() > members.size() / 4) {
    made->regular = {};
    made->listed = std::move(members);
  }
  members_ = made;
}

peer_id group::unlisted_peer(int rank) const {
  if (members_->regular.empty()) return client_ids::peer_at(rank, job_size_);
  return {static_cast<std::uint32_t>(members_->regular[rank]), 0};
}

std::optional<int> group::rank_of(peer_id wanted) const {
  int rank = static_cast<int>(wanted.index);
  if (members_ && members_->regular.empty()) {
    const auto found = std::ranges::find(members_->listed, wanted);
    rank =
        found != members_->listed.end() ? static_cast<int>(found - members_->listed.begin()) : -1;
  } else if (members_) {
    rank = members_->regular.find(rank);
  }
  return contains(rank) ? std::optional(rank) : std::nullopt;
}

} // namespace herald::actors
