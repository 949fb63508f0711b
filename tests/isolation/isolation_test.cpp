#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

#define EACH_MODE GENERATE(as<std::string>{}, "auto", "thread", "manual")
#define EACH_TRANSPORT GENERATE(as<std::string>{}, "shm,tcp", "tcp")

finished launch(const std::string& settings, const std::string& words) {
  return shell("PATH=$BUILD/tests/isolation:$PATH; " + settings + " mpiexec --timeout 25 " + words,
               30);
}

void check_success(const std::string& settings, const std::string& words) {
  const finished job = launch(settings, words);
  INFO(settings << " " << words << "\n" << job.out << job.error);
  CHECK(job.status == 0);
}

bool lacks_namespaces() {
  const bool lacks = shell("unshare -Urpf --mount-proc true").status != 0;
  if (lacks) WARN("SKIPPED: this system does not allow user namespaces.");
  return lacks;
}

TEST_CASE("a forked child has its own copy of allocated memory and of windows", "[fork]") {
  check_success("HERALD_TRANSPORTS=" + EACH_TRANSPORT, "-n 3 isolated fork_memory");
}

TEST_CASE("a fork does not copy memory that was never touched", "[fork]") {
  check_success("", "-n 1 isolated fork_untouched");
}

TEST_CASE("a forked child keeps no socket, and may use their numbers for its own files", "[fork]") {
  check_success("HERALD_METRICS_HTTP=127.0.0.1:0 HERALD_TRANSPORTS=" + EACH_TRANSPORT,
                "-n 2 isolated fork_sockets");
}

TEST_CASE("a forked child keeps no socket that another thread is opening or closing", "[fork]") {
  check_success("", "-n 1 isolated fork_threads");
}

TEST_CASE("a forked child does not hide its parent's death", "[fork]") {
  const finished job =
      launch("HERALD_TRANSPORTS=" + EACH_TRANSPORT, "--keep-going -n 2 isolated fork_die");
  CHECK_THAT(job.out, Contains("rank 1 of the job is out of reach"));
  CHECK(job.status == 0);
}

TEST_CASE("ranks share memory from user and PID namespaces of their own", "[namespaces]") {
  if (lacks_namespaces()) return;
  const std::string mode = EACH_MODE;
  const std::string wrapper = GENERATE("unshare -Ur", "unshare -U", "unshare -Urpf --mount-proc");
  check_success("HERALD_PROGRESS=" + mode, "-n 3 " + wrapper + " isolated share " +
                                               (mode == "thread" ? "no_shm_collectives" : ""));
}

TEST_CASE("a rank in a user namespace shares memory with one outside", "[namespaces]") {
  if (lacks_namespaces()) return;
  check_success("", "-n 1 isolated share : -n 2 unshare -U --map-user=4321 isolated share");
}

TEST_CASE("ranks that are not dumpable share memory", "[namespaces]") {
  if (lacks_namespaces()) return;
  // This user has no privilege that would let it look into such a process.
  check_success("unshare -U --map-user=4321", "-n 3 isolated share undumpable");
}

TEST_CASE("a stopped rank's part is mapped on first use", "[namespaces]") {
  check_success("HERALD_PROGRESS=" + EACH_MODE, "-n 3 isolated stopped");
}

TEST_CASE("a passing shortage of descriptors loses no message", "[descriptors]") {
  const std::string mode = EACH_MODE;
  const std::string work = GENERATE("send", "receive");
  for (const char* spare : {"0", "1", "2"})
    check_success("HERALD_PROGRESS=" + mode,
                  "-n 3 isolated outlast '" + (spare + (" " + work)) + "'");
  check_success("HERALD_TRANSPORTS=tcp HERALD_PROGRESS=" + mode,
                "-n 3 isolated outlast '0 " + work + "'");
}

TEST_CASE("a shared window is made once a shortage of descriptors has passed", "[descriptors]") {
  const std::string who = GENERATE("first", "last");
  check_success("HERALD_TRANSPORTS=" + EACH_TRANSPORT, "-n 3 isolated share_short " + who);
}

TEST_CASE("a link is made once fewer descriptors are on their way", "[descriptors]") {
  if (lacks_namespaces()) return;
  // The limit does not hold for root, unless it is in a namespace.
  check_success("unshare -Ur", "-n 2 isolated in_flight");
}

TEST_CASE("a lasting shortage of descriptors is named to both ranks", "[descriptors]") {
  const std::string sender = GENERATE("0", "1");
  const finished job = launch("HERALD_CONNECT_TIMEOUT=1s HERALD_TRANSPORTS=" + EACH_TRANSPORT,
                              "-n 2 isolated suffer " + sender);
  const std::string cause =
      " process could not make the link within HERALD_CONNECT_TIMEOUT: Too many open files";
  INFO(job.error);
  CHECK_THAT(job.out, Contains("this" + cause) && Contains("its" + cause));
}

} // namespace
} // namespace herald::test
