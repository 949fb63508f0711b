#pragma once

// What the tests of groups, communicators, attributes and topologies share.

#include <algorithm>

#include "tests/api/mpi/world.hpp"

namespace herald::test::communicators {

using ranks = std::vector<int>;

inline int length(const ranks& list) {
  return static_cast<int>(list.size());
}

/// Owns a handle, and takes the place of one in calls.
template <class Handle, int (*Free)(Handle*), const Handle& null>
class owned {
public:
  owned() = default;
  owned(owned&& other) noexcept : handle_(std::exchange(other.handle_, null)) {}
  ~owned() {
    if (handle_ != null) Free(&handle_);
  }

  operator Handle() const { return handle_; }
  Handle* out() { return &handle_; }
  bool is_null() const { return handle_ == null; }

private:
  Handle handle_ = null;
};

inline MPI_Comm const no_comm = MPI_COMM_NULL;
inline MPI_Group const no_group = MPI_GROUP_NULL;
inline MPI_Info const no_info = MPI_INFO_NULL;

using owned_comm = owned<MPI_Comm, MPI_Comm_free, no_comm>;
using owned_group = owned<MPI_Group, MPI_Group_free, no_group>;
using owned_info = owned<MPI_Info, MPI_Info_free, no_info>;

inline owned_group group_in(MPI_Comm comm, int (*which)(MPI_Comm, MPI_Group*) = MPI_Comm_group) {
  owned_group group;
  which(comm, group.out());
  return group;
}

inline owned_group group_of(const ranks& in_world) {
  owned_group group;
  MPI_Group_incl(group_in(world), length(in_world), in_world.data(), group.out());
  return group;
}

/// As ranks of the world.
inline ranks members(MPI_Group group) {
  int count = 0, own = 0;
  MPI_Group_size(group, &count);
  MPI_Group_rank(group, &own);
  ranks found = blank(count);
  MPI_Group_translate_ranks(group, count, series(count, 0).data(), group_in(world), found.data());
  const auto place = std::ranges::find(found, rank);
  CHECK(own == (place != found.end() ? place - found.begin() : long{MPI_UNDEFINED}));
  return found;
}

template <class Test>
inline ranks those(ranks list, Test keep) {
  std::erase_if(list, [&](int each) { return !keep(each); });
  return list;
}

inline ranks reversed(const ranks& list) {
  return {list.rbegin(), list.rend()};
}

inline ranks joined(ranks first, const ranks& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline ranks with_parity(int parity) {
  return those(series(size, 0), [&](int each) { return each % 2 == parity % 2; });
}

/// Checks a communicator's groups, and that its messages reach whom those say.
inline void check_members(MPI_Comm comm, const ranks& local, const ranks& remote = {}) {
  CHECK(members(group_in(comm)) == local);
  if (!remote.empty()) CHECK(members(group_in(comm, MPI_Comm_remote_group)) == remote);
  const ranks& addressed = remote.empty() ? local : remote;
  ranks heard = blank(length(addressed));
  for (int to = 0; to < length(heard); ++to) MPI_Send(&rank, 1, MPI_INT, to, 0, comm);
  for (int from = 0; int& each : heard)
    MPI_Recv(&each, 1, MPI_INT, from++, 0, comm, MPI_STATUS_IGNORE);
  CHECK(heard == addressed);
}

inline int relation_of(MPI_Comm one, MPI_Comm other) {
  int relation = 0;
  MPI_Comm_compare(one, other, &relation);
  return relation;
}

inline owned_comm split(MPI_Comm comm, int color, int key = 0) {
  owned_comm part;
  MPI_Comm_split(comm, color, key, part.out());
  return part;
}

inline owned_comm evens_and_odds(MPI_Comm comm) {
  owned_comm both;
  MPI_Intercomm_create(split(comm, rank % 2), 0, comm, 1 - rank % 2, 5, both.out());
  return both;
}

inline owned_info info_with(const char* key, const char* value) {
  owned_info info;
  MPI_Info_create(info.out());
  MPI_Info_set(info, key, value);
  return info;
}

inline std::string value_of(MPI_Info info, const char* key) {
  std::array<char, 64> value{};
  int room = value.size(), found = 0;
  MPI_Info_get_string(info, key, &room, value.data(), &found);
  return found != 0 ? value.data() : "none";
}

struct lenient_comm : fresh_comm {
  lenient_comm() {
    for (MPI_Comm each : {comm, MPI_COMM_SELF}) MPI_Comm_set_errhandler(each, MPI_ERRORS_RETURN);
  }
  lenient_comm(const lenient_comm&) = delete;
  lenient_comm& operator=(const lenient_comm&) = delete;
  ~lenient_comm() { MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL); }
};

} // namespace herald::test::communicators
