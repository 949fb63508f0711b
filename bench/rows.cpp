// rows NAME [SCALE]: one row of the comparison, which prints a number. It is plain MPI, and checks
// what it moves. compare.py has each row's unit and number of ranks.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <mpi.h>

namespace {

using namespace std::chrono_literals;
using bytes = std::vector<unsigned char>;

MPI_Comm const world = MPI_COMM_WORLD;
int rank = 0;
int ranks = 0;
int scale = 1;

void require(bool holds) {
  if (holds) return;
  std::fputs("rows: the data is wrong\n", stderr);
  MPI_Abort(world, 1);
}

/// Seconds for each of `rounds` steps. A tenth as many come first, and are not timed.
template <class Step>
double seconds_each(int rounds, const Step& step) {
  for (int i = 0; i < rounds / 10; ++i) step(i);
  const double start = MPI_Wtime();
  for (int i = 0; i < rounds; ++i) step(rounds + i);
  return (MPI_Wtime() - start) / rounds;
}

/// Keeps the processor busy, outside MPI.
void compute(std::chrono::milliseconds span) {
  const auto end = std::chrono::steady_clock::now() + span;
  while (std::chrono::steady_clock::now() < end) continue;
}

/// Microseconds one way. The sender writes every `stride`th byte, and the receiver reads it.
double bounce(std::size_t extent, std::size_t stride, int count, MPI_Datatype type, int rounds) {
  bytes out(extent);
  bytes in(extent);
  const auto send = [&](unsigned char stamp) {
    for (std::size_t at = 0; at < extent; at += stride) out[at] = stamp;
    MPI_Send(out.data(), count, type, 1 - rank, 0, world);
  };
  return 1e6 / 2 * seconds_each(rounds, [&](int round) {
           const auto stamp = static_cast<unsigned char>(round);
           if (rank == 0) send(stamp);
           MPI_Recv(in.data(), count, type, 1 - rank, 0, world, MPI_STATUS_IGNORE);
           int differences = 0;
           for (std::size_t at = 0; at < extent; at += stride) differences |= in[at] ^ stamp;
           require(differences == 0);
           if (rank == 1) send(stamp);
         });
}

double latency(int size, int rounds) {
  return bounce(static_cast<std::size_t>(size), 64, size, MPI_BYTE, rounds);
}

/// While 15 other threads of each rank wait for messages that come only at the end.
double latency_beside_waiters() {
  constexpr int waiters = 15;
  std::vector<std::jthread> threads;
  threads.reserve(waiters);
  for (int tag = 1; tag <= waiters; ++tag)
    threads.emplace_back(
        [tag] { MPI_Recv(nullptr, 0, MPI_BYTE, 1 - rank, tag, world, MPI_STATUS_IGNORE); });
  std::this_thread::sleep_for(50ms);
  const double time = latency(8, 5000);
  for (int tag = 1; tag <= waiters; ++tag) MPI_Send(nullptr, 0, MPI_BYTE, 1 - rank, tag, world);
  return time;
}

double strided() {
  constexpr int rows = 16384;
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Type_vector(rows, 1, 8, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
  const double time = bounce(std::size_t{rows} * 64, 64 << 10, 1, column, 400);
  MPI_Type_free(&column);
  return time;
}

/// Messages a second from rank 0 to rank 1, which answers each window.
double windows(MPI_Comm comm, int size, std::size_t width, int rounds) {
  const auto length = static_cast<std::size_t>(size);
  bytes data(length * width);
  std::vector<MPI_Request> requests(width);
  const auto window = [&](int round) {
    const auto stamp = static_cast<unsigned char>(round);
    for (std::size_t i = 0; i < width; ++i) {
      unsigned char* const place = &data[i * length];
      if (rank == 0) place[length - 1] = stamp;
      rank == 0 ? MPI_Isend(place, size, MPI_BYTE, 1, 0, comm, &requests[i])
                : MPI_Irecv(place, size, MPI_BYTE, 0, 0, comm, &requests[i]);
    }
    MPI_Waitall(static_cast<int>(width), requests.data(), MPI_STATUSES_IGNORE);
    for (std::size_t i = 1; rank == 1 && i <= width; ++i) require(data[i * length - 1] == stamp);
    rank == 0 ? MPI_Recv(nullptr, 0, MPI_BYTE, 1, 1, comm, MPI_STATUS_IGNORE)
              : MPI_Send(nullptr, 0, MPI_BYTE, 0, 1, comm);
  };
  return static_cast<double>(width) / seconds_each(rounds, window);
}

double threaded_rate() {
  constexpr int rounds = 100;
  std::vector<MPI_Comm> comms(4);
  for (MPI_Comm& each : comms) MPI_Comm_dup(world, &each);
  const double time = seconds_each(1, [&](int /*round*/) {
    std::vector<std::jthread> threads;
    threads.reserve(comms.size());
    for (MPI_Comm each : comms) threads.emplace_back([each] { windows(each, 8, 64, rounds); });
  });
  for (MPI_Comm& each : comms) MPI_Comm_free(&each);
  return 1e-6 * static_cast<double>(comms.size()) * 64 * 1.1 * rounds / time;
}

double allreduce(int count, int rounds) {
  std::vector<double> terms(static_cast<std::size_t>(count));
  std::vector<double> sums(terms.size());
  return 1e6 * seconds_each(rounds, [&](int round) {
           terms.back() = round;
           MPI_Allreduce(terms.data(), sums.data(), count, MPI_DOUBLE, MPI_SUM, world);
           require(sums.back() == 1.0 * round * ranks);
         });
}

/// The newest receive is always the one to match.
double deep_match() {
  const int depth = 10'000 * scale;
  std::vector<int> got(static_cast<std::size_t>(depth));
  std::vector<MPI_Request> requests(got.size());
  for (std::size_t i = 0; rank == 0 && i < got.size(); ++i)
    MPI_Irecv(&got[i], 1, MPI_INT, 1, static_cast<int>(i), world, &requests[i]);
  MPI_Barrier(world);
  const double time = seconds_each(1, [&](int /*round*/) {
    if (rank == 0) MPI_Waitall(depth, requests.data(), MPI_STATUSES_IGNORE);
    for (int tag = depth; rank == 1 && tag-- > 0;) MPI_Send(&tag, 1, MPI_INT, 0, tag, world);
  });
  for (std::size_t i = 0; rank == 0 && i < got.size(); ++i) require(std::cmp_equal(got[i], i));
  return 1e6 * time / depth;
}

/// Microseconds for a communicator's life, with a message on it, while many others live.
double communicators() {
  std::vector<MPI_Comm> comms(1000 * static_cast<std::size_t>(scale));
  const double time = seconds_each(1, [&](int /*round*/) {
    for (MPI_Comm& each : comms) MPI_Comm_dup(world, &each);
    for (MPI_Comm each : comms) {
      int other = rank;
      MPI_Sendrecv_replace(&other, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, each, MPI_STATUS_IGNORE);
      require(other == 1 - rank);
    }
    for (MPI_Comm& each : comms) MPI_Comm_free(&each);
  });
  return 1e6 * time / static_cast<double>(comms.size());
}

double idle_cpu() {
  const std::clock_t before = std::clock();
  const double time = seconds_each(1, [](int /*round*/) {
    if (rank == 1) std::this_thread::sleep_for(1s);
    MPI_Bcast(&ranks, 1, MPI_INT, 1, world);
  });
  return 100.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / time;
}

/// Milliseconds for what rank 0 does while rank 1 computes.
double beside_computation(const std::function<void(int)>& work) {
  MPI_Barrier(world);
  compute(rank == 0 ? 5ms : 200ms);
  return rank == 0 ? 1e3 * seconds_each(1, work) : 0;
}

double busy_receiver() {
  constexpr int size = 1 << 20;
  bytes data(size, rank == 0 ? 1 : 0);
  MPI_Request receive = MPI_REQUEST_NULL;
  if (rank == 1) MPI_Irecv(data.data(), size, MPI_BYTE, 0, 0, world, &receive);
  const double time = beside_computation(
      [&](int /*round*/) { MPI_Send(data.data(), size, MPI_BYTE, 1, 0, world); });
  MPI_Wait(&receive, MPI_STATUS_IGNORE);
  require(data.back() == 1);
  return time;
}

double busy_target() {
  std::vector<long> tickets(512);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(tickets.data(), sizeof(long), 1, MPI_INFO_NULL, world, &window);
  const double time = beside_computation([&](int /*round*/) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    for (long next = 0, step = 1, drawn = 0; next < 100; ++next) {
      MPI_Fetch_and_op(&step, &drawn, MPI_LONG, 1, 0, MPI_SUM, window);
      MPI_Win_flush(1, window);
      require(drawn == next);
    }
    MPI_Win_unlock(1, window);
  });
  MPI_Win_free(&window);
  return time;
}

// What the machine allows. MPI only sets these up.

/// Microseconds for one core to see what the other has stored.
double line_trip() {
  MPI_Win window = MPI_WIN_NULL;
  std::atomic<int>* line = nullptr;
  MPI_Aint size = 0;
  int unit = 0;
  MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, world, static_cast<void*>(&line), &window);
  MPI_Win_shared_query(window, 0, &size, &unit, static_cast<void*>(&line));
  if (rank == 0) line->store(0);
  MPI_Barrier(world);
  int turn = rank;
  const double time = seconds_each(50'000, [&](int /*round*/) {
    while (line->load(std::memory_order_acquire) != turn) continue;
    line->store(turn + 1, std::memory_order_release);
    turn += 2;
  });
  MPI_Win_free(&window);
  return 1e6 * time / 2;
}

/// GB/s for both cores together, each copying half of 32 MiB within its own memory.
double memcpy_pair() {
  bytes from(16 << 20, 1);
  bytes to(from.size());
  const double time = seconds_each(30, [&](int round) {
    from.back() = static_cast<unsigned char>(round);
    std::memcpy(to.data(), from.data(), to.size());
    MPI_Barrier(world);
    require(to.back() == from.back());
  });
  return 2e-9 * static_cast<double>(to.size()) / time;
}

const std::map<std::string, double (*)()> rows{
    {"latency_8", [] { return latency(8, 50'000); }},
    {"latency_4k", [] { return latency(4 << 10, 20'000); }},
    {"latency_64k", [] { return latency(64 << 10, 3000); }},
    {"beside_waiters", latency_beside_waiters},
    {"rate", [] { return 1e-6 * windows(world, 8, 64, 3000); }},
    {"bandwidth", [] { return 1e-9 * (4 << 20) * windows(world, 4 << 20, 8, 30); }},
    {"allreduce_8", [] { return allreduce(1, 50'000); }},
    {"allreduce_1m", [] { return allreduce(1 << 17, 400); }},
    {"crowded", [] { return allreduce(1, 100); }},
    {"strided", strided},
    {"deep_match", deep_match},
    {"communicators", communicators},
    {"idle_cpu", idle_cpu},
    {"busy_receiver", busy_receiver},
    {"busy_target", busy_target},
    {"threaded_rate", threaded_rate},
    {"startup", [] { return 0.0; }}, // Whoever launches it takes the time.
    {"line_trip", line_trip},
    {"memcpy_pair", memcpy_pair},
};

} // namespace

int main(int argc, char** argv) {
  const auto row = rows.find(argc > 1 ? argv[1] : "");
  if (row == rows.end()) return std::fputs("usage: rows NAME [SCALE]\n", stderr), 2;
  if (argc > 2) scale = std::stoi(argv[2]);
  const bool has_threads = row->second == threaded_rate || row->second == latency_beside_waiters;
  const int wanted = has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, wanted, &provided);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  MPI_Barrier(world);
  const double figure = row->second();
  if (rank == 0) std::printf("%g\n", figure);
  return MPI_Finalize();
}
