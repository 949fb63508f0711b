// Herald's ABI against MPICH 5's header for the same standard. MPICH_PREFIX names an installation.

#include <cstdlib>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

bool has_mpich() {
  if (shell("test -f \"$MPICH_PREFIX/include/mpi_abi.h\"").status == 0) return true;
  WARN("SKIPPED: not installed: MPICH_PREFIX does not name an installation of MPICH 5.");
  return false;
}

TEST_CASE("every function is exported twice, and the core uses neither name", "[exports]") {
  const finished result = shell(R"sh(set -e
    grep -hoE '\bP?MPIX?_\w+\(' "$BUILD"/include/mpi{,-ext}.h | grep -v '_function' | tr -d '(' | sort >declared
    nm -D --defined-only "$BUILD/lib/libmpi_abi.so.1" | awk '{print $3}' | sort | diff - declared
    nm -D "$BUILD/lib/libmpi_abi.so.1" | grep -c ' W MPI_Send$'
    nm -D "$BUILD/lib/libherald.so" | grep -cE ' P?MPIX?_'  || true)sh");
  CHECK(result.out == "1\n0\n");
}

TEST_CASE("no function refuses to work, and those that the manual calls limited exist",
          "[every_function]") {
  const finished result = shell(R"sh(set -e
    every_function "$BUILD/include/mpi.h" >outcomes
    grep -vE ' (succeeds|rejects an argument)$' outcomes
    sed -n '/^## Limited/,/^## /p' "$SOURCE/docs/mpi.md" | grep -oE '\bMPI_[A-Z](_?[a-z])\w*' |
      sort -u | comm -23 - <(cut -d ' ' -f 1 outcomes | sort)
    wc -l <outcomes; grep -c succeeds outcomes >&2)sh");
  CHECK(result.out ==
        "MPI_Abort does not return\n"
        "MPI_Init refuses\nMPI_Init_thread refuses\n" // The job is running already.
        "MPI_Abi_set_fortran_booleans refuses\nMPI_Abi_set_fortran_info refuses\n"
        "638\n");
  // The others need a second rank, or arguments that agree with each other.
  CHECK(std::stoi(result.error) >= 500);
}

TEST_CASE("a profiling layer sees the program's calls, and none from inside", "[exports]") {
  const finished result = shell(R"sh(cat >p.c <<'C'
#include <mpi.h>
#include <stdio.h>
int MPI_Barrier(MPI_Comm comm) { puts("barrier"); return PMPI_Barrier(comm); }
int main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }
C
    mpicc p.c && ./a.out)sh");
  CHECK(result.out == "barrier\n");
}

TEST_CASE("a profiler may define MPI_Pready_list as the standard does, or as Open MPI does",
          "[exports]") {
  CHECK(shell(R"sh(set -e; for qualifier in const ''; do
      echo "#include <mpi.h>
        int MPI_Pready_list(int n, $qualifier int list[], MPI_Request r) { return PMPI_Pready_list(n, list, r); }" |
        mpicc -Wall -Werror -x c -fsyntax-only -
    done
    echo '#include <mpi.h>
      int f(const int* a, int* b) { return MPI_Pready_list(1, a, 0) + MPI_Pready_list(1, b, 0); }' |
      mpicc -std=c99 -pedantic -Wall -Werror -x c -fsyntax-only -)sh")
            .status == 0);
}

// One program prints the type and value of every name in either header. It is built with each.
TEST_CASE("every constant, type and prototype agrees with the reference header",
          "[reference_header]") {
  if (!has_mpich()) return;
  const finished result = shell(R"sh(set -e
    ours=$BUILD/include/mpi.h theirs=$MPICH_PREFIX/include/mpi_abi.h
    for header in "$ours" "$theirs"; do cc -E -P -dD -DHERALD_MPI_NO_COMPAT "$header"; done |
      grep -oE '\bP?MPI_\w+' | sort -u |
      grep -vE '^MPI_(ABI_[A-Z][a-z]|H_ABI$|SOURCE$|TAG$|ERROR$|internal$)|_t$' |
      grep -vE 'MPI_P(send|recv)_init_c' >names # The Forum's header has these, and MPICH's has not.
    {
      echo '#include <cstddef>
            #include <cstdio>
            #include <typeinfo>
            #define TYPE(x) std::printf(#x " %s\n", typeid(x).name());
            #define VALUE(x) std::printf(#x " %s %lld\n", typeid(+x).name(), (long long)x);
            int main() {
            VALUE(sizeof(MPI_Status)) VALUE(offsetof(MPI_Status, MPI_SOURCE))
            VALUE(offsetof(MPI_Status, MPI_TAG)) VALUE(offsetof(MPI_Status, MPI_ERROR))'
      sed -E 's/.*[a-z].*/TYPE(&)/; t; s/.*/VALUE(&)/' names
      echo '}'
    } >facts.cpp
    c++ -w -DHERALD_MPI_NO_COMPAT -include "$ours" facts.cpp -o a; ./a >ours
    c++ -w -include "$theirs" facts.cpp -o b; ./b >theirs
    diff ours theirs; wc -l <ours)sh");
  INFO(result.out << result.error);
  REQUIRE(result.status == 0);
  CHECK(std::stoi(result.out) > 1700);
}

TEST_CASE("a binary built against the reference header and library runs on Herald",
          "[reference_binary]") {
  if (!has_mpich()) return;
  const finished result = shell(R"sh(set -e
    mkdir include; ln -s "$MPICH_PREFIX/include/mpi_abi.h" include/mpi.h
    cc -Iinclude "$SOURCE/api/examples/heat.c" -L"$MPICH_PREFIX/lib" -lmpi_abi -lm -o heat
    export LD_LIBRARY_PATH=$BUILD/lib
    ldd heat | grep -c libherald; mpiexec -n 4 ./heat)sh");
  INFO(result.error);
  CHECK_THAT(result.out, Catch::StartsWith("1\n") && Contains("4 ranks") && Contains(": correct"));
}

TEST_CASE("Herald's PMI works with MPICH's, as a client and as a server", "[hydra]") {
  if (!has_mpich()) return;
  const finished result = shell(R"sh(set -e
    export UCX_NET_DEVICES=lo FI_TCP_IFACE=lo FI_SOCKETS_IFACE=lo
    "$MPICH_PREFIX/bin/mpiexec" -launcher fork -hosts 127.0.0.1 -n 3 heat
    cc -I"$MPICH_PREFIX/include" "$SOURCE/api/examples/heat.c" -L"$MPICH_PREFIX/lib" \
       -Wl,-rpath,"$MPICH_PREFIX/lib" -lmpi -lm -o theirs
    mpiexec -n 2 ./theirs)sh");
  INFO(result.error);
  CHECK_THAT(result.out, Contains("3 ranks") && Contains("2 ranks") && !Contains("WRONG"));
}

} // namespace
} // namespace herald::test
