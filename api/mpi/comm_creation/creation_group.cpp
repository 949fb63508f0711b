#include "api/mpi/comm_creation/creation_group.hpp"

#include "actors/protocols/collective/algorithms.hpp"
#include "api/mpi/comm_creation/group_addresses.hpp"
#include "api/mpi/common/library.hpp"
#include "api/mpi/groups/group.hpp"
#include "api/mpi/requests/status.hpp"

namespace herald::mpi {
namespace {

memory::buffer bytes_of_number(const std::uint64_t& number) {
  return memory::buffer::of(&number, sizeof number);
}

memory::buffer bytes_of_text(const std::string& text) {
  return memory::buffer::of(text.data(), text.size());
}

/// An order of processes that is the same in all jobs, as that of their ids is not.
bool is_senior(actors::peer_id one, actors::peer_id other) {
  return fingerprint(actors::group(std::vector{one})) <
         fingerprint(actors::group(std::vector{other}));
}

/// It is as unlikely to be in use as two hashes are to collide. A later meeting for the same reason
/// has the same one, and the order of messages between each two ranks keeps those apart.
std::uint64_t context_of_meeting(const actors::group& members, std::string_view occasion) {
  // A job has a name only once all its ranks have started, and a lone member need not wait for
  // that.
  const std::uint64_t who = members.size() > 1 ? fingerprint(members) : 0;
  const std::uint64_t hash = std::hash<std::string>()(fmt::format("{} {}", who, occasion));
  return actors::across_jobs | (hash - hash % actors::context_stride);
}

} // namespace

std::uint64_t fingerprint(const actors::group& members) {
  return std::hash<std::string>()(global_names_of(members));
}

creation_group::creation_group(const actors::communicator& parent) : core_comm_(parent) {
  if (!parent.is_inter()) return;
  const actors::group& local = parent.own_group();
  const bool leads = is_senior(local.peer(0), parent.members.peer(0));
  first_local_ = leads ? 0 : parent.members.size();
  end_of_local_ = first_local_ + local.size();
  core_comm_ = {leads ? concatenation(local, parent.members) : concatenation(parent.members, local),
                first_local_ + parent.rank, parent.context};
  core_comm_.collectives = parent.collectives;
  core_comm_.failures = parent.failures;
}

creation_group::creation_group(const actors::group& members, int rank, std::string_view occasion)
    : core_comm_(core().identity_page().publish(
          {members, rank, context_of_meeting(members, occasion)}, occasion)) {
  core_comm_.reuses_serials = true;
}

creation_group creation_group::of_pair(actors::peer_id own, actors::peer_id other,
                                       std::string_view occasion) {
  const bool leads = is_senior(own, other);
  return {actors::group(leads ? std::vector{own, other} : std::vector{other, own}), leads ? 0 : 1,
          occasion};
}

template <class Build>
void creation_group::run(Build build) {
  plan_.begin(core_comm_, actors::schedule::origin::communicator);
  build();
  if (!core().perform(current_call, plan_)) fail_halted();
  check();
}

void creation_group::check() const {
  if (plan_.result() != actors::outcome::success) throw failure_of(plan_);
}

std::uint64_t creation_group::propose_context() const {
  return core().new_context_for(core_comm_.members);
}

void creation_group::end_with(const actors::communicator& parent) const {
  core_comm_.failures->aborts.parent_context = parent.context;
}

void creation_group::represent(const actors::group& others) const {
  for (int rank = 0; rank < others.size(); ++rank)
    core_comm_.failures->aborts.represented.push_back(others.peer(rank));
}

std::uint64_t creation_group::agree_on_context() {
  std::uint64_t context = rank() == 0 ? propose_context() : 0;
  run([&] { actors::collective::broadcast(plan_, bytes_of_number(context), 0); });
  confirm(context);
  return context;
}

/// All members must decide alike, and of several jobs only some may keep going.
bool creation_group::needs_confirmation() const {
  for (int rank = 0; rank < size(); ++rank) {
    if (core_comm_.members.peer(rank).is_external()) return true;
  }
  return core().keeps_going();
}

/// If the barrier succeeds anywhere, all have entered it, and so know their contexts.
void creation_group::confirm(std::optional<std::uint64_t> context) {
  if (!needs_confirmation()) return;
  plan_.begin(core_comm_, actors::schedule::origin::communicator);
  actors::collective::barrier(plan_);
  if (!core().perform(current_call, plan_)) fail_halted();
  context ? finish_agreement(*context) : check();
}

void creation_group::start_agreement(std::uint64_t& context, actors::operation& receipt) {
  plan_.begin(core_comm_, actors::schedule::origin::communicator);
  actors::collective::broadcast(plan_, bytes_of_number(context), 0);
  if (needs_confirmation()) actors::collective::barrier(plan_);
  core().start(plan_, receipt);
}

void creation_group::finish_agreement(std::uint64_t context) const {
  if (plan_.result() != actors::outcome::success)
    core().revoke({core_comm_.members, core_comm_.rank, context});
  check();
}

std::string creation_group::broadcast(std::string text, int root) {
  std::uint64_t length = text.size();
  run([&] { actors::collective::broadcast(plan_, bytes_of_number(length), root); });
  text.resize(length);
  run([&] { actors::collective::broadcast(plan_, bytes_of_text(text), root); });
  return text;
}

std::string creation_group::pass(const std::string& text, int to, int from) {
  const auto shift = [&](const memory::buffer& out, const memory::buffer& in) {
    run([&] {
      plan_.receive(in, from);
      plan_.send(out, to);
    });
  };
  std::uint64_t length = 0;
  shift(bytes_of_number(text.size()), bytes_of_number(length));
  std::string received(length, '\0');
  shift(bytes_of_text(text), bytes_of_text(received));
  return received;
}

void creation_group::gather_in_place(const memory::buffer& first) {
  const actors::collective::parts all{first, static_cast<std::ptrdiff_t>(first.size)};
  run([&] { actors::collective::allgather(plan_, std::nullopt, all); });
}

} // namespace herald::mpi
