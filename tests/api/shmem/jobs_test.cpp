// OpenSHMEM jobs as their users meet them: building, errors, hangs and settings.

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/why.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

TEST_CASE("a mistake ends an OpenSHMEM job, and is named with its call", "[shmem]") {
  const auto [scene, call, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"early", "shmem_barrier_all", "called before shmem_init"},
      {"stack", "PE 0: shmem_long_p: dest", "is not symmetric"},
      {"pe", "shmem_long_g", "pe is 2, but the job has PEs 0 to 1"},
      {"end", "shmem_putmem", "reach past the end of the symmetric heap"},
      {"aligned", "shmem_int_atomic_inc", "is not aligned to 4 bytes"},
      {"free", "shmem_free", "is not the start of a block"},
      {"cmp", "shmem_long_wait_until", "cmp is 77"},
      {"unlock", "shmem_clear_lock", "does not hold the lock"},
      {"context", "shmem_ctx_long_p", "ctx has been destroyed"},
      {"sizes", "shmem_malloc", "different sizes, from 8 to 9"},
      {"calls", "barrier", "allreduce"},
  }));
  const finished job = shell("oshrun -np 2 faulty_pe " + scene);
  CHECK(job.status == 1);
  CHECK_THAT(job.error, Contains(call) && Contains(cause));
}

TEST_CASE("a PE's death or its global exit ends those that wait", "[shmem]") {
  const finished killed = shell("oshrun -n 2 faulty_pe death");
  CHECK(killed.status == 128 + 9);
  CHECK_THAT(killed.error, Contains("rank 1") && Contains("SIGKILL"));
  CHECK_THAT(shell("oshrun --keep-going -n 2 faulty_pe death").error,
             Contains("shmem_long_wait_until: rank 1 of the job is out of reach"));
  const finished ended = shell("oshrun -n 2 faulty_pe global_exit");
  CHECK(ended.status == 7);
  CHECK(ended.out == "goodbye\n");
}

TEST_CASE("an exit handler from before shmem_init may still make calls", "[shmem]") {
  const finished job = shell("oshrun -n 2 faulty_pe handler");
  CHECK(job.status == 0);
  CHECK(job.out == "goodbye\ngoodbye\n");
}

TEST_CASE("MPI may be receiving into variables while they become symmetric", "[shmem]") {
  const std::string transports = GENERATE("shm", "tcp");
  CHECK(shell("oshrun -x HERALD_TRANSPORTS=" + transports + " -n 2 faulty_pe receiving").out ==
        "whole\n");
}

TEST_CASE("why names the variable or the lock that a PE waits for", "[shmem]") {
  const std::string transports = GENERATE("shm", "tcp");
  const auto why = [&](const std::string& scene, const std::string& awaited) {
    return shell(why_functions + ("oshrun -x HERALD_TRANSPORTS=" + transports + " -n 2 faulty_pe " +
                                  scene + " & why $! '" + awaited + "'; kill $!; wait"))
        .out;
  };
  CHECK_THAT(why("variable", "Deadlock"),
             Contains("shmem_long_wait_until: for flags+16 to be >= 5, but it is 0") &&
                 Contains("for byte 8 of allocation 2 (64 bytes) to be != 0") &&
                 Contains("hang at faulty_pe.c") && Contains("Deadlock: ranks 0-1"));
  CHECK_THAT(why("locks", "Deadlock"),
             Contains("rank 0 waits for the lock second_lock, which rank 1 holds") &&
                 Contains("0 -> 1 -> 0"));
  CHECK_THAT(why("test", "in vain"), Contains("ranks 0-1 call shmem_long_test again and again"));
}

TEST_CASE("a long wait sleeps until it is woken, by a put or through a pointer", "[shmem]") {
  const auto [transports, scene] = GENERATE(
      table<std::string, std::string>({{"shm", "sleep"}, {"tcp", "sleep"}, {"shm", "pointer"}}));
  CHECK(shell(why_functions +
              ("mkfifo go; oshrun -x HERALD_TRANSPORTS=" + transports + " -n 2 faulty_pe " + scene +
               " <go & exec 3>go; why $! 'to be == 1' >/dev/null; echo >&3; wait"))
            .out == "woken seldom\n");
}

TEST_CASE("symmetric memory may exceed the host's, and takes only what is touched", "[shmem]") {
  CHECK(shell("SHMEM_SYMMETRIC_SIZE=.2t oshrun -n 2 faulty_pe sparse").out == "sparse\nsparse\n");
}

TEST_CASE("no write of another thread is lost while the variables become symmetric", "[shmem]") {
  const finished job = shell("for i in 1 2 3; do faulty_pe writer || exit; done | uniq");
  CHECK(job.out == "0 writes lost\n");
  CHECK(job.error.empty());
}

TEST_CASE("OpenSHMEM's environment variables do what they say, or are refused", "[shmem]") {
  CHECK_THAT(shell("SMA_SYMMETRIC_SIZE=3.1Mb SHMEM_INFO= oshrun -n 2 faulty_pe").out,
             Contains("OpenSHMEM 1.5") && Contains("now 3250586 bytes"));
  CHECK_THAT(shell("SHMEM_DEBUG=1 SHMEM_SYMMETRIC_SIZE=1m SMA_SYMMETRIC_SIZE=x faulty_pe").error,
             Contains("PE 0: 1048576 bytes of heap"));
  const std::string size = GENERATE("", "-1", "nan", "12x", "1e30");
  CHECK_THAT(shell("SHMEM_SYMMETRIC_SIZE=" + size + " faulty_pe").error,
             Contains("shmem_init: SHMEM_SYMMETRIC_SIZE is"));
}

TEST_CASE("PEs that run different programs share the heap, but no variables", "[shmem]") {
  const finished job = shell(R"sh(cat >p.c <<'C'
#include <mpp/shmem.h>
#include <stdio.h>
int variable[COUNT];
int main(void) {
  int* word;
  start_pes(0);
  word = shmalloc(sizeof *word);
  shmem_int_p(word, COUNT, 1 - _my_pe());
  shmem_barrier_all();
  printf("%d\n", *word);
  shmem_barrier_all();
  shmem_int_p(variable, 1, 0);
  return 0;
}
C
    for count in 1 9000; do oshcc -std=c89 -pedantic -Wall -Werror -DCOUNT=$count p.c -o p$count; done
    oshrun -n 1 ./p1 : -n 1 ./p9000 | sort)sh");
  CHECK(job.out == "1\n9000\n");
  CHECK_THAT(job.error, Contains("the PEs run different programs"));
}

TEST_CASE("every routine has a profiling name, and a profiler sees only the program's calls",
          "[shmem]") {
  const finished job = shell(R"sh(set -e
    nm -D --defined-only "$BUILD/lib/libherald_shmem.so" >symbols
    diff <(sed -n 's/.* W /p/p' symbols | sort) <(sed -n 's/.* T //p' symbols | sort)
    cat >p.cpp <<'C'
#include <pshmem.h>
#include <shmemx.h>
#include <cstdio>
void shmem_quiet() { std::puts("quiet"); pshmem_quiet(); }
int main() { shmem_init(); shmem_pcontrol(1); shmem_barrier_all(); shmem_quiet(); shmem_finalize(); }
C
    oshc++ -pedantic -Wall -Werror -no-pie p.cpp; ./a.out; grep -c ' W ' symbols >&2)sh");
  CHECK(job.out == "quiet\n");
  CHECK(std::stoi(job.error) > 1500);
}

} // namespace
} // namespace herald::test
