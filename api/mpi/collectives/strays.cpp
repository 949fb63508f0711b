#include "api/mpi/collectives/strays.hpp"

#include "actors/protocols/collective/stamp.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi {
namespace {

std::optional<failure> stray_on(const comm_ref& comm) {
  const actors::communicator& ranks = comm->core_comm;
  // A rank of another job, or of a session's communicator, may have more collectives to come.
  if (comm->origin || ranks.is_inter() || ranks.members.has_externals() || *ranks.collectives == 0)
    return std::nullopt;
  actors::operation look;
  look.kind = actors::action::try_probe;
  ranks.expect(look, actors::any_source, 0, ~std::uint64_t{0}, actors::subcontext::collectives);
  if (!core().perform(current_call, look) || look.result != actors::outcome::success)
    return std::nullopt;
  const actors::stamp::reading said(look.bits, look.size, 0);
  const bool is_readable = ranks.members.size() <= actors::stamp::root_mask + 1;
  if (!said.signature.has_root() || actors::stamp::news_in(look.bits) != actors::outcome::success)
    return std::nullopt;
  return failure(
      MPI_ERR_NOT_SAME,
      fmt::format("the ranks' calls did not match: this rank never took what {} sent in collective "
                  "{} on {}, so its own call had another root, or was another call",
                  is_readable
                      ? fmt::format("rank {}, which called {},", look.source,
                                    said.signature.text(actors::collective_signature::wording::mpi,
                                                        said.is_size_rough))
                      : "another",
                  look.bits & actors::stamp::serial_mask,
                  comm->name.empty() ? "a communicator" : comm->name),
      comm);
}

} // namespace

std::optional<failure> find_stray_collective_message() {
  const auto is_unfinished_task = [](const request& each) {
    return each.how == request::style::task && !each.work.settled();
  };
  if (core().failed().size() != 0 || requests.has(is_unfinished_task)) return std::nullopt;
  core().poll();
  std::optional<failure> found;
  for_each_communicator([&](const comm_ref& each) {
    if (!found) found = stray_on(each);
  });
  return found;
}

} // namespace herald::mpi
