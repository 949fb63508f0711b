// abi_cost LIB: what another ABI, or Fortran, adds to a call. LIB is Herald's folder of libraries.
//
// One process makes the same calls directly and through the translation, in alternating batches.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>

#include <mpi.h>

#include "samples.hpp"

namespace {

enum { comm_rank, send, recv, irecv, wait, waitall, allreduce };

void* library_at(const std::string& file) {
  void* const library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_DEEPBIND);
  if (library == nullptr) {
    std::fprintf(stderr, "abi_cost: %s\n", ::dlerror());
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  return library;
}

/// An ABI's functions in one language, and the constants that are used here.
template <class Handle, bool is_fortran = false>
struct interface {
  using request = Handle;

  interface(void* library, std::array<Handle, 3> handles, int wildcard)
      : world(handles[0]), real(handles[1]), sum(handles[2]), any_tag(wildcard) {
    constexpr std::array in_c{"MPI_Comm_rank", "MPI_Send",    "MPI_Recv",     "MPI_Irecv",
                              "MPI_Wait",      "MPI_Waitall", "MPI_Allreduce"};
    constexpr std::array in_fortran{"mpi_comm_rank_", "mpi_send_",    "mpi_recv_",     "mpi_irecv_",
                                    "mpi_wait_",      "mpi_waitall_", "mpi_allreduce_"};
    std::ranges::transform(is_fortran ? in_fortran : in_c, functions.begin(),
                           [&](const char* name) { return ::dlsym(library, name); });
  }

  template <class... Arguments>
  void call(std::size_t which, Arguments... arguments) const {
    if constexpr (is_fortran) {
      int ierror = 0;
      call_with(which, by_reference(arguments)..., &ierror);
    } else {
      call_with(which, arguments...);
    }
  }

  template <class... Arguments>
  void call_with(std::size_t which, Arguments... arguments) const {
    reinterpret_cast<void (*)(Arguments...)>(functions[which])(arguments...);
  }

  static void* by_reference(int& number) { return &number; }
  static void* by_reference(void* address) { return address; }

  Handle world;
  Handle real;
  Handle sum;
  int any_tag;
  std::array<void*, 7> functions{};
};

constexpr int rounds = 1000; // So that a batch's microseconds are a round's nanoseconds.

template <class Round>
bench::clock::duration time_batch(const Round& round) {
  const auto start = bench::clock::now();
  for (int i = 0; i < rounds; ++i) round();
  return bench::clock::now() - start;
}

constexpr int window = 64;
double number = 1;
double result = 0;
std::array<MPI_Status, window> statuses; // The largest of the forms.

template <class Other>
void compare_all(const char* title, const interface<void*>& standard, const Other& other) {
  std::printf("\n%-40s %12s %12s %16s\n", title, "direct ns", "its ns", "added to a call");
  const auto compare = [&](const char* name, int calls, const auto& round) {
    bench::samples direct;
    bench::samples translated;
    for (int batch = 0; batch < 201; ++batch) {
      direct.add(time_batch([&] { round(standard); }));
      translated.add(time_batch([&] { round(other); }));
    }
    const double before = direct.percentile(0.5);
    const double after = translated.percentile(0.5);
    std::printf("%-40s %12.1f %12.1f %16.1f\n", name, before, after, (after - before) / calls);
  };
  const auto send_one = [](const auto& abi) {
    abi.call(send, &number, 1, abi.real, 0, 0, abi.world);
  };

  compare("Comm_rank", 1, [](const auto& abi) {
    int rank = 0;
    abi.call(comm_rank, abi.world, &rank);
  });
  compare("Allreduce", 1, [](const auto& abi) {
    abi.call(allreduce, &number, &result, 1, abi.real, abi.sum, abi.world);
  });
  compare("Send, Recv", 2, [&](const auto& abi) {
    send_one(abi);
    abi.call(recv, &result, 1, abi.real, 0, abi.any_tag, abi.world, statuses.data());
  });
  compare("Irecv, Send, Wait", 3, [&]<class Abi>(const Abi& abi) {
    typename Abi::request request{};
    abi.call(irecv, &result, 1, abi.real, 0, abi.any_tag, abi.world, &request);
    send_one(abi);
    abi.call(wait, &request, statuses.data());
  });
  compare("64 Irecv, 64 Send, Waitall", 2 * window + 1, [&]<class Abi>(const Abi& abi) {
    std::array<typename Abi::request, window> requests{};
    for (auto& each : requests) abi.call(irecv, &result, 1, abi.real, 0, 0, abi.world, &each);
    for (int i = 0; i < window; ++i) send_one(abi);
    abi.call(waitall, window, requests.data(), statuses.data());
  });
}

} // namespace

int main(int argc, char** argv) {
  if (argc != 2) return std::fputs("usage: abi_cost LIB\n", stderr), 2;
  MPI_Init(&argc, &argv);
  const std::string lib = argv[1];
  const interface<void*> standard(library_at(lib + "/libmpi_abi.so.1"),
                                  {MPI_COMM_WORLD, MPI_DOUBLE, MPI_SUM}, MPI_ANY_TAG);
  using in_fortran = interface<int, true>;
  compare_all("Fortran", standard,
              in_fortran(library_at(lib + "/libherald_fortran.so"), {0x101, 0x214, 0x21}, -2));

  void* const mpich = library_at(lib + "/herald/mpich/libmpifort.so.12");
  constexpr std::array mpich_handles{0x44000000, 0x4c00080b, 0x58000003};
  compare_all("MPICH", standard, interface<int>(mpich, mpich_handles, -1));
  compare_all("MPICH, Fortran", standard, in_fortran(mpich, mpich_handles, -1));

  void* const open = library_at(lib + "/herald/openmpi/libmpi_mpifh.so.40");
  const std::array objects{::dlsym(open, "ompi_mpi_comm_world"), ::dlsym(open, "ompi_mpi_double"),
                           ::dlsym(open, "ompi_mpi_op_sum")};
  compare_all("Open MPI", standard, interface<void*>(open, objects, -1));
  compare_all("Open MPI, Fortran", standard, in_fortran(open, {0, 46, 3}, -1));
  return MPI_Finalize();
}
