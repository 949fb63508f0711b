// mpiexec -n 2 sizes: latency, one-way bandwidth and two-way bandwidth from 1 byte to 16 MiB.
// It is plain MPI, so it builds against other libraries too. Each figure is the median of 5 runs.

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include <mpi.h>

namespace {

constexpr int window = 8;

class benchmark {
public:
  benchmark(int rank, int bytes)
      : rank_(rank),
        bytes_(bytes),
        out_(static_cast<std::size_t>(bytes) * window, 1),
        in_(out_.size()) {}

  /// The sender writes and the receiver reads every cache line, as a program would.
  void ping_pong() {
    const auto size = static_cast<std::size_t>(bytes_);
    ++stamp_;
    for (int turn = 0; turn < 2; ++turn) {
      if (turn == rank_) {
        for (std::size_t at = 0; at < size; at += 64) out_[at] = stamp_;
        MPI_Send(out_.data(), bytes_, MPI_BYTE, 1 - rank_, 0, MPI_COMM_WORLD);
        continue;
      }
      MPI_Recv(in_.data(), bytes_, MPI_BYTE, 1 - rank_, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      for (std::size_t at = 0; at < size; at += 64) {
        if (in_[at] != stamp_) MPI_Abort(MPI_COMM_WORLD, 1);
      }
    }
  }

  void stream(bool both_ways) {
    std::array<MPI_Request, std::size_t{2} * window> requests{};
    std::size_t count = 0;
    for (std::size_t at = 0; at < out_.size(); at += static_cast<std::size_t>(bytes_)) {
      if (both_ways || rank_ == 0)
        MPI_Isend(&out_[at], bytes_, MPI_BYTE, 1 - rank_, 0, MPI_COMM_WORLD, &requests.at(count++));
      if (both_ways || rank_ == 1)
        MPI_Irecv(&in_[at], bytes_, MPI_BYTE, 1 - rank_, 0, MPI_COMM_WORLD, &requests.at(count++));
    }
    MPI_Waitall(static_cast<int>(count), requests.data(), MPI_STATUSES_IGNORE);
  }

  template <class Step>
  double seconds_for(Step step) const {
    const int repeats = std::clamp((4 << 20) / bytes_, 1, 500);
    std::array<double, 5> times{};
    for (double& time : times) {
      MPI_Barrier(MPI_COMM_WORLD);
      const double start = MPI_Wtime();
      for (int i = 0; i < repeats; ++i) step();
      MPI_Barrier(MPI_COMM_WORLD);
      time = (MPI_Wtime() - start) / repeats;
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  }

private:
  int rank_;
  int bytes_;
  unsigned char stamp_ = 0;
  std::vector<unsigned char> out_;
  std::vector<unsigned char> in_;
};

} // namespace

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != 2) {
    std::fputs("sizes needs 2 ranks\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  if (rank == 0) std::puts("     bytes  latency us  one way GB/s  each way GB/s");
  for (int bytes = 1; bytes <= 16 << 20; bytes *= 2) {
    benchmark run(rank, bytes);
    const double gigabytes = 1e-9 * bytes * window;
    const double latency = run.seconds_for([&] { run.ping_pong(); }) / 2;
    const double one_way = gigabytes / run.seconds_for([&] { run.stream(false); });
    const double each_way = gigabytes / run.seconds_for([&] { run.stream(true); });
    if (rank == 0)
      std::printf("%10d %11.4g %13.4g %14.4g\n", bytes, latency * 1e6, one_way, each_way);
  }
  MPI_Finalize();
}
