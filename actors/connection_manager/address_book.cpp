#include "actors/connection_manager/address_book.hpp"

#include "actors/connection_manager/card.hpp"
#include "memory/record_bytes.hpp"
#include "transport/tcp/tcp_transport.hpp"

namespace herald::actors {
namespace {

using passport = roster::passport;

std::vector<passport> passports_in(std::string_view introduction) {
  std::vector<passport> all;
  for (memory::record_reader input(introduction); !input.at_end();) {
    all.push_back({input.take<transport::global_name>(), input.take<passport::reach>(),
                   std::string(input.take_text())});
  }
  return all;
}

} // namespace

address_book::address_book(transport::bootstrap& job, const directory& actors, roster& peers,
                           transport::tcp::options network)
    : job_(job), actors_(actors), roster_(peers), network_(std::move(network)) {}

passport address_book::passport_of(peer_id peer) {
  if (peer.is_foreign()) return roster_.passport_of(peer);
  const transport::global_name name{roster_.name_job(job_), peer.index};
  if (peer.index == job_.place().rank && !late_address_.empty())
    return {name, passport::reach::all_hosts, card_for(actors_, late_address_)};
  std::string& card = cards_[peer.index];
  if (card.empty()) card = job_.card_of(peer.index);
  const bool has_doors = job_.place().spans_hosts && job_.place().size > 1;
  return {name, has_doors ? passport::reach::all_hosts : passport::reach::its_host, card};
}

std::string address_book::names_of(const group& members) {
  const std::scoped_lock lock(mutex_);
  roster_.name_job(job_);
  std::string text;
  for (int rank = 0; rank < members.size(); ++rank)
    memory::put(text, roster_.global_name_of(members.peer(rank)));
  return text;
}

std::string address_book::introduce(const group& members) {
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (int rank = 0; rank < members.size(); ++rank) {
    const passport member = passport_of(members.peer(rank));
    memory::put(text, member.name);
    memory::put(text, member.range);
    memory::put_list(text, member.card);
  }
  return text;
}

group address_book::meet(std::string_view introduction) {
  const std::scoped_lock lock(mutex_);
  std::vector<peer_id> members;
  for (const passport& each : passports_in(introduction)) {
    members.push_back(each.name.job == roster_.name_job(job_)
                          ? peer_id{static_cast<std::uint32_t>(each.name.rank), 0}
                          : roster_.admit(each));
  }
  return group(std::move(members));
}

bool address_book::needs_doors(std::string_view introduction) {
  const std::vector<passport> all = passports_in(introduction);
  const auto every = [&](auto test) { return std::ranges::all_of(all, test); };
  return !every([&](const passport& each) { return each.name.job == all[0].name.job; }) &&
         !every([&](const passport& each) { return each.range == passport::reach::all_hosts; }) &&
         !every([&](const passport& each) {
           return !scope_on(each.card).empty() && scope_on(each.card) == scope_on(all[0].card);
         });
}

void address_book::open_doors() {
  const std::scoped_lock lock(mutex_);
  if (actors_.gateway == route_found::none)
    throw std::runtime_error("HERALD_TRANSPORTS leaves out tcp, and shared memory does not reach");
  if (passport_of({job_.place().rank, 0}).range == passport::reach::all_hosts) return;
  const auto [doors, address] =
      transport::tcp::open_doors(network_, transport::tcp::reach::all_hosts);
  for (const std::shared_ptr<transport::service>& each : doors) {
    each->for_ranks = true;
    actors_.transports[static_cast<std::size_t>(actors_.gateway)].open({each, {}});
  }
  late_address_ = address;
}

void address_book::open_to_neighbours() {
  if (job_.place().spans_hosts || scope_on(card_for(actors_)).empty()) open_doors();
}

std::uint64_t address_book::context_across_jobs() {
  std::uint64_t bits = 0;
  std::memcpy(&bits, transport::tcp::random_block().data(), sizeof bits);
  return across_jobs | bits / channel_count * channel_count;
}

void address_book::watch_over(const communicator& team) {
  if (team.context < across_jobs) return;
  roster::senders senders{{}, false, team.listing};
  for (int rank = 0; rank < team.members.size(); ++rank) {
    if (const peer_id each = team.members.peer(rank); each.is_foreign())
      senders.foreigners.push_back(each);
  }
  senders.are_all = std::ssize(senders.foreigners) == team.members.size();
  if (!senders.foreigners.empty()) roster_.enrol(team.context, std::move(senders));
}

} // namespace herald::actors
