// Each way to use Herald from outside its checkout.

#include "tests/support/catch.hpp"
#include "tests/support/installed.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// Installs to `$prefix`, by way of another place, and defines `project LINES` to build a program.
const std::string installed = R"sh(set -e
  cmake --install "$BUILD" --prefix first >/dev/null; mv first moved; prefix=$PWD/moved
  cp "$SOURCE"/api/examples/{ring.cpp,progress.c} .
  project() {
    printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(user C CXX)' "$1" >CMakeLists.txt
    { cmake -S . -B b -G Ninja "${@:2}" && cmake --build b -j "$(nproc)" --target app; } >log ||
      { cat log; false; }
  }
)sh";

void expect(const finished& job, const std::string& out) {
  INFO(job.error);
  CHECK(job.out == out);
  CHECK(job.status == 0);
}

TEST_CASE("an installation builds and runs programs after it has been moved", "[install]") {
  const finished job = shell(R"sh(set -e
    cmake --install "$BUILD" --prefix first >/dev/null; mv first 'new home'; bin="$PWD/new home/bin"
    "$bin/mpicc" -c "$SOURCE/api/examples/heat.c" -Werror; "$bin/mpicc" heat.o -lm -o heat
    "$bin/mpiexec" -n 2 ./heat
    eval "$("$bin/mpicxx" -show -std=c++20 "$SOURCE/api/examples/ring.cpp" -o ring)"
    "$bin/mpirun" -n 2 ./ring
    ldd heat | grep -c 'new home/lib'
    echo '#include <mpi-ext.h>' | "$bin/mpicc" -std=c89 -pedantic -Werror -x c -fsyntax-only -)sh");
  CHECK(job.error.empty());
  CHECK_THAT(job.out, Contains("2 ranks") && Contains("sum 100000: correct\n2\n"));
  CHECK(job.status == 0);
}

/// Runs the heat example, and a program in Fortran, in OpenSHMEM and in Python, on `$prefix` alone.
const std::string run_each_language = R"sh(
  export PATH=$prefix/bin:/usr/bin:/bin
  mpicc "$SOURCE/api/examples/heat.c" -lm -o heat; mpiexec -n 2 ./heat | grep -o ': correct'
  printf '%s\n' 'use mpi_f08; call MPI_Init; print "(a)", "Fortran"; call MPI_Finalize; end' >one.f90
  mpifort one.f90 -o one; mpiexec -n 1 ./one
  oshcc "$SOURCE/api/examples/histogram.c" -o histogram; oshrun -n 2 ./histogram | grep -o ': correct'
  PYTHONPATH=$prefix/lib/herald/python python3 -B -c 'import asyncio, herald
async def main():
    async with herald.Runtime():
        print(sum("/libherald" in line and "'"$prefix"'" in line for line in open("/proc/self/maps")) > 0)
asyncio.run(main())'
)sh";
const std::string each_language_works = ": correct\nFortran\n: correct\nTrue\n";

TEST_CASE("a moved installation runs programs in each language", "[install]") {
  if (!is_installed("gfortran /usr/bin/python3")) return;
  expect(shell(installed + run_each_language), each_language_works);
}

TEST_CASE("Lmod loads a moved installation, with its manual pages", "[install]") {
  if (!is_installed("/usr/share/lmod/lmod/libexec/lmod man")) return;
  expect(shell(installed + R"sh(PATH=/usr/bin:/bin
    source /usr/share/lmod/lmod/init/bash; module use "$prefix/share/modulefiles"; module load herald
    command -v mpiexec | grep -c moved
    export MANWIDTH=200
    man --warnings mpirun 2>warnings | grep -o -e '--grace SECONDS'
    man --warnings herald 2>>warnings | grep -oE -e '--max-size|^ *HERALD_SPIN ' | tr -d ' '
    cat warnings; manpath -q | grep -q /usr/share/man
    module unload herald; [[ $(command -v mpiexec) != *moved* ]])sh"),
         "1\n--grace SECONDS\n--max-size\nHERALD_SPIN\n");
}

TEST_CASE("bash completes commands, options and their choices", "[install]") {
  expect(shell(R"sh(source "$BUILD"/share/bash-completion/completions/mpirun
    source "$BUILD"/share/bash-completion/completions/herald
    offer() {
      COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
      $(complete -p "$1" | grep -o '_herald\w*') "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"
    }
    offer mpirun --keep; offer mpiexec --abi o; offer mpiexec -n ''; offer mpiexec -n 2 ''; offer mpiexec --dv
    offer herald w; offer herald top --o; offer herald stats --format ''; offer herald check --m)sh"),
         "--keep-going\nopenmpi\n\n\n\nwhy\n--once\njson prometheus\n--max-size\n");
}

TEST_CASE("find_package gives both libraries", "[packages]") {
  expect(shell(installed + R"sh(
    project 'find_package(Herald 0.1 REQUIRED)
             add_executable(app ring.cpp)
             target_link_libraries(app Herald::herald)
             add_executable(token progress.c)
             target_link_libraries(token Herald::mpi_abi)
             add_dependencies(app token)' -DCMAKE_PREFIX_PATH="$prefix"
    "$prefix/bin/mpiexec" -n 2 b/app; "$prefix/bin/mpiexec" -n 2 b/token; ldd b/app | grep -c moved)sh"),
         "sum 100000: correct\nthe token was passed 200 times\n1\n");
}

TEST_CASE("pkg-config gives the flags", "[packages]") {
  expect(shell(installed + R"sh(
    c++ -std=c++20 ring.cpp $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs herald)
    LD_LIBRARY_PATH=$prefix/lib mpiexec -n 2 ./a.out)sh"),
         "sum 100000: correct\n");
}

TEST_CASE("CMake's FindMPI finds the compiler wrappers and the launcher", "[packages]") {
  expect(shell(installed + R"sh(
    PATH=/usr/bin:/bin project 'find_package(MPI 5.0 REQUIRED COMPONENTS C CXX)
             add_executable(app progress.c)
             target_link_libraries(app MPI::MPI_C)
             file(WRITE launch "${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2")' -DMPI_HOME="$prefix"
    grep -c moved launch; $(cat launch) b/app)sh"),
         "1\nthe token was passed 200 times\n");
}

/// Has `sum.f90` and `sum.c`, and `run PROGRAM...`, which checks that each is on Herald.
const std::string with_programs = installed + R"sh(
  printf '%s\n' 'use mpi_f08; integer :: n = 1; call MPI_Init' \
    'call MPI_Allreduce(MPI_IN_PLACE, n, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)' \
    'print "(i0)", n; call MPI_Finalize; end' >sum.f90
  echo '#include <mpi.h>
    #include <stdio.h>
    int main() { int n; MPI_Init(0, 0); MPI_Comm_size(MPI_COMM_WORLD, &n); printf("%d\n", n); MPI_Finalize(); }' >sum.c
  run() { for each; do ldd $each | grep -q moved/lib.*libherald; "$prefix/bin/mpiexec" -n 2 $each | uniq; done; }
)sh";

TEST_CASE("FindMPI and pkg-config find Fortran's bindings", "[build_systems]") {
  if (!is_installed("gfortran")) return;
  expect(shell(with_programs + R"sh(
    PATH=/usr/bin:/bin project 'enable_language(Fortran)
             find_package(MPI 5.0 REQUIRED COMPONENTS Fortran)
             add_executable(app sum.f90)
             target_link_libraries(app MPI::MPI_Fortran)
             file(WRITE has "${MPI_Fortran_HAVE_F77_HEADER} ${MPI_Fortran_HAVE_F90_MODULE}\n")' -DMPI_HOME="$prefix"
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    gfortran sum.f90 $(pkg-config --cflags --libs mpi-fort) -o f; cc sum.c $(pkg-config --cflags --libs mpi) -o c
    cat has; run b/app ./f ./c)sh"),
         "TRUE TRUE\n2\n2\n2\n");
}

TEST_CASE("Meson finds Herald by its wrappers, and by pkg-config", "[build_systems]") {
  if (!is_installed("gfortran meson")) return;
  const std::string how =
      GENERATE("PATH=$prefix/bin:$PATH; method=config-tool",
               "export PKG_CONFIG_PATH=$prefix/lib/pkgconfig; method=pkg-config");
  expect(shell(with_programs + how + R"sh(; cp sum.c sum.cpp
    echo "project('user', 'c', 'cpp', 'fortran')
      foreach name, source : {'c': 'sum.c', 'cpp': 'sum.cpp', 'fortran': 'sum.f90'}
        executable(name, source, dependencies: dependency('mpi', language: name, method: '$method'))
      endforeach" >meson.build
    { meson setup b && ninja -C b; } >log || cat log
    run b/c b/cpp b/fortran)sh"),
         "2\n2\n2\n");
}

TEST_CASE("the wrappers answer the queries of both other libraries", "[build_systems]") {
  expect(shell(R"sh({
      for query in compile link incdirs libdirs libs command; do mpic++ --showme:$query; done
      mpicc -compile-info -O2; mpif90 -fc='flang -g' -link-info a.o; mpif77 -showme:version | cut -d' ' -f 1,2
      mpicc --showme:colour 2>/dev/null || echo refused
    } | sed "s|$BUILD|P|g")sh"),
         "-IP/include\n-LP/lib -Wl,-rpath,P/lib -lmpi_abi -lherald\nP/include\nP/lib\n"
         "mpi_abi herald\nc++\ncc -IP/include -O2\n"
         "flang -g -IP/include a.o -LP/lib -Wl,-rpath,P/lib -lherald_fortran -lmpi_abi\n"
         "mpif77: Herald\nrefused\n");
}

TEST_CASE("CPack makes a Debian package that apt accepts and that works", "[packages]") {
  if (!is_installed("dpkg-deb gfortran /usr/bin/python3")) return;
  expect(
      shell(installed + R"sh(
    cpack --config "$BUILD/CPackConfig.cmake" -B . >log || cat log
    dpkg-deb --field herald_*.deb Depends | grep -o libcaf-core
    apt-get --simulate install ./herald_*.deb | grep -o '^Inst herald'
    dpkg-deb --extract herald_*.deb root; ls root
    root/opt/herald/bin/mpicc progress.c; root/opt/herald/bin/mpiexec -n 2 ./a.out
    ldd a.out | grep -c root/opt; prefix=$PWD/root/opt/herald)sh" +
            run_each_language),
      "libcaf-core\nInst herald\nopt\nthe token was passed 200 times\n2\n" + each_language_works);
}

TEST_CASE("FetchContent builds the library from a git URL, and none of its tests",
          "[fetch_content]") {
  expect(shell(installed + R"sh(
    mkdir origin; cp -r "$SOURCE"/{CMakeLists.txt,memory,transport,actors,api} origin
    git -C origin init -q -b main; git -C origin add .
    git -C origin -c user.name=test -c user.email=test@localhost commit -qm test
    project "include(CTest)
             include(FetchContent)
             FetchContent_Declare(Herald GIT_REPOSITORY file://$PWD/origin GIT_TAG main)
             FetchContent_MakeAvailable(Herald)
             add_executable(app ring.cpp)
             target_link_libraries(app Herald::herald)
             add_executable(heat $SOURCE/api/examples/heat.c)
             target_link_libraries(heat Herald::mpi_abi m)
             add_dependencies(app heat)"
    mpiexec -n 2 b/app; mpiexec -n 2 b/heat | grep -o ': correct')sh",
               500),
         "sum 100000: correct\n: correct\n");
}

TEST_CASE("only the public interface is exported, under versioned names", "[packages]") {
  expect(shell(installed + R"sh(
    readelf -d "$prefix"/lib/lib{herald,mpi_abi}.so | sed -n 's/.*soname: //p'
    nm -DC --defined-only "$prefix/lib/libherald.so" | cut -d' ' -f3- >symbols
    grep -vE '^herald_(mpi|shmem)_\w+@@HERALD_PRIVATE$|@@HERALD_0$|^HERALD_(0|PRIVATE)$' symbols || true
    # Every part of every C++ name is one that the installed headers have.
    grep '@@HERALD_0$' symbols | sed -E 's/^(typeinfo|vtable) for //; s/[(@[].*//' | grep -oE '\w+' | sort -u |
      while read -r word; do grep -rqw "$word" "$prefix/include/herald" || echo "$word"; done
    grep -E 'actors::|transport::|memory::|caf::' symbols || true)sh"),
         "[libherald.so.0]\n[libmpi_abi.so.1]\n");
}

TEST_CASE("each public header compiles alone, and only the opt-in ones need more", "[packages]") {
  expect(shell(installed + R"sh(
    cd "$prefix/include"
    ls herald/*.hpp | xargs -n 1 -P 2 c++ -std=c++20 -I. -fsyntax-only -w
    grep -rlE '#include <(boost|caf)/' . | sort)sh"),
         "./herald/asio.hpp\n./herald/caf.hpp\n");
}

} // namespace
} // namespace herald::test
