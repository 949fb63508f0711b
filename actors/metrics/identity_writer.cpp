#include "actors/metrics/identity_writer.hpp"

#include <unistd.h>

#include <cerrno>
#include <set>

#include "actors/network/connection_manager/address.hpp"
#include "transport/bootstrap/host_name.hpp"

namespace herald::actors {
namespace {

using memory::metric;
using memory::metric_kind;

constexpr std::uint32_t name_cells = 16;

enum column : std::size_t { collectives_column, size_column, rank_column, name_column };
constexpr std::array columns{
    metric{"collectives", "Collective operations that this rank has begun on it."},
    metric{"size", "How many ranks it has, in both groups if it joins two.", metric_kind::level},
    metric{"rank", "This rank's place in it.", metric_kind::level},
    metric{"name", "The name that the program gave it.", metric_kind::text, name_cells}};

memory::row_shape communicator_shape(memory::counter_page& page) {
  memory::row_shape shape = page.add_shape("communicator", columns);
  shape.max_rows = 12'000; // That leaves a quarter of the page to peers, which may come later.
  return shape;
}

/// With the ranks 1, 2, 4 and so on away on either side, a tool reaches any rank in a few hops, and
/// gets round those that do not answer. Asking the launcher for all would cost the job's square.
std::set<unsigned> contacts_of(const transport::job_place& place) {
  std::set<unsigned> ranks;
  for (unsigned distance = 1; distance < place.size; distance *= 2)
    ranks.insert(
        {(place.rank + distance) % place.size, (place.rank + place.size - distance) % place.size});
  return ranks;
}

} // namespace

identity_writer::identity_writer(memory::counter_page& page, const transport::job_place& place,
                                 std::string_view label, time_point now)
    : page_(page), communicators_(communicator_shape(page)) {
  change([&] {
    who_.job = place.job;
    who_.label = label;
    who_.host = transport::this_host();
    who_.program = program_invocation_short_name;
    who_.rank = place.rank;
    who_.size = place.size;
    who_.pid = ::getpid();
    who_.started_at_ns = nanoseconds_of(now);
    who_.spans_hosts = place.spans_hosts;
  });
}

template <class Change>
void identity_writer::change(Change apply) {
  const std::scoped_lock lock(mutex_);
  apply();
  page_.post(memory::notice::identity, who_.encode());
}

void identity_writer::await_job(const network& net, transport::bootstrap& job) {
  const transport::job_place& place = job.place();
  std::vector<identity::contact> contacts;
  try {
    if (!job.has_addresses_of(0)) {
      change([&] { who_.now = identity::phase::starting; });
      job.addresses_of(0);
    }
    for (const unsigned rank : place.spans_hosts ? contacts_of(place) : std::set<unsigned>()) {
      if (auto address = gateway_address_in(net, job.addresses_of(rank)))
        contacts.push_back({rank, std::move(*address)});
    }
  } catch (const std::runtime_error&) {
    // The connection manager reports that, if it matters.
  }
  change([&] {
    who_.contacts = std::move(contacts);
    who_.now = identity::phase::running;
  });
}

void identity_writer::mark_running() {
  change([&] { who_.now = identity::phase::running; });
}

void identity_writer::mark_ended() {
  change([&] {
    who_.now = identity::phase::ended;
    who_.contacts.clear(); // The page may now go to a file.
  });
}

void identity_writer::set_one_caller(bool one_caller) {
  change([&] { who_.one_caller = one_caller; });
}

communicator identity_writer::publish(communicator comm, std::string_view name) const {
  comm.listing = page_.add_row(communicators_, std::to_string(comm.context));
  const memory::counter_row& row = *comm.listing;
  const int size = comm.members.size() + (comm.home ? comm.home->size() : 0);
  row[size_column].set(static_cast<std::uint64_t>(size));
  row[rank_column].set(static_cast<std::uint64_t>(comm.rank));
  comm.collectives = {comm.listing, &row[collectives_column].shared()};
  rename(comm, name);
  return comm;
}

void identity_writer::rename(const communicator& comm, std::string_view name) {
  comm.listing->set_text(name_column, name_cells, name);
}

} // namespace herald::actors
