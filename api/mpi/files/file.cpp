// Opening and closing files, and their error handlers.

#include "api/mpi/files/file.hpp"

#include <bit>
#include <filesystem>
#include <map>
#include <numeric>

#include "api/mpi/errors/boundary.hpp"
#include "api/mpi/files/access.hpp"

namespace herald::mpi::files {
namespace {

constinit handle_table<MPI_File, std::unique_ptr<file>> open_files;
file_errors null_file({MPI_ERRORS_RETURN, nullptr});

error_owner& errors_of(MPI_File handle, const char* name) {
  return handle == MPI_FILE_NULL ? null_file : *file_of(handle, name).errors;
}

void check_amode(int amode) {
  constexpr int directions = MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY;
  constexpr int creation = MPI_MODE_CREATE | MPI_MODE_EXCL;
  constexpr int known = directions | creation | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE |
                        MPI_MODE_SEQUENTIAL | MPI_MODE_UNIQUE_OPEN;
  const auto has = [&](int mode) { return (amode & mode) != 0; };
  if (has(~known)) fail(MPI_ERR_AMODE, "amode is {}, which has bits that are no file mode", amode);
  if (!std::has_single_bit(static_cast<unsigned>(amode & directions)))
    fail(MPI_ERR_AMODE, "amode needs just one of MPI_MODE_RDONLY, MPI_MODE_RDWR, MPI_MODE_WRONLY");
  if (has(MPI_MODE_RDONLY) && has(creation))
    fail(MPI_ERR_AMODE, "amode has MPI_MODE_CREATE or MPI_MODE_EXCL with MPI_MODE_RDONLY");
  if (has(MPI_MODE_RDWR) && has(MPI_MODE_SEQUENTIAL))
    fail(MPI_ERR_AMODE, "amode has MPI_MODE_SEQUENTIAL with MPI_MODE_RDWR");
}

/// Programs that come from MPICH may name the kind of file system first, as ROMIO lets them.
const char* path_in(const char* filename) {
  const std::string_view name = &required(filename, "filename");
  for (const std::string_view kind : {"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:"}) {
    if (name.starts_with(kind)) filename += kind.size();
  }
  if (*filename == '\0') fail(MPI_ERR_BAD_FILE, "filename is empty");
  return filename;
}

/// Lists each host's first rank, then each host's second, and so on. Returns how many hosts.
std::size_t order_by_host(const file_group& ranks, std::vector<int>& order) {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  Get_processor_name(name.data(), &length);
  std::map<std::size_t, int> seen;
  std::vector<int> place;
  for (const std::size_t host : ranks.from_all(std::hash<std::string_view>()(name.data())))
    place.push_back(seen[host]++);
  order.resize(place.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int rank) { return place[static_cast<unsigned>(rank)]; });
  return seen.size();
}

void close_and_delete(file& target) try {
  const file_group& ranks = target.ranks;
  ranks.agree({}); // Other hosts' accesses to a file on NFS fail once it has gone.
  ranks.jointly([&] {
    if (ranks.leads()) storage::remove(target.absolute_path);
  });
  // NFS keeps a deleted file under a hidden name while the same host has it open.
  ranks.jointly([&] { target.disk->close(); });
} catch (const failure& cause) {
  // The rank that has failed may be the one that was to delete it.
  if (cause.code == MPI_ERR_PROC_ABORTED && target.disk->is_named(target.absolute_path))
    deferred_failure().attempt([&] { storage::remove(target.absolute_path); });
  throw;
}

} // namespace

file::file(const communicator& parent, const char* filename, int mode, MPI_Info info, MPI_File* fh)
    : ranks(parent), amode(mode), errors(std::make_shared<file_errors>(null_file.policy())) {
  info_object given;
  deferred_failure arguments;
  arguments.attempt([&] {
    required(fh, "fh") = MPI_FILE_NULL;
    filename = path_in(filename);
    ranks.name_after(filename);
    check_amode(amode);
    given = hints_in(info);
  });
  ranks.agree(arguments, "amode", amode);

  ranks.jointly([&] {
    if (has(MPI_MODE_DELETE_ON_CLOSE)) absolute_path = std::filesystem::absolute(filename);
    if (ranks.leads()) disk.emplace(filename, amode, true, permissions_in(given));
  });
  ranks.jointly([&] {
    if (!disk) disk.emplace(filename, amode, false, permissions_in(given));
    if (has(MPI_MODE_APPEND)) position = disk->size();
    shared.emplace(ranks, position);
  });
  tuning.cb_nodes = order_by_host(ranks, aggregators);
  take_hints(given);
  ranks.comm()->serves = actors::schedule::origin::file_access;
}

file::~file() = default;

void file::require_writable() const {
  if (has(MPI_MODE_RDONLY))
    fail(MPI_ERR_READ_ONLY, "'{}' is open with MPI_MODE_RDONLY", disk->path());
}

void file::require_random_access() const {
  if (has(MPI_MODE_SEQUENTIAL))
    fail(MPI_ERR_UNSUPPORTED_OPERATION, "'{}' is open with MPI_MODE_SEQUENTIAL", disk->path());
}

void file::take_hints(const info_object& given) {
  tuning.update(given, aggregators.size());
  tuning = ranks.from_leader(tuning);
}

file& file_of(MPI_File handle, const char* name) {
  const std::unique_ptr<file>* found = open_files.find(handle);
  if (found == nullptr) fail_handle(MPI_ERR_FILE, name, handle == MPI_FILE_NULL, "MPI_FILE_NULL");
  return **found;
}

} // namespace herald::mpi::files

namespace herald::mpi {

std::shared_ptr<error_owner> error_owner_of(MPI_File handle) {
  if (const auto* found = files::open_files.find(handle)) return (*found)->errors;
  return {std::shared_ptr<error_owner>(), &files::null_file};
}

handle_hold hold(MPI_File handle) {
  return files::open_files.hold(handle);
}

void close_files() {
  files::open_files.clear();
}

void File_open(MPI_Comm comm, const char* filename, int amode, MPI_Info info, MPI_File* fh) {
  const communicator& parent = intracomm_of(comm);
  const auto [handle, opened] =
      files::open_files.add(std::make_unique<files::file>(parent, filename, amode, info, fh));
  *fh = opened->errors->handle = handle;
}

void File_close(MPI_File* fh) {
  MPI_File& handle = required(fh, "fh");
  files::file& file = files::file_of(handle);
  const files::file_group& ranks = file.at_rest();
  ranks.comm()->serves = actors::schedule::origin::file_close;
  files::deferred_failure closing;
  closing.attempt([&] {
    if (file.has(MPI_MODE_DELETE_ON_CLOSE)) return files::close_and_delete(file);
    ranks.jointly([&] { file.disk->sync(); });
  });
  const std::shared_ptr<error_owner> errors = file.errors;
  files::open_files.remove(std::exchange(handle, MPI_FILE_NULL));
  under_handler_of(errors, [&] { closing.deliver(); });
}

void File_delete(const char* filename, MPI_Info info) {
  hints_in(info);
  files::storage::remove(files::path_in(filename));
}

void File_set_errhandler(MPI_File file, MPI_Errhandler errhandler) {
  files::errors_of(file, "file").set_handler(errhandler);
}

void File_get_errhandler(MPI_File file, MPI_Errhandler* errhandler) {
  MPI_Errhandler& result = required(errhandler, "errhandler");
  result = files::errors_of(file, "file").get_handler();
}

void File_call_errhandler(MPI_File fh, int errorcode) {
  files::errors_of(fh, "fh").raise(errorcode);
}

} // namespace herald::mpi
