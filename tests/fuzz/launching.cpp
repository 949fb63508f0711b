// What the launcher and its ranks read: PMI in both directions, and lists of hosts.

#include "api/tools/mpiexec/host_list.hpp"
#include "api/tools/mpiexec/host_names.hpp"
#include "api/tools/mpiexec/pmi_server.hpp"
#include "api/tools/mpiexec/usage_error.hpp"
#include "tests/fuzz/targets.hpp"
#include "transport/bootstrap/spawn_request.hpp"

namespace herald::test::fuzz {
namespace {

void read_order(std::string_view bytes) {
  allowing<std::runtime_error>([&] {
    const std::string again = transport::spawn_request::decode(bytes).encode();
    require(transport::spawn_request::decode(again).encode() == again, "an order changes");
  });
}

void read_as_rank(std::string_view input, transport::pmi::version form) {
  const socket_pair link;
  feed(link.theirs.get(), input);
  transport::pmi::line_reader reader;
  allowing<std::runtime_error>([&] {
    while (reader.fill(link.ours.get())) {
      while (const std::optional<transport::pmi::line> line = reader.next(form)) {
        require(line->text().size() <= transport::pmi::max_line_bytes, "a line is too long");
        line->integer("rc");
        transport::pmi::from_hex(line->find("value").value_or(""));
      }
    }
  });
}

void run_pmi(std::string_view input) {
  launcher::pmi_server server(1, "invitation");
  const memory::descriptor rank = server.add(0, false);
  feed(rank.get(), input);
  server.catch_up(0);
  if (const std::optional<std::string> order = server.take_order(0)) read_order(*order);
  read_order(input);
  read_as_rank(input, transport::pmi::version::one);
  read_as_rank(input, transport::pmi::version::two);
}

std::vector<std::string> sample_pmi() {
  const std::string order =
      transport::spawn_request{{{2, {"a", "b"}, "d", "p", "h", "f"}}, "o", "i"}.encode();
  return {
      "cmd=init pmi_version=1\ncmd=put key=a value=00ff\ncmd=barrier_in\ncmd=get key=a\n"
      "cmd=abort exitcode=3 cause=peer\ncmd=finalize\n",
      "cmd=herald_order part=" + transport::pmi::to_hex(order) + "\ncmd=herald_spawn\n",
      "23    cmd=kvs-get;value=00ff;", order};
}

/// Names go on other programs' command lines, and through `fold_names` to Slurm.
void run_hosts(std::string_view input) {
  std::vector<std::string> names;
  allowing<launcher::usage_error>([&] {
    for (const launcher::host& each : launcher::parse_host_list(input)) {
      const auto is_safe = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || std::string_view("._-").find(char(letter)) != ~0UL;
      };
      require(!each.user.starts_with('-') && std::ranges::all_of(each.user, is_safe),
              "a user's name is not safe");
      require(each.slots <= each.max_slots, "a host has too many slots");
      if (launcher::is_ipv6_address(each.name)) continue;
      require(!each.name.empty() && each.name[0] != '-' && std::ranges::all_of(each.name, is_safe),
              "a host's name is not safe");
      names.push_back(each.name);
    }
  });
  require(names.empty() || launcher::expand_names(launcher::fold_names(names)) == names,
          "folded names expand to others");
}

std::vector<std::string> sample_hosts() {
  return {"a,b:4,r[1-2]n[01-16]:8", "n[8-11,007].x slots=2, n9", "10.0.0.[1-3],n099,n100,n0",
          "me@[fd00::1]:2 max_slots = 4 binding=user:0,1"};
}

} // namespace

const target pmi{"pmi", run_pmi, sample_pmi};
const target hosts{"hosts", run_hosts, sample_hosts};

} // namespace herald::test::fuzz
