// Starting binaries that were built for other MPIs.

#include "tests/launchers/launchers.hpp"
#include "tests/support/why.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// `build NAME SONAME [FLAG...]` makes a program for MPICH's ABI, or for Open MPI's. Its RPATH
/// leads to a library with that soname, which is no MPI. With an argument, its ranks wait for each
/// other for good.
const std::string foreign = R"sh(
cat >decoy.c <<'C'
int MPI_Init() { __builtin_abort(); } int MPI_Finalize() { return 1; } int MPI_Recv() { return 1; }
int MPI_Allreduce() { return 1; } char ompi_mpi_comm_world[512], ompi_mpi_int[512], ompi_mpi_op_sum[2048];
C
cat >main.c <<'C'
#include <stdio.h>
int MPI_Init(), MPI_Finalize(), MPI_Allreduce(), MPI_Recv();
extern char ompi_mpi_comm_world[512], ompi_mpi_int[512], ompi_mpi_op_sum[2048];
int main(int argc, char** argv) {
#ifdef OPEN
  void *world = ompi_mpi_comm_world, *integer = ompi_mpi_int, *sum = ompi_mpi_op_sum;
  long in_place = 1, any_source = -1, ignore = 0;
#else
  long world = 0x44000000, integer = 0x4c000405, sum = 0x58000003;
  long in_place = -1L, any_source = -2, ignore = 1;
#endif
  int ranks = 1;
  MPI_Init(&argc, &argv);
  MPI_Allreduce(in_place, &ranks, 1, integer, sum, world);
  if (argc > 1) MPI_Recv(&ranks, 1, integer, any_source, 42, world, ignore);
  printf("%d\n", ranks);
  return MPI_Finalize();
}
C
build() {
  [[ $2 != *.40 ]] || set -- "$@" -DOPEN
  cc -w -shared -fPIC decoy.c -Wl,-soname,$2 -o $2
  cc -w main.c -Wl,--no-as-needed ./$2 "${@:3}" -Wl,--disable-new-dtags,-rpath,"$PWD",-z,now -o $1
}
)sh";

finished with_foreign(const std::string& script) {
  finished result = shell("set -e; ulimit -c 0" + foreign + script);
  UNSCOPED_INFO(result.error);
  return result;
}

bool has_mpi4py() {
  return can("\"$PYTHON_PREFIX/bin/python\" -c 'import mpi4py'",
             "not installed: PYTHON_PREFIX does not name a Python with mpi4py for MPICH.");
}

TEST_CASE("a binary for MPICH runs on Herald under each soname, whatever its RPATH", "[abi]") {
  CHECK(with_foreign(R"sh(cmake --install "$BUILD" --prefix first >/dev/null; mv first moved
    for name in mpi mpich mpifort mpichfort; do
      build $name lib$name.so.12; moved/bin/mpiexec --abi mpich -n 2 ./$name | uniq
    done
    find moved -name '*.so.12' -printf '%h\n' | uniq)sh")
            .out == "2\n2\n2\n2\nmoved/lib/herald/mpich\n");
}

TEST_CASE("a binary for Open MPI needs no option, and --abi auto takes any", "[abi]") {
  CHECK(with_foreign(R"sh(build open libmpi.so.40; build theirs libmpi.so.12
    for option in '' '--abi openmpi' '--abi mpich'; do mpiexec $option -n 2 ./open | uniq; done
    mpiexec --abi auto ./open : ./theirs : env A=1 ./open | uniq
    for abi in openmpi mpich; do
      mpiexec --abi $abi -n 2 sh -c "exec ./$([ $abi = mpich ] && echo theirs || echo open)" | uniq
    done)sh")
            .out == "2\n2\n2\n3\n2\n2\n");
}

TEST_CASE("an MPI that only a program's libraries or a script's program need is found", "[abi]") {
  CHECK(with_foreign(R"sh(mkdir bin lib; echo 'int run(); int main() { return run(1, 0); }' >host.c
    for soname in libmpi.so.40 libmpi.so.12; do
      rm -f lib/*; build lib/libsolver.so $soname -shared -fPIC -Dmain=run; mv $soname lib
      cc host.c -Llib -lsolver -Wl,--disable-new-dtags,-rpath,'$ORIGIN/../lib' -o bin/host
      mpiexec --abi auto -n 2 bin/host | uniq
      cc -w main.c $([ $soname = libmpi.so.12 ] || echo -DOPEN) lib/$soname -o no_rpath
      mpiexec --abi auto -n 3 sh -c 'LD_PRELOAD= exec ./no_rpath' | uniq
    done)sh")
            .out == "2\n3\n2\n3\n");
}

TEST_CASE("a profiler gets the calls however it is loaded, or is told why not", "[abi]") {
  const std::string soname = GENERATE("libmpi.so.12", "libmpi.so.40");
  const finished job = with_foreign("soname=" + soname + R"sh(; build plain $soname
    echo 'int puts(const char*), PMPI_Finalize(); int MPI_Finalize() { puts("seen"); return PMPI_Finalize(); }' |
      cc -w -shared -fPIC -x c - -x none -Wl,--no-as-needed ./$soname -o libseen.so
    cc -w main.c $([ $soname = libmpi.so.12 ] || echo -DOPEN) -L. -lseen ./$soname \
      -Wl,--disable-new-dtags,--allow-shlib-undefined,-rpath,"$PWD" -o linked
    mpiexec --abi auto -n 1 ./linked; mpiexec --abi auto -n 1 env LD_PRELOAD=$PWD/libseen.so ./plain
    build late.so $soname -shared -fPIC -Dmain=run -L. -lseen
    echo '#include <dlfcn.h>
      int main() { return ((int (*)())dlsym(dlopen("./late.so", RTLD_NOW), "run"))(1, 0); }' |
      cc -x c - -Wl,-rpath,"$PWD" -o opener
    mpiexec --abi auto -n 1 ./opener)sh");
  CHECK(job.out == "1\nseen\n1\nseen\n1\n");
  CHECK_THAT(job.error, Contains("libseen.so wraps MPI's functions, but was loaded too late"));
}

TEST_CASE("a program whose table of sections is damaged is left to the loader", "[abi]") {
  CHECK(with_foreign(R"sh(build a libmpi.so.12
    printf '\377\377\377\177' | dd of=a bs=1 seek=40 conv=notrunc status=none
    mpiexec --abi mpich -n 1 ./a)sh")
            .out == "1\n");
}

TEST_CASE("programs for both ABIs make one job, and a profiler stays in front", "[abi]") {
  const finished job = with_foreign(R"sh(build theirs libmpi.so.12
    echo '#include <mpi.h>
      int main() { int one = 1; MPI_Init(0, 0);
        MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); MPI_Finalize(); }' |
      mpicc -x c - -o ours
    echo 'int puts(const char*), PMPI_Finalize(); int MPI_Finalize() { puts("seen"); return PMPI_Finalize(); }' |
      cc -w -shared -fPIC -x c - -o p.so
    mpiexec --abi mpich -n 2 ./ours : -env LD_PRELOAD $PWD/p.so ./theirs)sh");
  CHECK(job.out == "3\nseen\n");
}

TEST_CASE("a spawned program gets the libraries for its own ABI, or is refused", "[abi]") {
  const finished job = with_foreign(R"sh(build theirs libmpi.so.12; build open libmpi.so.40
    echo '#include <mpi.h>
      int main(int argc, char** argv) { MPI_Comm children; MPI_Init(0, 0);
        MPI_Comm_spawn(argv[1], 0, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &children, 0);
        MPI_Finalize(); }' | mpicc -x c - -o parent
    mpiexec --abi mpich -n 1 ./parent ./theirs
    mpiexec -n 1 ./parent ./theirs || mpiexec -n 1 ./parent ./open)sh");
  CHECK(job.out == "2\n2\n2\n2\n");
  CHECK_THAT(job.error, Contains("only with --abi mpich"));
}

TEST_CASE("--abi beats the RPATH of a binary for the standard ABI, and lets ASan start", "[abi]") {
  CHECK(with_foreign(R"sh(build a libmpi.so.12 -fsanitize=address
    ASAN_OPTIONS=detect_leaks=0 mpiexec --abi mpich -n 2 ./a
    sed -i 's/= 0x44000000/= 0x101/; s/= 0x4c000405/= 0x209/; s/= 0x58000003/= 0x21/; s/-1L/1L/' main.c
    build a libmpi_abi.so.1
    for abi in standard mpich; do mpiexec --abi $abi -n 1 ./a; done)sh")
            .out == "2\n2\n1\n1\n");
}

TEST_CASE("a program that cannot run is refused with the reason", "[abi]") {
  const auto [script, status, words] = GENERATE(table<std::string, int, std::string>({
      {"build a libmpi.so.20; mpiexec -n 2 ./a", 126, "./a needs libmpi.so.20, an MPI whose ABI"},
      {"build a libmpi.so.12; PATH=.:$PATH mpiexec --abi openmpi a", 126, "only with --abi mpich"},
      {"build a libmpi.so.40 -DOPEN -shared -fPIC; mv a liba.so; cc liba.so -Wl,-rpath,$PWD -o a; "
       "mpiexec --abi mpich -n 2 ./a",
       62, "has loaded libmpi.so.40, which has another ABI; run it with --abi openmpi"},
      {"cc -w -DMPI_Init=PMPI_Init main.c decoy.c -o a; mpiexec --abi mpich ./a", 126,
       "linked into it"},
      {"build a libmpi.so.12; mpiexec heat : ./a", 126, "only with --abi mpich"},
      {"mpiexec --abi lam true", 2, "must be auto, mpich, openmpi or standard"},
      {"mkdir -p 'a b/bin'; cp $BUILD/bin/mpiexec 'a b/bin'; 'a b/bin/mpiexec' --abi mpich true", 1,
       "a space or a colon"},
  }));
  CAPTURE(script);
  const finished job = with_foreign(script);
  CHECK(job.status == status);
  CHECK_THAT(job.error, Contains(words));
  CHECK(job.out.empty());
}

TEST_CASE("Open MPI, when a script hides it, does not make each rank a job of its own", "[abi]") {
  if (!has_prrte()) return;
  const finished job = with_prrte(R"sh(lib=$OPENMPI_PREFIX/lib
    cc -I"$OPENMPI_PREFIX/include" "$SOURCE/api/examples/heat.c" -L"$lib" -lmpi -lm \
      -Wl,--disable-new-dtags,-rpath,"$lib"
    mpiexec -n 2 sh -c ./a.out)sh");
  CHECK(job.status != 0);
  CHECK(job.out.empty());
  CHECK_THAT(job.error, Contains("give_mpiexec_the_option__abi_openmpi"));
}

TEST_CASE("MPICH, when a script undoes --abi, does not run the job in silence", "[abi]") {
  if (!has_hydra()) return;
  const finished job = with_hydra(R"sh(lib=$MPICH_PREFIX/lib
    cc -I"$MPICH_PREFIX/include" "$SOURCE/api/examples/heat.c" -L"$lib" -lmpi -lm \
      -Wl,--disable-new-dtags,-rpath,"$lib"
    mpiexec --abi mpich -n 2 sh -c 'LD_PRELOAD= exec ./a.out')sh");
  CHECK((job.status == 126 && job.out.empty()));
  CHECK_THAT(job.error, Contains("has started another MPI, and not Herald"));
}

TEST_CASE("why and stats see into a binary for MPICH", "[abi]") {
  const finished job = with_foreign(why_functions + std::string(R"sh(build a libmpi.so.12
    mpiexec --abi mpich -n 2 ./a wait & trap "kill $!" EXIT
    set +e; why $! 'tag 42'; herald stats $! | jq '.ranks | length')sh"));
  CHECK_THAT(job.out, Contains("MPI_Recv") && Contains("tag 42") && Catch::EndsWith("\n2\n"));
}

TEST_CASE("under srun one variable does what --abi does, and mpiexec hands it on", "[abi_slurm]") {
  if (!has_slurm()) return;
  CHECK(with_slurm(foreign + R"sh(build a libmpi.so.12
    srun --mpi=pmi2 -N 2 -n 3 env LD_PRELOAD="$(echo "$BUILD"/lib/herald/mpich/*)" ./a | uniq
    mpiexec --abi mpich --launcher srun --hosts n1,n2 -ppn 2 ./a | uniq)sh")
            .out == "3\n4\n");
}

TEST_CASE("the table has each library's values, and Herald all its public symbols", "[abi]") {
  if (!can("test -f \"$MPICH_PREFIX/lib/libmpi.so.12\" -a -f \"$OPENMPI_PREFIX/lib/libmpi.so.40\"",
           "not installed: MPICH_PREFIX and OPENMPI_PREFIX do not name MPICH 5 and Open MPI 5."))
    return;
  // Those that are skipped are not in its header, or are symbols there.
  const std::string peer = GENERATE(
      "abi=mpich prefix=$MPICH_PREFIX skipped='UNWEIGHTED|WEIGHTS_EMPTY|T_PVAR_ALL|\\w*DUP_FN' "
      "public='^(P?MPI[XRI]?|QMPI)_|^p?mpi[xr]*_[a-z0-9_]*[a-z0-9]_$'",
      "abi=openmpi prefix=$OPENMPI_PREFIX skipped='\\w*_FN|(SUB)?VERSION' "
      "public='^P?MPIX?_[A-Z][a-z_]|^OMPI_C_|^p?mpix?_[a-z0-9_]*[a-z0-9]_$'");
  const finished job = shell("set -e; " + peer + R"sh(
    { echo '#include <mpi.h>'; [ $abi = mpich ] || echo '#include <mpi-ext.h>'; } >header.h
    cc -I"$prefix/include" -E -dD header.h | grep -oE '\bMPIX?_\w+' | sort -u >names
    sed -nE 's/^constexpr long long THEIR_(\w+) = (.*);/MPI_\1 \2/p' "$BUILD/generated/$abi/abi_values.hpp" |
      sed s/^MPI_MPIX/MPIX/ | grep -vE "^MPI_(ABI_|$skipped)" | grep -wFf names >values
    { echo 'int main() {'
      awk '{ print "if ((int)(long)(" $1 ") != (int)" $2 ") __builtin_puts(\"" $1 "\");" }' values
      echo '}'; } | cc -I"$prefix/include" -include stddef.h -include header.h -x c -
    ./a.out
    symbols() { nm -D --defined-only "$@" | cut -d' ' -f3 | grep -E "$public" | sort -u; }
    comm -23 <(symbols "$prefix"/lib/libmpi{,fort,_mpifh,_usempif08}.so 2>/dev/null) \
             <(symbols "$BUILD"/lib/herald/libherald_$abi*.so) |
      grep -vE '_f(08|90_?)?$|^MPIR_(F_|debug|dll)|^mpirinitc_|ineighbor_alltoallv_init' || true # Their own, or a slip.
    wc -l <values)sh");
  INFO(job.out << job.error);
  REQUIRE(job.status == 0);
  CHECK(std::stoi(job.out) > 200);
}

TEST_CASE("asyncio awaits mpi4py's requests, and never sets a timer", "[python]") {
  if (!has_mpi4py()) return;
  const finished job = shell(R"sh(cat >watch.py <<'PY'
import runpy, selectors, sys
select = selectors.DefaultSelector.select
def without_timer(self, timeout=None):
    assert timeout in (None, 0), timeout
    return select(self, timeout)
selectors.DefaultSelector.select = without_timer
runpy.run_path(sys.argv[1], run_name="__main__")
PY
    for ranks in 1 3; do
      mpiexec --abi mpich -n $ranks "$PYTHON_PREFIX/bin/python" watch.py "$SOURCE/api/examples/asyncio_ring.py"
    done)sh");
  CHECK(job.error.empty());
  CHECK(job.out == "the token was passed 100 times\nthe token was passed 300 times\n");
}

TEST_CASE("a request that asyncio has given up on is cancelled, or else waited for", "[python]") {
  if (!has_mpi4py()) return;
  const finished job = shell(R"sh(cp "$SOURCE/api/examples/asyncio_ring.py" .; cat >late.py <<'PY'
import asyncio
from asyncio_ring import MPI, Requests
async def main(world, word):
    async with Requests() as requests:
        if world.rank == 0:
            requests.wait(world.Irecv(bytearray(1), 1)).cancel()
            requests.wait(world.Ibarrier()).cancel()
            await asyncio.sleep(0)
            await requests.wait(world.Isend(b"", 1))
            status = await requests.wait(world.Irecv(word, 1))
            print(word.decode(), status.source)
        else:
            world.Recv(word, 0)
            world.Send(b"x", 0)
            world.Ibarrier().Wait()
asyncio.run(main(MPI.COMM_WORLD, bytearray(1)))
PY
    mpiexec --abi mpich -n 2 "$PYTHON_PREFIX/bin/python" -B late.py)sh");
  INFO(job.error);
  CHECK((job.status == 0 && job.out == "x 1\n"));
}

TEST_CASE("mpi4py's pools spawn their workers", "[python]") {
  if (!has_mpi4py()) return;
  const finished job = shell(R"sh(cat >pool.py <<'PY'
from mpi4py import MPI, futures
def library(_):
    return MPI.Get_library_version().split()[0]
if __name__ == "__main__":
    with futures.MPIPoolExecutor(2) as pool:
        print(*pool.map(library, range(3)))
PY
    mpiexec --abi mpich -n 1 "$PYTHON_PREFIX/bin/python" pool.py)sh");
  INFO(job.error);
  CHECK(job.out == "Herald Herald Herald\n");
}

} // namespace
} // namespace herald::test
