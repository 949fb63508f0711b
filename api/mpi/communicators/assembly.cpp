#include "api/mpi/communicators/assembly.hpp"

#include "actors/collective/algorithms.hpp"
#include "api/mpi/communicators/group.hpp"
#include "api/mpi/dynamic/introductions.hpp"
#include "api/mpi/library.hpp"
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
  const std::uint64_t hash =
      std::hash<std::string>()(fmt::format("{} {}", fingerprint(members), occasion));
  return actors::across_jobs | (hash - hash % actors::channel_count);
}

} // namespace

std::uint64_t fingerprint(const actors::group& members) {
  return std::hash<std::string>()(global_names_of(members));
}

assembly::assembly(const actors::communicator& parent) : team_(parent) {
  if (!parent.is_inter()) return;
  const actors::group& local = parent.own_group();
  const bool leads = is_senior(local.peer(0), parent.members.peer(0));
  first_local_ = leads ? 0 : parent.members.size();
  end_of_local_ = first_local_ + local.size();
  team_ = {leads ? concatenation(local, parent.members) : concatenation(parent.members, local),
           first_local_ + parent.rank, parent.context};
  team_.collectives = parent.collectives;
  team_.failures = parent.failures;
}

assembly::assembly(const actors::group& members, int rank, std::string_view occasion)
    : team_(core().plate().enlist({members, rank, context_of_meeting(members, occasion)},
                                  occasion)) {}

assembly assembly::of_pair(actors::peer_id own, actors::peer_id other, std::string_view occasion) {
  const bool leads = is_senior(own, other);
  return {actors::group(leads ? std::vector{own, other} : std::vector{other, own}), leads ? 0 : 1,
          occasion};
}

template <class Build>
void assembly::run(Build build) {
  plan_.begin(team_);
  build();
  if (!core().perform(current_call, plan_)) fail_halted();
  check();
}

void assembly::check() const {
  if (plan_.result() != actors::outcome::success) throw failure_of(plan_);
}

std::uint64_t assembly::propose_context() const {
  return core().new_context_for(team_.members);
}

std::uint64_t assembly::agree_on_context() {
  std::uint64_t context = rank() == 0 ? propose_context() : 0;
  run([&] { actors::collective::broadcast(plan_, bytes_of_number(context), 0); });
  return context;
}

void assembly::start_agreement(std::uint64_t& context, actors::operation& receipt) {
  plan_.begin(team_);
  actors::collective::broadcast(plan_, bytes_of_number(context), 0);
  core().start(plan_, receipt);
}

std::string assembly::broadcast(std::string text, int root) {
  std::uint64_t length = text.size();
  run([&] { actors::collective::broadcast(plan_, bytes_of_number(length), root); });
  text.resize(length);
  run([&] { actors::collective::broadcast(plan_, bytes_of_text(text), root); });
  return text;
}

std::string assembly::pass(const std::string& text, int to, int from) {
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

void assembly::gather_in_place(const memory::buffer& first) {
  const actors::collective::parts all{first, static_cast<std::ptrdiff_t>(first.size)};
  run([&] { actors::collective::allgather(plan_, std::nullopt, all); });
}

} // namespace herald::mpi
