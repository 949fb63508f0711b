#include "actors/network/connection_manager/address_book.hpp"

#include "actors/network/connection_manager/address.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "transport/tcp/tcp_transport.hpp"

namespace herald::actors {
namespace {

using peer_record = peer_table::peer_record;

void put_record(std::string& text, const peer_record& member) {
  memory::put(text, member.name);
  memory::put(text, member.range);
  memory::put_list(text, member.addresses);
}

std::vector<peer_record> records_in(std::string_view introduction) {
  std::vector<peer_record> all;
  for (memory::record_reader input(introduction); !input.at_end();) {
    all.push_back({input.take<transport::global_name>(), input.take<peer_record::reach>(),
                   std::string(input.take_text())});
  }
  return all;
}

} // namespace

address_book::address_book(transport::bootstrap& job, const network& net, peer_table& peers,
                           transport::tcp::options options)
    : job_(job), net_(net), peers_(peers), options_(std::move(options)) {}

peer_record address_book::record_of(peer_id peer) {
  if (peer.is_external()) return peers_.record_of(peer);
  const transport::global_name name{peers_.name_job(job_), peer.index};
  if (peer.index == job_.place().rank && !late_address_.empty())
    return {name, peer_record::reach::all_hosts, addresses_for(net_, late_address_)};
  std::string& addresses = address_lists_[peer.index];
  if (addresses.empty()) addresses = job_.addresses_of(peer.index);
  const bool has_listeners = job_.place().spans_hosts && job_.place().size > 1;
  return {name, has_listeners ? peer_record::reach::all_hosts : peer_record::reach::its_host,
          addresses};
}

std::string address_book::names_of(const group& members) {
  const std::scoped_lock lock(mutex_);
  peers_.name_job(job_);
  std::string text;
  for (int rank = 0; rank < members.size(); ++rank)
    memory::put(text, peers_.global_name_of(members.peer(rank)));
  return text;
}

std::string address_book::introduce(const group& members) {
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (int rank = 0; rank < members.size(); ++rank) put_record(text, record_of(members.peer(rank)));
  return text;
}

std::string address_book::without_addresses(std::string_view introduction) {
  std::string text;
  for (const peer_record& each : records_in(introduction))
    put_record(text, {each.name, each.range, {}});
  return text;
}

bool address_book::is_one_job(std::string_view introduction) {
  const std::vector<peer_record> all = records_in(introduction);
  return std::ranges::all_of(
      all, [&](const peer_record& each) { return each.name.job == all[0].name.job; });
}

group address_book::meet(std::string_view introduction) {
  const std::scoped_lock lock(mutex_);
  std::vector<peer_id> members;
  for (const peer_record& each : records_in(introduction)) {
    members.push_back(each.name.job == peers_.name_job(job_)
                          ? peer_id{static_cast<std::uint32_t>(each.name.rank), 0}
                          : peers_.admit(each));
  }
  return group(std::move(members));
}

bool address_book::needs_listeners(std::string_view introduction) {
  const std::vector<peer_record> all = records_in(introduction);
  const auto every = [&](auto test) { return std::ranges::all_of(all, test); };
  return !is_one_job(introduction) && !every([&](const peer_record& each) {
    return each.range == peer_record::reach::all_hosts;
  }) && !every([&](const peer_record& each) {
    return !scope_on(each.addresses).empty() &&
           scope_on(each.addresses) == scope_on(all[0].addresses);
  });
}

void address_book::open_listeners() {
  const std::scoped_lock lock(mutex_);
  if (net_.gateway == route_found::none)
    throw std::runtime_error("HERALD_TRANSPORTS leaves out tcp, and shared memory does not reach");
  if (record_of({job_.place().rank, 0}).range == peer_record::reach::all_hosts) return;
  const auto [listeners, address] =
      transport::tcp::open_listeners(options_, transport::tcp::reach::all_hosts);
  for (const std::shared_ptr<transport::service>& each : listeners) {
    each->for_ranks = true;
    net_.transports[static_cast<std::size_t>(net_.gateway)].open({each, {}});
  }
  late_address_ = address;
}

void address_book::open_to_neighbours() {
  if (job_.place().spans_hosts || scope_on(addresses_for(net_)).empty()) open_listeners();
}

std::uint64_t address_book::context_across_jobs() {
  std::uint64_t bits = 0;
  std::memcpy(&bits, transport::random_block().data(), sizeof bits);
  return across_jobs | bits / context_stride * context_stride;
}

void address_book::watch_over(const communicator& comm) {
  if (comm.context < across_jobs) return;
  peer_table::senders senders{{}, false, comm.listing};
  for (int rank = 0; rank < comm.members.size(); ++rank) {
    if (const peer_id each = comm.members.peer(rank); each.is_external())
      senders.externals.push_back(each);
  }
  senders.are_all = std::ssize(senders.externals) == comm.members.size();
  if (!senders.externals.empty()) peers_.enrol(comm.context, std::move(senders));
}

} // namespace herald::actors
