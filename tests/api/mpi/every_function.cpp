// every_function MPI_H: calls each function that the header declares, in a running job of its own,
// with live objects for its handles. Prints a line for each: its name, and how it went.

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <map>
#include <regex>
#include <string>
#include <vector>

#include <mpi.h>

namespace {

using word = std::intptr_t;

int do_nothing() {
  return MPI_SUCCESS;
}

/// An object of each kind that returns its errors, by the name of its type.
std::map<std::string, word> make_objects() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_File file = MPI_FILE_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Info info = MPI_INFO_NULL;
  MPI_Op op = MPI_OP_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Win win = MPI_WIN_NULL;
  int one = 1;
  void* base = nullptr;
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Cart_create(MPI_COMM_SELF, 1, &one, &one, 0, &comm);
  MPI_Type_dup(MPI_INT, &type);
  MPI_File_open(comm, "none", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_Comm_group(comm, &group);
  MPI_Info_create(&info);
  MPI_Info_set(info, "none", "none");
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &op);
  MPI_Send_init(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &request);
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, static_cast<void*>(&base), &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Win_fence(0, win);
  MPI_T_init_thread(MPI_THREAD_SINGLE, &one);
  const auto as_word = [](auto handle) { return reinterpret_cast<word>(handle); };
  return {{"MPI_Comm", as_word(comm)},
          {"MPI_Datatype", as_word(type)},
          {"MPI_Errhandler", as_word(MPI_ERRORS_RETURN)},
          {"MPI_File", as_word(file)},
          {"MPI_Group", as_word(group)},
          {"MPI_Info", as_word(info)},
          {"MPI_Message", as_word(MPI_MESSAGE_NO_PROC)},
          {"MPI_Op", as_word(op)},
          {"MPI_Request", as_word(request)},
          {"MPI_Session", as_word(session)},
          {"MPI_Win", as_word(win)}};
}

/// Returns the class of the call's error. Counts and other plain numbers are all `number`.
int call(const std::string& name, const std::string& parameters, word number) {
  MPI_Init(nullptr, nullptr);
  const std::map<std::string, word> objects = make_objects();
  std::array<word, 13> values{};
  std::vector<std::array<word, 2048>> memory(values.size());
  static const std::regex parameter(R"((?:const )?(\w+) (\**)(\w+)(\[?))");
  std::size_t place = 0;
  for (std::sregex_iterator each(parameters.begin(), parameters.end(), parameter), end; each != end;
       ++each, ++place) {
    const std::string type = (*each)[1], label = (*each)[3];
    const bool is_pointer = each->length(2) + each->length(4) != 0;
    word value = objects.contains(type) ? objects.at(type) : is_pointer ? 0 : number;
    if (label == "source" || label == "dest" || label == "target_rank") value = MPI_PROC_NULL;
    if (label == "assert" && name == "MPI_Win_start") value = MPI_MODE_NOCHECK; // Nobody posts.
    if (label == "root" || label == "rank") value = 0;
    if (type == "char" && each->length(4) == 0 && each->length(2) == 1)
      value = 0x656e6f6e; // "none"
    memory[place][0] = value;
    values[place] = is_pointer ? reinterpret_cast<word>(memory[place].data()) : value;
    if (type.ends_with("_function") || type.ends_with("_function_c"))
      values[place] = reinterpret_cast<word>(do_nothing);
  }
  // Every parameter is passed as a word is, and a function ignores those that it does not have.
  int code = std::apply(
      [&](auto... words) {
        return reinterpret_cast<int (*)(decltype(words)...)>(::dlsym(RTLD_DEFAULT, name.c_str()))(
            words...);
      },
      values);
  MPI_Error_class(code, &code);
  return code;
}

std::string outcome_of(const std::string& name, const std::string& parameters, word number) {
  if (::fork() == 0) {
    ::alarm(20);
    const int code = call(name, parameters, number);
    const bool refuses = code == MPI_ERR_UNSUPPORTED_OPERATION || code == MPI_ERR_INTERN ||
                         code == MPI_ERR_OTHER || code == MPI_ERR_UNKNOWN || code == MPI_ERR_ABI ||
                         code == MPI_T_ERR_NOT_SUPPORTED;
    ::_exit(code == MPI_SUCCESS ? 100 : refuses ? 101 : 102);
  }
  int status = 0;
  ::wait(&status);
  const int exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  if (exit_status == 100) return "succeeds";
  if (exit_status == 102) return "rejects an argument";
  return exit_status == 101 ? "refuses" : "does not return";
}

} // namespace

int main(int /*argc*/, char** argv) {
  const std::regex prototype(R"(int (MPI_\w+)\((.*)\);)");
  std::ifstream header(argv[1]);
  std::smatch found;
  for (std::string line; std::getline(header, line);) {
    if (!line.starts_with("int MPI_") || !std::regex_match(line, found, prototype)) continue;
    const std::string name = found[1];
    if (name.ends_with("_toint")) continue; // These give no error code.
    std::string outcome = outcome_of(name, found[2], 1);
    if (outcome == "rejects an argument") outcome = outcome_of(name, found[2], 0);
    std::printf("%s %s\n", name.c_str(), outcome.c_str());
    std::fflush(stdout);
  }
}
