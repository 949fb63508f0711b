#include "api/shmem/contexts.hpp"

#include <set>

#include "api/mpi/common/handle_table.hpp"
#include "api/shmem/teams.hpp"

namespace herald::shmem {
namespace {

struct context {
  shmem_team_t team;
  actors::group members;
};

constinit mpi::handle_table<shmem_ctx_t, context> contexts;

std::mutex contexts_mutex;

/// The mutex guards it. It is never destroyed, since the last PE may finalize after `main`.
std::set<std::pair<shmem_team_t, shmem_ctx_t>>& contexts_by_team() {
  static auto& all = *new std::set<std::pair<shmem_team_t, shmem_ctx_t>>;
  return all;
}

const context& context_of(shmem_ctx_t ctx) {
  const context* const found = contexts.find(ctx);
  if (found == nullptr) {
    fail("ctx {}", ctx == SHMEM_CTX_INVALID ? "is SHMEM_CTX_INVALID"
                                            : "has been destroyed, or was never a valid handle");
  }
  return *found;
}

} // namespace

int pe_in_team_context(shmem_ctx_t ctx, int pe) {
  if (ctx == SHMEM_CTX_DEFAULT)
    fail("pe is {}, but the job has PEs 0 to {}", pe, this_pe().size - 1);
  const actors::group& members = context_of(ctx).members;
  if (!members.contains(pe))
    fail("pe is {}, but the context's team has PEs 0 to {}", pe, members.size() - 1);
  return static_cast<int>(members.peer(pe).index);
}

void destroy_contexts_of(shmem_team_t team, caller it) {
  auto& all = contexts_by_team();
  std::unique_lock lock(contexts_mutex);
  bool had_any = false;
  for (auto next = all.lower_bound({team, SHMEM_CTX_INVALID});
       next != all.end() && next->first == team; next = all.erase(next))
    had_any = contexts.remove(next->second);
  lock.unlock();
  if (had_any) quiet(it);
}

void close_contexts() {
  contexts.clear();
  contexts_by_team().clear();
}

extern "C" {

int herald_shmem_ctx_create(shmem_team_t team, long options, shmem_ctx_t* made, caller it) {
  return boundary(it, [&] {
    required(made, "ctx") = SHMEM_CTX_INVALID;
    constexpr long known = SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE;
    if (team == SHMEM_TEAM_INVALID || (options & ~known) != 0) return -1;
    const actors::group& members = team_of(team).comm.members;
    try {
      *made = contexts.add(context{team, members}).handle;
    } catch (const std::exception&) {
      return -1; // There is no memory, or no handle.
    }
    const std::scoped_lock lock(contexts_mutex);
    contexts_by_team().emplace(team, *made);
    return 0;
  });
}

void herald_shmem_ctx_destroy(shmem_ctx_t ctx, caller it) {
  boundary(it, [&] {
    if (ctx == SHMEM_CTX_INVALID) return;
    if (ctx == SHMEM_CTX_DEFAULT) fail("ctx is SHMEM_CTX_DEFAULT, which cannot be destroyed");
    quiet(it);
    const std::scoped_lock lock(contexts_mutex);
    contexts_by_team().erase({context_of(ctx).team, ctx});
    contexts.remove(ctx);
  });
}

int herald_shmem_ctx_get_team(shmem_ctx_t ctx, shmem_team_t* team, caller it) {
  return boundary(it, [&] {
    required(team, "team") = ctx == SHMEM_CTX_INVALID   ? SHMEM_TEAM_INVALID
                             : ctx == SHMEM_CTX_DEFAULT ? SHMEM_TEAM_WORLD
                                                        : context_of(ctx).team;
    return ctx == SHMEM_CTX_INVALID ? -1 : 0;
  });
}
}

} // namespace herald::shmem
