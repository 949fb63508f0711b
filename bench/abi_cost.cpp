// abi_cost LIBMPI: what MPICH's ABI adds to a call. LIBMPI is lib/herald/mpich/libmpi.so.12.
//
// One process makes the same calls through both ABIs, in alternating batches.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include <mpi.h>

#include "samples.hpp"

namespace {

/// An ABI's functions, and the constants that are used here.
template <class Comm, class Type, class Op, class Request>
struct interface {
  template <class... Arguments>
  int call(std::size_t which, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(functions[which])(arguments...);
  }

  Comm world;
  Type real;
  Op sum;
  int any_tag;
  std::array<void*, 7> functions{};
  using request = Request;
};

enum { comm_rank, send, recv, irecv, wait, waitall, allreduce };

void find_functions(const char* file, std::array<void*, 7>& functions) {
  void* const library = ::dlopen(file, RTLD_NOW);
  if (library == nullptr) {
    std::fprintf(stderr, "abi_cost: %s\n", ::dlerror());
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  std::ranges::transform(std::array{"MPI_Comm_rank", "MPI_Send", "MPI_Recv", "MPI_Irecv",
                                    "MPI_Wait", "MPI_Waitall", "MPI_Allreduce"},
                         functions.begin(),
                         [&](const char* name) { return ::dlsym(library, name); });
}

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
std::array<MPI_Status, window> statuses; // The larger of the two forms.

} // namespace

int main(int argc, char** argv) {
  if (argc != 2) return std::fputs("usage: abi_cost LIBMPI\n", stderr), 2;
  MPI_Init(&argc, &argv);
  interface<MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request> standard {
    MPI_COMM_WORLD, MPI_DOUBLE, MPI_SUM, MPI_ANY_TAG
  };
  interface<int, int, int, int> mpich {
    0x44000000, 0x4c00080b, 0x58000003, -1
  };
  find_functions("libmpi_abi.so.1", standard.functions);
  find_functions(argv[1], mpich.functions);

  std::printf("%-40s %12s %12s %16s\n", "round", "standard ns", "MPICH ns", "added to a call");
  const auto compare = [&](const char* name, int calls, const auto& round) {
    bench::samples direct;
    bench::samples translated;
    for (int batch = 0; batch < 201; ++batch) {
      direct.add(time_batch([&] { round(standard); }));
      translated.add(time_batch([&] { round(mpich); }));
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
  return MPI_Finalize();
}
