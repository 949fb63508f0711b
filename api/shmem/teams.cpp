// Teams, and the active sets that came before them.
//
// A team's context is a hash of what its members know alike, so making one takes no agreement.

#include "api/shmem/teams.hpp"

#include <boost/container_hash/hash.hpp>

#include "actors/protocols/collective/algorithms.hpp"
#include "actors/protocols/collective/kernels.hpp"
#include "api/mpi/common/handle_table.hpp"
#include "api/shmem/contexts.hpp"

namespace herald::shmem {
namespace {

/// Contexts that are counted out stay below this, and those across jobs are above.
constexpr std::uint64_t hashed_contexts = actors::across_jobs / 2;

/// So many of a team's members, evenly spaced.
struct triplet {
  bool fits(const team& parent) const {
    const std::int64_t last = start + std::int64_t{stride} * (size - 1);
    return size > 0 && (stride != 0 || size == 1) && parent.comm.members.contains(start) &&
           last >= 0 && last < parent.size();
  }

  std::optional<int> place_of(int rank) const {
    if (rank == start) return 0;
    if (size == 1 || (rank - start) % stride != 0) return std::nullopt;
    const int place = (rank - start) / stride;
    return place > 0 && place < size ? std::optional(place) : std::nullopt;
  }

  actors::group members_in(const team& parent) const {
    if (start == 0 && stride == 1 && size == parent.size()) return parent.comm.members;
    std::vector<actors::peer_id> members(static_cast<std::size_t>(size));
    for (int place = 0; actors::peer_id& each : members)
      each = parent.comm.members.peer(start + stride * place++);
    return actors::group(std::move(members));
  }

  int start;
  int stride;
  int size;
};

struct team_lists {
  std::optional<team> world;
  std::optional<team> shared;
  std::mutex mutex; ///< Guards the active sets.
  std::map<std::tuple<int, int, int, std::int64_t>, shmem_team_t> active_sets;
};

/// On the heap, since a PE that exits with an error ends nothing.
team_lists* lists = nullptr;
constinit mpi::handle_table<shmem_team_t, team> teams;

template <class... Facts>
std::uint64_t hash_of(const Facts&... facts) {
  return boost::hash_value(std::tuple(facts...));
}

shmem_team_t add_team(const team& parent, const triplet& chosen, int rank, std::uint64_t occasion,
                      const char* kind) {
  const std::string name =
      fmt::format("{} of {} PEs from {} on", kind, chosen.size, parent.pe_of(chosen.start));
  return teams
      .add(this_pe().runtime, chosen.members_in(parent), rank,
           hash_of(parent.comm.context, occasion, chosen.start, chosen.stride, chosen.size), name)
      .handle;
}

bool is_sound(const shmem_team_config_t* config, long mask) {
  return mask == 0 ||
         (mask == SHMEM_TEAM_NUM_CONTEXTS && config != nullptr && config->num_contexts >= 0);
}

/// The collective in each split. Returns false at all PEs if any has arguments that are not sound.
bool agree_on_split(team& parent, const triplet& shape, bool are_sound, caller it) {
  const auto [shapes, verdicts] = parent.bounds_of<2>(
      it, {hash_of(shape.start, shape.stride, shape.size), are_sound ? 1U : 0U});
  if (shapes.first != shapes.second) fail("the PEs have asked for different teams");
  return verdicts.first != 0;
}

/// `axis` tells the two teams of one split apart.
shmem_team_t split_off(const team& parent, const triplet& chosen, const shmem_team_config_t* config,
                       long mask, std::uint64_t axis) {
  const std::optional<int> rank = chosen.place_of(parent.comm.rank);
  if (!rank) return SHMEM_TEAM_INVALID;
  shmem_team_t made = add_team(parent, chosen, *rank, 2 * *parent.comm.collectives + axis, "team");
  if (mask != 0) teams.find(made)->config = *config;
  return made;
}

} // namespace

team::team(actors::core& runtime, actors::group members, int rank, std::uint64_t seed,
           std::string_view name)
    : comm(runtime.establish({std::move(members), rank,
                              hashed_contexts | seed % hashed_contexts / actors::context_stride *
                                                    actors::context_stride},
                             name)),
      runtime_(runtime) {}

void team::sync(caller it, actors::schedule::origin client) {
  plan_.begin(comm, client);
  const bool is_done = in_shared_memory_.barrier(runtime_, it->name, plan_);
  if (!is_done) actors::collective::barrier(plan_);
  finish(it, is_done);
}

void team::allreduce(caller it, const actors::reduction& op, const memory::buffer& input,
                     const memory::buffer& result) {
  plan_.begin(comm, actors::schedule::origin::program, op);
  const bool is_done = in_shared_memory_.allreduce(runtime_, it->name, plan_, input, result);
  if (!is_done) {
    actors::collective::allreduce(
        plan_, input.base != result.base ? std::optional(input) : std::nullopt, result);
  }
  finish(it, is_done);
}

void team::keep_greatest(caller it, const memory::buffer& words) {
  static const auto& word = *new memory::layout(memory::layout::plain(sizeof(std::uint64_t)));
  // With no operator's name, it matches none of the program's reductions.
  allreduce(it, {.apply = actors::kernels::maximum<std::uint64_t>, .element = &word}, words, words);
}

void team::finish(caller it, bool is_done) {
  if (is_done ? runtime_.halted() : !runtime_.perform(it->name, plan_))
    fail("the runtime has stopped");
  if (plan_.result() != actors::outcome::success) fail(plan_);
}

team& team_of(shmem_team_t handle) {
  this_pe();
  abort_if_exiting_globally(); // No other PE would come to an exit handler's collective.
  if (handle == SHMEM_TEAM_WORLD) return *lists->world;
  if (handle == SHMEM_TEAM_SHARED) return *lists->shared;
  team* const found = teams.find(handle);
  if (found == nullptr) fail("the team has been destroyed, or was never a valid handle");
  return *found;
}

team& open_world_team(actors::core& runtime) {
  const actors::communicator job = runtime.world();
  lists = new team_lists;
  return lists->world.emplace(runtime, job.members, job.rank, 0, "SHMEM_TEAM_WORLD");
}

void open_shared_team() {
  pe_state& own = this_pe();
  const actors::region& region = own.memory.region();
  std::vector<actors::peer_id> members;
  int rank = 0;
  for (const int each : region.parts().known_ranks()) {
    if (each == own.rank) rank = static_cast<int>(members.size());
    if (region.is_near(each)) members.push_back(lists->world->comm.members.peer(each));
  }
  const std::uint64_t seed = hash_of(members.front().index, members.size());
  lists->shared.emplace(own.runtime, actors::group(std::move(members)), rank, seed,
                        "SHMEM_TEAM_SHARED");
}

void close_teams() {
  teams.clear();
  delete std::exchange(lists, nullptr);
}

extern "C" {

int herald_shmem_team_my_pe(shmem_team_t team, caller it) {
  return boundary(it, [&] { return team != SHMEM_TEAM_INVALID ? team_of(team).comm.rank : -1; });
}

int herald_shmem_team_n_pes(shmem_team_t team, caller it) {
  return boundary(it, [&] { return team != SHMEM_TEAM_INVALID ? team_of(team).size() : -1; });
}

int herald_shmem_team_get_config(shmem_team_t team, long mask, shmem_team_config_t* config,
                                 caller it) {
  return boundary(it, [&] {
    if (team == SHMEM_TEAM_INVALID || (mask & ~SHMEM_TEAM_NUM_CONTEXTS) != 0 ||
        (mask != 0 && config == nullptr))
      return -1;
    const shmem_team_config_t& found = team_of(team).config;
    if (mask != 0) *config = found;
    return 0;
  });
}

int herald_shmem_team_translate_pe(shmem_team_t from, int pe, shmem_team_t to, caller it) {
  return boundary(it, [&] {
    if (from == SHMEM_TEAM_INVALID || to == SHMEM_TEAM_INVALID) return -1;
    const actors::group& members = team_of(from).comm.members;
    return members.contains(pe) ? team_of(to).comm.members.rank_of(members.peer(pe)).value_or(-1)
                                : -1;
  });
}

int herald_shmem_team_split_strided(shmem_team_t parent, int start, int stride, int size,
                                    const shmem_team_config_t* config, long mask,
                                    shmem_team_t* made, caller it) {
  return boundary(it, [&] {
    required(made, "new_team") = SHMEM_TEAM_INVALID;
    if (parent == SHMEM_TEAM_INVALID) return -1;
    team& all = team_of(parent);
    const triplet chosen{start, stride, size};
    if (!agree_on_split(all, chosen, chosen.fits(all) && is_sound(config, mask), it)) return -1;
    *made = split_off(all, chosen, config, mask, 0);
    return 0;
  });
}

int herald_shmem_team_split_2d(shmem_team_t parent, int xrange, const shmem_team_config_t* xconfig,
                               long xmask, shmem_team_t* row, const shmem_team_config_t* yconfig,
                               long ymask, shmem_team_t* column, caller it) {
  return boundary(it, [&] {
    required(row, "xaxis_team") = required(column, "yaxis_team") = SHMEM_TEAM_INVALID;
    if (parent == SHMEM_TEAM_INVALID) return -1;
    team& all = team_of(parent);
    const bool are_sound = xrange > 0 && is_sound(xconfig, xmask) && is_sound(yconfig, ymask);
    if (!agree_on_split(all, {-1, xrange, -1}, are_sound, it)) return -1;
    const int width = std::min(xrange, all.size());
    const int x = all.comm.rank % width;
    const int first = all.comm.rank - x;
    *row = split_off(all, {first, 1, std::min(width, all.size() - first)}, xconfig, xmask, 0);
    *column = split_off(all, {x, width, (all.size() - x - 1) / width + 1}, yconfig, ymask, 1);
    return 0;
  });
}

void herald_shmem_team_destroy(shmem_team_t team, caller it) {
  boundary(it, [&] {
    if (team == SHMEM_TEAM_INVALID) return;
    if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED)
      fail("the team is predefined, and cannot be destroyed");
    team_of(team);
    destroy_contexts_of(team, it);
    teams.remove(team);
  });
}

/// Threads may run collectives on one set at the same time, and only `sync` tells those apart.
shmem_team_t herald_shmem_active_set(int start, int log_stride, int size, const long* sync,
                                     caller it) {
  return boundary(it, [&] {
    const pe_state& own = this_pe();
    const team& world = *lists->world;
    const bool has_stride = log_stride >= 0 && log_stride < 31;
    const triplet chosen{start, has_stride ? 1 << log_stride : 0, size};
    if (!has_stride || !chosen.fits(world)) {
      fail("PE_start {}, logPE_stride {} and PE_size {} make no active set among {} PEs", start,
           log_stride, size, own.size);
    }
    const std::optional<int> rank = chosen.place_of(own.rank);
    if (!rank) fail("this PE is not in the active set");
    const std::int64_t lane =
        own.any_has_many_callers ? own.memory.area_of(sync, sizeof *sync, "pSync").offset : 0;
    const std::scoped_lock lock(lists->mutex);
    shmem_team_t& known = lists->active_sets[{start, chosen.stride, size, lane}];
    if (known == SHMEM_TEAM_INVALID)
      known = add_team(world, chosen, *rank, ~static_cast<std::uint64_t>(lane), "active set");
    return known;
  });
}
}

} // namespace herald::shmem
