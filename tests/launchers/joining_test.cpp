// One binary joins its job under every launcher.

#include <array>

#include "memory/os/descriptor.hpp"
#include "tests/launchers/launchers.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/pmi_wire.hpp"
#include "transport/bootstrap/process_mapping.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// What holds under any launcher that starts three ranks on one host with the command `launch`.
void check_joining(finished (*run)(const std::string&), const std::string& launch) {
  const std::string places =
      "0/3 program 0, 3 here, local\n1/3 program 0, 3 here, local\n2/3 program 0, 3 here, local\n";
  const finished jobs = run("launch() { " + launch + R"sh( "$@"; }
    for mode in once together again vanish; do launch member $mode | sort; echo "$mode: $?"; done
    launch scenario; echo "MPI: $?"
    launch member abort >&2 || echo aborted
    launch scenario crash >&2 || echo crashed)sh");
  CHECK(jobs.out == places + "once: 0\n" + places + "together: 0\n" + places + "again: 0\n" +
                        places + "vanish: 0\nMPI: 0\naborted\ncrashed\n");
  CHECK_THAT(jobs.error, !Contains("secret"));
}

TEST_CASE("ranks join under Herald's mpiexec", "[own]") {
  check_joining(alone, "ulimit -c 0; mpiexec --hosts localhost -n 3");
  CHECK(alone("mpiexec --hosts localhost -n 2 member too_late").status == 0);
  CHECK(alone("member").out == "0/1 program 0, 1 here, local\n");
}

TEST_CASE("ranks join under Hydra", "[hydra]") {
  if (!has_hydra()) return;
  check_joining(with_hydra, "ulimit -c 0; mpiexec.hydra -hosts 127.0.0.1 -n 3");
  CHECK(with_hydra("mpiexec.hydra -hosts 127.0.0.1 -n 2 member abort").status == 42);
  CHECK(with_hydra("mpiexec.hydra -hosts 127.0.0.2:2,127.0.0.3 -n 2 member : -n 1 member | sort")
            .out ==
        "0/3 program 0, 2 here, spread\n1/3 program 0, 2 here, spread\n"
        "2/3 program 1, 1 here, spread\n");
}

TEST_CASE("a rank's last words are kept though Hydra is slow to read them", "[hydra]") {
  if (!has_hydra()) return;
  const finished jobs = with_hydra(R"sh(start() { mpiexec.hydra -hosts 127.0.0.1 "$@"; echo $?; }
    start -n 2 scenario abort_unheard
    export MPIEXEC_MAPPING_0='1(vector,0)' MPIEXEC_PLAN_0='  0'
    start -n 1 sh -c 'kill -STOP $PPID; { sleep 0.1; kill -CONT $PPID; } &
                      exec mpiexec --rank-of-hydra -n=1 no-such-program')sh");
  CHECK(jobs.out == "last words\n42\n127\n");
  CHECK_THAT(jobs.error, Contains("cannot run no-such-program"));
}

TEST_CASE("without Hydra's variable, its mapping says who shares a host", "[hydra]") {
  if (!has_hydra()) return;
  CHECK(with_hydra("mpiexec.hydra -hosts 127.0.0.2,127.0.0.3 -n 3 env -u MPI_LOCALNRANKS member |"
                   "sort")
            .out ==
        "0/3 program 0, 2 here, spread\n1/3 program 0, 1 here, spread\n"
        "2/3 program 0, 2 here, spread\n");
}

TEST_CASE("what Hydra cannot do is explained", "[hydra]") {
  if (!has_hydra()) return;
  CHECK_THAT(with_hydra("mpiexec.hydra -hosts 127.0.0.1 -n 2 member too_late").error,
             Contains("join its job only once"));
  CHECK_THAT(with_hydra("mpiexec.hydra -hosts 127.0.0.1 -pmi-port -n 2 member").error,
             Contains("without -pmi-port"));
}

TEST_CASE("ranks join under PRRTE", "[prrte]") {
  if (!has_prrte()) return;
  check_joining(with_prrte, "ulimit -c 0; prterun -n 3");
  CHECK(with_prrte("prterun -n 2 member abort").status == 42);
  CHECK(with_prrte("prterun -n 1 member : -n 1 sh -c 'member; true' | sort").out ==
        "0/2 program 0, 2 here, local\n1/2 program 1, 2 here, local\n");
}

TEST_CASE("a rank that cannot reach its PMIx server does not run alone", "[prrte]") {
  if (!has_prrte()) return;
  const finished job = with_prrte("prterun -n 2 unshare -n sh -c 'ip link set lo up; member'");
  CHECK(job.status != 0);
  CHECK_THAT(job.out, !Contains("program"));
  CHECK_THAT(job.error, Contains("cannot reach the launcher"));
}

TEST_CASE("ranks join under srun", "[slurm]") {
  if (!has_slurm()) return;
  const std::string srun = "srun --mpi=" + GENERATE(as<std::string>(), "pmi2", "pmix");
  check_joining(with_slurm, "ulimit -c 0; " + srun + " -N 1 -n 3");
  CHECK(with_slurm(srun + " -N 2 -n 3 -m cyclic member again | sort").out ==
        "0/3 program 0, 2 here, spread\n1/3 program 0, 1 here, spread\n"
        "2/3 program 0, 2 here, spread\n");
}

TEST_CASE("in a step with no PMI, only a lone task or an inner launcher's ranks run", "[slurm]") {
  if (!has_slurm()) return;
  const finished jobs = with_slurm(R"sh(srun --mpi=none -n 2 member || echo refused
    srun --mpi=none -n 1 member
    for mpi in pmi2 pmix; do srun --mpi=$mpi -n 1 mpiexec -n 2 member | sort; done)sh");
  const std::string inner = "0/2 program 0, 2 here, local\n1/2 program 0, 2 here, local\n";
  CHECK(jobs.out == "refused\n0/1 program 0, 1 here, local\n" + inner + inner);
  CHECK_THAT(jobs.error, Contains("give srun --mpi=pmi2 or --mpi=pmix"));
}

TEST_CASE("a rank outside its launcher's network namespace counts as remote", "[namespaces]") {
  if (!has_namespaces()) return;
  CHECK(alone("mpiexec --hosts localhost member : unshare -rn member | sort").out ==
        "0/2 program 0, 2 here, local\n1/2 program 1, 2 here, spread\n");
}

TEST_CASE("a launcher that cannot be talked to is never taken for none", "[own]") {
  const auto [setting, words] = GENERATE(table<std::string, std::string>({
      {"PMI_RANK=3", "cannot talk to"},
      {"PALS_RANKID=0", "cannot talk to"},
      {"PMI_FD=0 PMI_RANK=0 PMI_SIZE=2", "PMI_FD=0 is not a socket"},
      {"PMIX_RANK=0 LD_LIBRARY_PATH=$PWD", "libpmix cannot be loaded"},
  }));
  const finished job = alone(": >libpmix.so.2; " + setting + " member");
  CHECK(job.status == 1);
  CHECK_THAT(job.error, Contains(words));
}

TEST_CASE("a card that the launcher cannot take is not quoted", "[own]") {
  const auto [limit, words] = GENERATE(table<std::string, std::string>({
      {"1024", "refused \"cmd=put\" with code -1"},
      {"256", "carries at most 255"},
  }));
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  const memory::descriptor launcher(ends[0]);
  const memory::descriptor rank(ends[1]);
  transport::pmi::send_line(launcher.get(),
                            "cmd=response_to_init\ncmd=maxes vallen_max=" + limit +
                                "\ncmd=my_kvsname\ncmd=appnum\ncmd=put_result rc=-1 msg=secret");
  const finished job = alone(
      "PMI_RANK=0 PMI_SIZE=1 MPI_LOCALNRANKS=1 PMI_FD=" + std::to_string(rank.get()) + " member");
  CHECK_THAT(job.error, Contains(words) && !Contains("secret"));
}

TEST_CASE("the launcher's complaint about a request quotes none of its values", "[own]") {
  const finished job =
      alone("mpiexec -n 1 bash -c 'echo cmd=putt value=secret >&$PMI_FD; sleep 9'");
  CHECK_THAT(job.error, Contains("cmd=putt") && !Contains("secret"));
}

TEST_CASE("a process mapping repeats until all ranks are placed", "[own]") {
  using transport::ranks_beside;
  CHECK(ranks_beside(0, 8, "(vector,(0,2,4))") == 4U);
  CHECK(ranks_beside(0, 8, "(vector,(0,1,2),(1,1,1))") == 6U);
  CHECK(ranks_beside(5, 8, "(vector,(0,1,2),(1,1,1))") == 2U);
  CHECK(ranks_beside(0, 3, "(vector,(0,2,1),0)") == 2U);
  CHECK(ranks_beside(0, 8, "(vector,(0,4000000000,4000000000))") == 8U);
  CHECK(transport::hosts_in("(vector,[(0,2,1)]x3)", 6) == std::vector<int>{0, 1, 0, 1, 0, 1});
  CHECK(transport::hosts_in("(vector,[0x2,[1]x2]x2,2)", 9) ==
        std::vector<int>{0, 0, 1, 1, 0, 0, 1, 1, 2});
  CHECK(ranks_beside(0, 8, "(vector,[[0]x4000000000]x4000000000)") == 8U);
  CHECK(transport::hosts_in("(vector,(0,2,2),5)", 7) == std::vector<int>{0, 0, 1, 1, 5, 0, 0});
  for (const char* malformed : {"", "(vector)", "(vector,(0,1,0))", "(vector,(0,1,2),(1,"})
    CHECK(!ranks_beside(0, 8, malformed));
}

TEST_CASE("a large job's hosts are found with few questions, unless they are irregular", "[own]") {
  constexpr unsigned size = 100'000;
  constexpr unsigned hosts = 782;
  using placement = unsigned (*)(unsigned);
  const auto [host_of, is_regular] = GENERATE(table<placement, bool>(
      {{[](unsigned rank) { return rank / 128; }, true},
       {[](unsigned rank) { return rank % hosts; }, true},
       {[](unsigned rank) { return rank / 4 % hosts; }, true},
       {[](unsigned rank) { return rank < 64'000 ? rank / 128 : 500 + (rank - 64'000) / 127; },
        false}}));
  unsigned questions = 0;
  const std::vector<int> found = transport::hosts_by_asking(
      [&, host_of = host_of](unsigned rank) {
        ++questions;
        return host_of(rank);
      },
      size, hosts);
  std::vector<int> expected;
  expected.reserve(size);
  for (unsigned rank = 0; rank < size; ++rank) expected.push_back(static_cast<int>(host_of(rank)));
  CHECK((found == expected));
  CHECK((questions < 200) == is_regular);
}

} // namespace
} // namespace herald::test
