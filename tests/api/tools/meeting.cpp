// Plays one part in a meeting of several jobs. Its first argument names the part, and what goes
// wrong is printed.

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include <mpi.h>

namespace {

std::vector<char*> words; ///< Those after the part's name, and then null.
char* own_path;

#define EXPECT(claim) ((claim) ? 0 : std::printf("line %d: not %s\n", __LINE__, #claim))

int class_of(int code) {
  int found = 0;
  MPI_Error_class(code, &found);
  return found;
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

MPI_Comm parent() {
  MPI_Comm found = MPI_COMM_NULL;
  MPI_Comm_get_parent(&found);
  return found;
}

MPI_Info hint(const char* key, const char* value, MPI_Info info = MPI_INFO_NULL) {
  if (info == MPI_INFO_NULL) MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  return info;
}

void await_file(const std::string& name) {
  while (!std::filesystem::exists(name)) ::usleep(2000);
}

/// Opens a port, and leaves its name in a file.
std::string open_port(const std::string& file) {
  std::string port(MPI_MAX_PORT_NAME, '\0');
  MPI_Open_port(MPI_INFO_NULL, port.data());
  std::ofstream(file + ".new") << port.c_str();
  std::filesystem::rename(file + ".new", file);
  return port;
}

std::string port_in(const std::string& file) {
  await_file(file);
  std::string port;
  std::ifstream(file) >> port;
  return port;
}

/// The last rank is the root, so that nothing rests on its being 0.
MPI_Comm accept_at(const std::string& file, MPI_Comm comm = MPI_COMM_WORLD) {
  const int root = size_of(comm) - 1;
  const std::string port = rank_in(comm) == root ? open_port(file) : "";
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Comm_accept(port.c_str(), MPI_INFO_NULL, root, comm, &both);
  if (rank_in(comm) == root) MPI_Close_port(port.c_str());
  return both;
}

MPI_Comm connect_at(const std::string& file, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Comm_connect(port_in(file).c_str(), MPI_INFO_NULL, 0, comm, &both);
  return both;
}

MPI_Comm spawn(char** arguments, int count, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn(own_path, arguments, count, MPI_INFO_NULL, 0, comm, &children,
                 MPI_ERRCODES_IGNORE);
  return children;
}

MPI_Comm merged(MPI_Comm both, bool high) {
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Intercomm_merge(both, high ? 1 : 0, &all);
  return all;
}

/// Every pair passes a small and a large message at once, and rank 0 says how many they are.
void exercise(MPI_Comm all) {
  const int size = size_of(all);
  const int rank = rank_in(all);
  for (const int each : {1, 40'000}) {
    const std::vector<int> out(static_cast<std::size_t>(size * each), rank);
    std::vector<int> in(out.size(), -1);
    MPI_Alltoall(out.data(), each, MPI_INT, in.data(), each, MPI_INT, all);
    EXPECT(std::ranges::is_sorted(in) && std::ranges::count(in, 0) == each &&
           in.back() == size - 1);
  }
  if (rank == 0) std::printf("%d together\n", size);
  MPI_Comm_disconnect(&all);
  EXPECT(all == MPI_COMM_NULL);
}

/// Two jobs that have never met come together through a third.
void bring_together(MPI_Comm local, int leader, MPI_Comm bridge, int other, bool high) {
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Intercomm_create(local, leader, bridge, other, 5, &both);
  exercise(merged(both, high));
}

void hub() {
  MPI_Comm near = merged(words[0] != nullptr ? spawn(words.data(), 2) : accept_at("near"), false);
  MPI_Comm bridge = rank_in(near) == 0 ? accept_at("far", MPI_COMM_SELF) : MPI_COMM_NULL;
  bring_together(near, 0, bridge, 0, false);
}

void near_spoke() {
  MPI_Comm both = parent() != MPI_COMM_NULL ? parent() : connect_at("near");
  bring_together(merged(both, true), 0, MPI_COMM_NULL, 0, false);
}

void far_spoke() {
  MPI_Comm bridge = rank_in(MPI_COMM_WORLD) == 0 ? connect_at("far", MPI_COMM_SELF) : MPI_COMM_NULL;
  bring_together(MPI_COMM_WORLD, 0, bridge, 0, true);
}

void bad_ports() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const auto connect = [](const std::string& port, MPI_Info info) {
    MPI_Comm both = MPI_COMM_WORLD;
    const int code = MPI_Comm_connect(port.c_str(), info, 0, MPI_COMM_WORLD, &both);
    EXPECT(both == MPI_COMM_NULL);
    return class_of(code);
  };
  const bool is_root = rank_in(MPI_COMM_WORLD) == 0;
  if (is_root) open_port("port");
  std::string port = port_in("port");
  for (const char* malformed : {"", "nonsense", "herald:", "herald:-", "herald:12,x"})
    EXPECT(connect(malformed, MPI_INFO_NULL) == MPI_ERR_PORT);
  std::string other_key = port;
  other_key[10] = other_key[10] == '0' ? '1' : '0';
  EXPECT(connect(other_key, MPI_INFO_NULL) == MPI_ERR_PORT);
  EXPECT(connect(port, hint("timeout", "soon")) == MPI_ERR_INFO_VALUE);
  EXPECT(connect(port, hint("timeout", "0.2")) == MPI_ERR_PORT);
  MPI_Comm both = MPI_COMM_NULL; // The caller that gave up is not taken for one that waits.
  EXPECT(class_of(MPI_Comm_accept(port.c_str(), hint("timeout", "0.1"), 0, MPI_COMM_WORLD,
                                  &both)) == MPI_ERR_PORT);
  std::thread closer([&] {
    ::usleep(100'000);
    if (is_root) MPI_Close_port(port.c_str());
  });
  EXPECT(class_of(MPI_Comm_accept(port.c_str(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &both)) ==
         MPI_ERR_PORT);
  closer.join();
  EXPECT(connect(port, hint("timeout", "1000")) == MPI_ERR_PORT);
  EXPECT(class_of(MPI_Close_port(port.c_str())) == MPI_ERR_PORT);
  if (is_root) std::puts("done");
}

void publish() {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  if (class_of(MPI_Publish_name(words[0], MPI_INFO_NULL, words[1])) == MPI_ERR_SERVICE) {
    std::puts("taken");
    return;
  }
  EXPECT(class_of(MPI_Unpublish_name(words[0], MPI_INFO_NULL, "other")) == MPI_ERR_SERVICE);
  std::ofstream("published").flush();
  await_file("withdraw");
  EXPECT(MPI_Unpublish_name(words[0], MPI_INFO_NULL, words[1]) == MPI_SUCCESS);
  std::ofstream("withdrawn").flush();
  await_file("end");
}

void look_up() {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  std::string port(MPI_MAX_PORT_NAME, '\0');
  const int code = class_of(MPI_Lookup_name(words[0], MPI_INFO_NULL, port.data()));
  std::puts(code == MPI_ERR_NAME ? "unknown" : port.c_str());
}

void join(int fd, bool high) {
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Comm_join(fd, &both);
  char byte = 'x';
  EXPECT(::write(fd, &byte, 1) == 1);
  exercise(merged(both, high));
  EXPECT(::read(fd, &byte, 1) == 1 && byte == 'x');
}

/// The other job's rank 0 dies after the barrier, and the rest with it.
void survive() {
  MPI_Comm both = accept_at("port");
  MPI_Comm all = merged(both, false);
  MPI_Barrier(all);
  MPI_Comm_set_errhandler(both, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
  std::ofstream("doomed").flush();
  int value = 0;
  for (const int source : {int{MPI_ANY_SOURCE}, 2}) {
    EXPECT(class_of(MPI_Recv(&value, 1, MPI_INT, source, 0, both, MPI_STATUS_IGNORE)) ==
           MPI_ERR_PROC_ABORTED);
  }
  EXPECT(MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, all, MPI_STATUS_IGNORE) != MPI_SUCCESS);
  EXPECT(MPI_Barrier(all) != MPI_SUCCESS);
  EXPECT(MPI_Comm_disconnect(&both) != MPI_SUCCESS && both == MPI_COMM_NULL);
  std::puts("survived");
}

void die() {
  MPI_Barrier(merged(connect_at("port"), true));
  await_file(rank_in(MPI_COMM_WORLD) == 0 ? "doomed" : "never");
  std::raise(SIGKILL);
}

void send_and_leave() {
  MPI_Comm both = connect_at("port");
  static const std::vector<int> large(1 << 18, 7);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(large.data(), 1 << 18, MPI_INT, 0, 0, both, &request);
  MPI_Request_free(&request);
  std::ofstream("leaving").flush();
}

void receive_late() {
  MPI_Comm both = accept_at("port");
  await_file("leaving");
  ::usleep(300'000);
  std::vector<int> large(1 << 18);
  MPI_Recv(large.data(), 1 << 18, MPI_INT, MPI_ANY_SOURCE, 0, both, MPI_STATUS_IGNORE);
  std::printf("%zd\n", std::ranges::count(large, 7));
}

/// All wait for any source, so without the other job this would be a deadlock.
void listen_to_all(MPI_Comm both, bool high) {
  MPI_Comm all = merged(both, high);
  if (high) await_file("never");
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, rank_in(all) == 0 ? 3 : MPI_ANY_SOURCE, 0, all, MPI_STATUS_IGNORE);
}

void spawn_two_programs() {
  std::string first = "describe";
  std::string long_word(10'000, 'x');
  std::string odd_word = "a b=\n;";
  std::vector<char*> one{first.data(), odd_word.data(), nullptr};
  std::vector<char*> two{first.data(), long_word.data(), nullptr};
  std::string bare = "other_name";
  std::vector<char*> commands{own_path, bare.data()};
  std::vector<char**> arguments{one.data(), two.data()};
  const std::vector counts{1, 2};
  const std::vector infos{hint("host", "localhost"), hint("path", "none:bin", hint("wdir", "sub"))};
  std::vector codes(3, -1);
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn_multiple(2, commands.data(), arguments.data(), counts.data(), infos.data(), 1,
                          MPI_COMM_WORLD, &children, codes.data());
  EXPECT(codes == std::vector(3, int{MPI_SUCCESS}));
  MPI_Comm_disconnect(&children);
}

void describe() {
  const auto attribute = [](int key) {
    int* value = nullptr;
    int is_set = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, static_cast<void*>(&value), &is_set);
    return is_set != 0 ? *value : -1;
  };
  MPI_Comm parents = parent();
  int count = 0;
  MPI_Comm_remote_size(parents, &count);
  std::printf("program %d, %d parents, universe %d, in %s, argument of %zu\n",
              attribute(MPI_APPNUM), count, attribute(MPI_UNIVERSE_SIZE),
              std::filesystem::current_path().filename().c_str(), std::string(words[0]).size());
  MPI_Comm_disconnect(&parents);
  EXPECT(parent() == MPI_COMM_NULL);
}

/// Each generation spawns the next from all that there are so far.
void descend() {
  MPI_Comm all = parent() != MPI_COMM_NULL ? merged(parent(), true) : MPI_COMM_WORLD;
  std::string part = "descend";
  std::vector<char*> arguments{part.data(), nullptr};
  while (size_of(all) < 5) all = merged(spawn(arguments.data(), 2, all), false);
  exercise(all);
}

/// The first program would do, and the second is named by the argument.
void fail_to_spawn() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  std::string sleep = "sleep";
  std::string seconds = "100";
  std::vector<char*> commands{sleep.data(), words[0]};
  std::vector<char*> one{seconds.data(), nullptr};
  std::vector<char**> arguments{one.data(), MPI_ARGV_NULL};
  const std::vector counts{1, 1};
  const std::vector<MPI_Info> infos{MPI_INFO_NULL,
                                    words[1] != nullptr ? hint(words[1], words[2]) : MPI_INFO_NULL};
  std::vector codes(2, -1);
  MPI_Comm children = MPI_COMM_WORLD;
  const int code =
      MPI_Comm_spawn_multiple(2, commands.data(), arguments.data(), counts.data(), infos.data(), 0,
                              MPI_COMM_WORLD, &children, codes.data());
  EXPECT(class_of(code) == MPI_ERR_SPAWN && children == MPI_COMM_NULL);
  EXPECT(codes == std::vector(2, int{MPI_ERR_SPAWN}));
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  std::puts(text.c_str());
}

/// The children tell their parents where they run.
void spawn_on_hosts() {
  MPI_Comm others = MPI_COMM_NULL;
  MPI_Comm_get_parent(&others);
  std::array<std::array<char, MPI_MAX_PROCESSOR_NAME>, 3> names{};
  int length = 0;
  MPI_Get_processor_name(names[2].data(), &length);
  const bool is_parent = others == MPI_COMM_NULL;
  std::string part = "spawn_on";
  std::array<char*, 2> arguments{part.data(), nullptr};
  if (is_parent) {
    MPI_Comm_spawn(own_path, arguments.data(), 2, hint("host", words[0]), 0, MPI_COMM_WORLD,
                   &others, MPI_ERRCODES_IGNORE);
  }
  MPI_Allgather(names[2].data(), MPI_MAX_PROCESSOR_NAME, MPI_CHAR, names.data(),
                MPI_MAX_PROCESSOR_NAME, MPI_CHAR, others);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (is_parent && rank == 0) std::printf("%s %s\n", names[0].data(), names[1].data());
  MPI_Comm_disconnect(&others);
}

void run_command() {
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn(words[0], &words[1], 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                 MPI_ERRCODES_IGNORE);
  MPI_Comm_disconnect(&children);
}

void then_run_shell() {
  MPI_Comm parents = parent();
  MPI_Comm_disconnect(&parents);
  MPI_Finalize();
  ::execlp("sh", "sh", "-c", words[0], nullptr);
}

} // namespace

int main(int argc, char** argv) {
  own_path = argv[0];
  words.assign(argv + 2, argv + argc + 1);
  std::array<int, 2> ends{};
  bool is_child = false;
  if (argv[1] == std::string("join")) { // Each becomes a job of one.
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
    is_child = ::fork() == 0;
  }
  const std::map<std::string, std::function<void()>> parts{
      {"accept", [] { exercise(merged(accept_at("port"), false)); }},
      {"connect", [] { exercise(merged(connect_at("port"), true)); }},
      {"hub", hub},
      {"near", near_spoke},
      {"far", far_spoke},
      {"bad_ports", bad_ports},
      {"publish", publish},
      {"look_up", look_up},
      {"join", [&] { join(ends.at(is_child ? 1 : 0), is_child); }},
      {"survive", survive},
      {"die", die},
      {"send_and_leave", send_and_leave},
      {"receive_late", receive_late},
      {"listen", [] { listen_to_all(accept_at("port"), false); }},
      {"keep_quiet", [] { listen_to_all(connect_at("port"), true); }},
      {"spawn_two", spawn_two_programs},
      {"describe", describe},
      {"descend", descend},
      {"fail_to_spawn", fail_to_spawn},
      {"spawn_on", spawn_on_hosts},
      {"run", run_command},
      {"then", then_run_shell},
      {"hang", [] { MPI_Recv(nullptr, 0, MPI_INT, 0, 0, parent(), MPI_STATUS_IGNORE); }}};
  int provided = 0;
  MPI_Init_thread(&argc, &argv,
                  argv[1] == std::string("bad_ports") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                  &provided);
  parts.at(argv[1])();
  MPI_Finalize();
}
