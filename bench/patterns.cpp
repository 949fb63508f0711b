// patterns STEP:AMOUNT...: times the steps that applications are made of, and prints each one's
// microseconds. The amount is a rank's bytes for each peer, or how late a rank is in microseconds.
//
// It is plain MPI, for any number of ranks. As in a real program, senders write their data anew
// each time and receivers read it.

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <mpi.h>

namespace {

MPI_Comm const world = MPI_COMM_WORLD;
int rank = 0;
int ranks = 0;

int previous() {
  return (rank + ranks - 1) % ranks;
}

int next() {
  return (rank + 1) % ranks;
}

void require(bool holds) {
  if (holds) return;
  std::fputs("patterns: the data is wrong\n", stderr);
  MPI_Abort(world, 1);
}

/// A part for each rank. Stamps go into one number of each cache line.
class parts {
public:
  explicit parts(int count)
      : length_(static_cast<std::size_t>(count)),
        numbers_(length_ * static_cast<std::size_t>(std::max(ranks, 2))) {}

  double* operator[](int index) { return &numbers_[length_ * static_cast<std::size_t>(index)]; }

  double* stamped(int value, int index = 0) {
    const std::span part((*this)[index], length_);
    for (std::size_t at = 0; at < part.size(); at += stride) part[at] = value;
    return part.data();
  }

  double* all_stamped(int value) {
    for (int index = 0; index < ranks; ++index) stamped(value, index);
    return numbers_.data();
  }

  void expect(int value, int index = 0) {
    const std::span part((*this)[index], length_);
    int wrong = 0;
    for (std::size_t at = 0; at < part.size(); at += stride) wrong |= part[at] != value ? 1 : 0;
    require(wrong == 0);
  }

  void expect_from_each(int round) {
    for (int index = 0; index < ranks; ++index) expect(round + index, index);
  }

private:
  static constexpr std::size_t stride = 64 / sizeof(double);

  std::size_t length_;
  std::vector<double> numbers_;
};

/// What a step works on. Each rank's stamp is the round plus its rank.
struct workspace {
  explicit workspace(int size)
      : amount(size),
        count(std::max(size / static_cast<int>(sizeof(double)), 1)),
        out(count),
        in(count) {}
  workspace(const workspace&) = delete;
  workspace& operator=(const workspace&) = delete;

  ~workspace() {
    for (MPI_Request& each : persistent) MPI_Request_free(&each);
    if (window != MPI_WIN_NULL) MPI_Win_free(&window);
    if (column != MPI_DATATYPE_NULL) MPI_Type_free(&column);
  }

  double* mine() { return out.stamped(round + rank); }
  int root() const { return round % ranks; }
  int sum() const { return ranks * round + ranks * (ranks - 1) / 2; }

  /// Rounds put into the two halves of a window in turn, so that nobody reads what is being
  /// written.
  void put() {
    MPI_Put(mine(), count, MPI_DOUBLE, next(), MPI_Aint{round % 2} * count, count, MPI_DOUBLE,
            window);
  }

  void open_window() {
    MPI_Win_create(in[0], MPI_Aint{16} * count, sizeof(double), MPI_INFO_NULL, world, &window);
  }

  const int amount;
  const int count;
  parts out;
  parts in;
  int round = 0;
  std::vector<MPI_Request> persistent;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Datatype column = MPI_DATATYPE_NULL;
};

// Messages.

template <auto Send>
void exchange(workspace& w) {
  std::array<MPI_Request, 2> requests{};
  MPI_Irecv(w.in[0], w.count, MPI_DOUBLE, previous(), 0, world, requests.data());
  Send(w.mine(), w.count, MPI_DOUBLE, next(), 0, world, &requests[1]);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  w.in.expect(w.round + previous());
}

void relay(workspace& w) {
  if (rank == 0) MPI_Send(w.mine(), w.count, MPI_DOUBLE, next(), 0, world);
  MPI_Recv(w.in[0], w.count, MPI_DOUBLE, previous(), 0, world, MPI_STATUS_IGNORE);
  w.in.expect(w.round + previous());
  if (rank != 0) MPI_Send(w.mine(), w.count, MPI_DOUBLE, next(), 0, world);
}

void persistent(workspace& w) {
  if (w.round == 0) {
    w.persistent.resize(2);
    MPI_Recv_init(w.in[0], w.count, MPI_DOUBLE, previous(), 0, world, w.persistent.data());
    MPI_Send_init(w.out[0], w.count, MPI_DOUBLE, next(), 0, world, &w.persistent[1]);
  }
  w.mine();
  MPI_Startall(2, w.persistent.data());
  MPI_Waitall(2, w.persistent.data(), MPI_STATUSES_IGNORE);
  w.in.expect(w.round + previous());
}

void matched_probe(workspace& w) {
  MPI_Request send = MPI_REQUEST_NULL;
  MPI_Message found = MPI_MESSAGE_NULL;
  MPI_Isend(w.mine(), w.count, MPI_DOUBLE, next(), w.round % 7, world, &send);
  MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &found, MPI_STATUS_IGNORE);
  MPI_Mrecv(w.in[0], w.count, MPI_DOUBLE, &found, MPI_STATUS_IGNORE);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  w.in.expect(w.round + previous());
}

void to_self(workspace& w) {
  MPI_Sendrecv(w.mine(), w.count, MPI_DOUBLE, rank, 0, w.in[0], w.count, MPI_DOUBLE, rank, 0, world,
               MPI_STATUS_IGNORE);
  w.in.expect(w.round + rank);
}

/// Only the stamped numbers travel.
void columns(workspace& w) {
  if (w.round == 0) {
    MPI_Type_vector((w.count + 7) / 8, 1, 8, MPI_DOUBLE, &w.column);
    MPI_Type_commit(&w.column);
  }
  MPI_Sendrecv(w.mine(), 1, w.column, next(), 0, w.in[0], 1, w.column, previous(), 0, world,
               MPI_STATUS_IGNORE);
  w.in.expect(w.round + previous());
}

// Collectives.

void broadcast(workspace& w) {
  if (rank == w.root()) w.in.stamped(w.round);
  MPI_Bcast(w.in[0], w.count, MPI_DOUBLE, w.root(), world);
  w.in.expect(w.round);
}

void gather(workspace& w) {
  MPI_Gather(w.mine(), w.count, MPI_DOUBLE, w.in[0], w.count, MPI_DOUBLE, w.root(), world);
  if (rank == w.root()) w.in.expect_from_each(w.round);
}

void scatter(workspace& w) {
  if (rank == w.root()) w.out.all_stamped(w.round);
  MPI_Scatter(w.out[0], w.count, MPI_DOUBLE, w.in[0], w.count, MPI_DOUBLE, w.root(), world);
  w.in.expect(w.round);
}

void allgather(workspace& w) {
  MPI_Allgather(w.mine(), w.count, MPI_DOUBLE, w.in[0], w.count, MPI_DOUBLE, world);
  w.in.expect_from_each(w.round);
}

void alltoall(workspace& w) {
  MPI_Alltoall(w.out.all_stamped(w.round + rank), w.count, MPI_DOUBLE, w.in[0], w.count, MPI_DOUBLE,
               world);
  w.in.expect_from_each(w.round);
}

void reduce(workspace& w) {
  MPI_Reduce(w.mine(), w.in[0], w.count, MPI_DOUBLE, MPI_SUM, w.root(), world);
  if (rank == w.root()) w.in.expect(w.sum());
}

void allreduce(workspace& w) {
  MPI_Allreduce(w.mine(), w.in[0], w.count, MPI_DOUBLE, MPI_SUM, world);
  w.in.expect(w.sum());
}

void iallreduce(workspace& w) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(w.mine(), w.in[0], w.count, MPI_DOUBLE, MPI_SUM, world, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  w.in.expect(w.sum());
}

void reduce_scatter(workspace& w) {
  MPI_Reduce_scatter_block(w.out.all_stamped(w.round + rank), w.in[0], w.count, MPI_DOUBLE, MPI_SUM,
                           world);
  w.in.expect(w.sum());
}

/// One rank computes for longer than the others.
void late(workspace& w) {
  const double end = MPI_Wtime() + 1e-6 * w.amount;
  while (rank == w.root() && MPI_Wtime() < end) continue;
  MPI_Barrier(world);
}

// One-sided accesses to ordinary memory.

void fence(workspace& w) {
  if (w.round == 0) {
    w.open_window();
    MPI_Win_fence(0, w.window);
  }
  w.put();
  MPI_Win_fence(0, w.window);
  w.in.expect(w.round + previous(), w.round % 2);
}

MPI_Group group_of(int member) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group one = MPI_GROUP_NULL;
  MPI_Comm_group(world, &all);
  MPI_Group_incl(all, 1, &member, &one);
  MPI_Group_free(&all);
  return one;
}

void post_and_start(workspace& w) {
  static MPI_Group origin = group_of(previous());
  static MPI_Group target = group_of(next());
  if (w.round == 0) w.open_window();
  MPI_Win_post(origin, 0, w.window);
  MPI_Win_start(target, 0, w.window);
  w.put();
  MPI_Win_complete(w.window);
  MPI_Win_wait(w.window);
  w.in.expect(w.round + previous(), w.round % 2);
}

void lock(workspace& w) {
  if (w.round == 0) w.open_window();
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next(), 0, w.window);
  w.put();
  MPI_Win_unlock(next(), w.window);
  MPI_Barrier(world);
  w.in.expect(w.round + previous(), w.round % 2);
}

const std::map<std::string, void (*)(workspace&)> steps{
    {"exchange", exchange<MPI_Isend>},
    {"synchronous", exchange<MPI_Issend>},
    {"relay", relay},
    {"persistent", persistent},
    {"matched_probe", matched_probe},
    {"self", to_self},
    {"columns", columns},
    {"broadcast", broadcast},
    {"gather", gather},
    {"scatter", scatter},
    {"allgather", allgather},
    {"alltoall", alltoall},
    {"reduce", reduce},
    {"allreduce", allreduce},
    {"iallreduce", iallreduce},
    {"reduce_scatter", reduce_scatter},
    {"late", late},
    {"fence", fence},
    {"post_and_start", post_and_start},
    {"lock", lock},
};

/// The rounds are doubled until they take long enough, so the earlier ones warm up. The time that a
/// rank is late is left out.
double microseconds_of(void (*step)(workspace&), int amount) {
  constexpr double enough_seconds = 0.01;
  constexpr int least_rounds = 16;
  workspace w(amount);
  for (int rounds = least_rounds / 2;; rounds *= 2) {
    MPI_Barrier(world);
    const double start = MPI_Wtime();
    for (const int end = w.round + rounds; w.round < end; ++w.round) step(w);
    MPI_Barrier(world);
    double seconds = MPI_Wtime() - start;
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, world);
    if (seconds >= enough_seconds && rounds >= least_rounds)
      return 1e6 * seconds / rounds - (step == late ? amount : 0);
  }
}

} // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  for (const std::string name : std::span(argv + 1, argv + argc)) {
    const std::size_t colon = name.find(':');
    const auto step = steps.find(name.substr(0, colon));
    if (step == steps.end() || colon == std::string::npos) {
      std::fprintf(stderr, "patterns: '%s' is no STEP:AMOUNT\n", name.c_str());
      return MPI_Abort(world, 2);
    }
    const double time = microseconds_of(step->second, std::stoi(name.substr(colon + 1)));
    if (rank == 0) std::printf("%s %g\n", name.c_str(), time);
  }
  return MPI_Finalize();
}
