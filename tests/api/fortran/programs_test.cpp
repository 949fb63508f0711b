// The programs beside this file, built for Herald and as binaries for the other MPIs.

#include "tests/launchers/launchers.hpp"

namespace herald::test {
namespace fortran_tests {

using Catch::Contains;

bool has_modules() {
  return can("test -f \"$BUILD/include/mpi_f08.mod\"", "not installed: gfortran.");
}

/// Builds each program with `$fc` and `$cc`, and runs it on 3 ranks with `mpiexec $options`.
std::string results_of(const std::string& setup, const std::string& programs) {
  return alone("set -e; ulimit -c 0; here=$SOURCE/tests/api/fortran; " + setup + R"sh(
    $cc -c "$here/languages.c"; $fc -c "$here/check.f90"
    for program in )sh" +
               programs + R"sh(; do
      $fc "$here/$program" check.o languages.o -o program; mpiexec $options -n 3 ./program
    done)sh")
      .out;
}

std::string passed(int programs) {
  std::string lines;
  while (programs-- > 0) lines += "passed\n";
  return lines;
}

const std::string portable = "include_file.f module_mpi.f90 module_f08.f90";

TEST_CASE("all three bindings work, with no flag and no warning", "[fortran]") {
  if (!has_modules()) return;
  const std::string flags = GENERATE("-O2 -Wall -Werror -Wno-uninitialized", "-no-pie");
  CHECK(results_of("cc=mpicc fc='mpifort " + flags + "'", portable + " sections.f90") == passed(4));
}

TEST_CASE("sessions, large counts and the extensions work", "[fortran]") {
  if (!has_modules()) return;
  CHECK(results_of("cc=mpicc fc=mpifort options=--keep-going", "recent.f90") == passed(1));
}

TEST_CASE("an optimiser knows that a request may use its buffers later", "[fortran]") {
  if (!has_modules()) return;
  const std::string declarations =
      GENERATE("include 'mpif.h'; integer r(2)", "use mpi; integer r(2)",
               "use mpi_f08; type(MPI_Request) r(2)");
  CHECK(alone("echo \"" + declarations + R"sh(" | tr ';' '\n' >a.f90; cat >>a.f90 <<'F'
integer e, i, sent, got, total
call MPI_Init(e); total = 0; got = 0
call MPI_Send_init(sent, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, r(1), e)
call MPI_Recv_init(got, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, r(2), e)
do i = 1, 4
  sent = i; call MPI_Startall(2, r, e); call MPI_Waitall(2, r, MPI_STATUSES_IGNORE, e)
  total = total + got
end do
print '(i0)', total; call MPI_Finalize(e); end
F
    mpifort -O3 a.f90 && ./a.out)sh")
            .out == "10\n");
}

TEST_CASE("a file that declares an MPI routine itself gets mpif.h with no interfaces",
          "[fortran]") {
  if (!has_modules()) return;
  CHECK(alone(R"sh(set -e
    printf '      %s\n' "include 'mpif.h'" 'external one,' >a.f; printf '     $ MPI_BCAST\n      end\n' >>a.f
    printf '%s\n' "include 'mpif.h'" 'external :: one, &' 'mpi_bcast' 'end' >b.f90
    printf '%s\n' "include 'mpif.h'" 'integer mpi_put; end' >c.f90
    mpifort -c a.f; mpif90 -c b.f90; mpif77 --implicit-interfaces -c c.f90)sh")
            .status == 0);
}

TEST_CASE("an interface refuses what does not fit it", "[fortran]") {
  if (!has_modules()) return;
  const auto [binding, right, wrong] = GENERATE(table<std::string, std::string, std::string>({
      {"include 'mpif.h'", "MPI_Bcast(x, 1, 0, 0, 0, e)", "MPI_Bcast(x, 1, 0, 0, 0)"},
      {"include 'mpif.h'", "MPI_Sizeof(x, e, e)", "MPI_Sizeof(x, x, e)"},
      {"use mpi", "MPI_Bcast(x, 1, 0, 0, 0, e)", "MPI_Bcast(x, x, 0, 0, 0, e)"},
      {"use mpi_f08", "MPI_Barrier(MPI_COMM_SELF)", "MPI_Barrier(MPI_INTEGER)"},
  }));
  const auto compiles = [&](const std::string& call) {
    return alone("printf '%s\\n' \"" + binding + "\" 'integer e; real x' 'call " + call +
                 "; end' >a.f90; mpifort -std=f2008 -c a.f90")
               .status == 0;
  };
  CHECK(compiles(right));
  CHECK(!compiles(wrong));
}

TEST_CASE("profilers in Fortran and in C each see a call once", "[fortran]") {
  if (!has_modules()) return;
  CHECK(alone(R"sh(set -e; cat >main.f90 <<'F'
subroutine MPI_Bcast(buffer, n, type, root, comm, e)
  include 'mpif.h'
  integer buffer(*), n, type, root, comm, e
  print '(a)', 'Fortran'
  call PMPI_Bcast(buffer, n, type, root, comm, e)
end
program main
  use mpi_f08, only: MPI_Init, MPI_Finalize, MPI_Barrier, PMPI_Barrier, MPI_COMM_SELF, MPI_INTEGER
  integer x(1), e
  call MPI_Init; call MPI_Barrier(MPI_COMM_SELF); call PMPI_Barrier(MPI_COMM_SELF)
  call MPI_Bcast(x, 1, MPI_INTEGER%MPI_VAL, 0, MPI_COMM_SELF%MPI_VAL, e); call MPI_Finalize
end
F
    echo '#include <mpi.h>
      #include <stdio.h>
      int MPI_Barrier(MPI_Comm comm) { puts("C"); return PMPI_Barrier(comm); }
      int MPI_Bcast(void* b, int n, MPI_Datatype t, int r, MPI_Comm c) { return puts("twice"); }' |
      mpicc -shared -fPIC -x c - -o libseen.so
    mpifort main.f90 -Wl,--no-as-needed ./libseen.so; mpiexec -n 1 ./a.out | sort)sh")
            .out == "C\nFortran\n");
}

TEST_CASE("binaries for Debian's MPICH run in all three bindings", "[fortran_abi]") {
  if (!can("type mpifort.mpich", "not installed: libmpich-dev.")) return;
  CHECK(results_of("cc=mpicc.mpich fc='mpifort.mpich -w' options='--abi mpich'",
                   portable + " sections.f90") == passed(4));
}

TEST_CASE("binaries for Open MPI 4.1 run in all three bindings, with no option", "[fortran_abi]") {
  if (!can("type mpifort.openmpi", "not installed: libopenmpi-dev.")) return;
  CHECK(results_of("cc=mpicc.openmpi fc='mpifort.openmpi -w -fallow-argument-mismatch -no-pie'",
                   portable) == passed(3));
}

TEST_CASE("binaries for Open MPI 5 and MPICH 5 run, whatever their RPATH", "[fortran_abi]") {
  if (!can(
          "type gfortran \"$OPENMPI_PREFIX/bin/prterun\" \"$MPICH_PREFIX/bin/mpicc\"",
          "not installed: gfortran, or MPICH 5 and Open MPI 5 in MPICH_PREFIX and OPENMPI_PREFIX."))
    return;
  const std::string compilers = R"sh(options='--abi auto' cc="cc -I$prefix/include"
    build() {
      gfortran -w -fallow-argument-mismatch -I"$prefix/include" "$@" -L"$prefix/lib" $libraries \
        -Wl,--disable-new-dtags,--allow-shlib-undefined,-rpath,"$prefix/lib"
    }; fc=build)sh";
  CHECK(results_of("prefix=$OPENMPI_PREFIX libraries='-lmpi_usempif08 -lmpi_usempi_ignore_tkr "
                   "-lmpi_mpifh -lmpi'; " +
                       compilers,
                   portable) == passed(3));
  // This gfortran cannot read its modules.
  CHECK(results_of("prefix=$MPICH_PREFIX libraries='-lmpifort -lmpi'; " + compilers,
                   "include_file.f") == passed(1));
}

} // namespace fortran_tests
} // namespace herald::test
