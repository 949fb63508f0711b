#include "actors/metrics/records.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>
#include <sstream>

#include "actors/kernel/clock.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "transport/bootstrap/host_name.hpp"

namespace herald::actors {
namespace {

namespace fs = std::filesystem;
using memory::checked;

constexpr std::size_t growth_bytes = 1 << 20;

memory::descriptor create_in(const fs::path& folder, std::string_view extension) {
  std::string name = (folder / "XXXXXX").string().append(extension);
  const int file = ::mkostemps(name.data(), static_cast<int>(extension.size()), O_CLOEXEC);
  return memory::descriptor(checked(file, ("creating a file in " + folder.string()).c_str()));
}

} // namespace

void leave_page(const fs::path& folder, std::string_view page) {
  const memory::descriptor file = create_in(folder, ".page");
  std::string bytes;
  memory::put_list(bytes, page);
  for (std::string_view rest = bytes; !rest.empty();) {
    const auto write = [&] { return ::write(file.get(), rest.data(), rest.size()); };
    rest.remove_prefix(
        static_cast<std::size_t>(checked(memory::uninterrupted(write), "writing the counters")));
  }
}

std::vector<snapshot> pages_in(const fs::path& folder) {
  std::vector<snapshot> pages;
  for (const fs::directory_entry& each : fs::directory_iterator(folder)) {
    if (each.path().extension() != ".page") continue;
    try {
      const std::string bytes = (std::ostringstream() << std::ifstream(each.path()).rdbuf()).str();
      pages.emplace_back(std::string(memory::record_reader(bytes).take_text()));
    } catch (const std::runtime_error&) {
      // Its rank was killed while it wrote, and counts as one that left nothing.
    }
  }
  return pages;
}

record_file::record_file(const fs::path& folder, std::string_view extension,
                         const transport::job_place& place, std::size_t limit_bytes)
    : file_(create_in(folder, extension)),
      pages_(file_, 0, sizeof(record_head) + limit_bytes, PROT_READ | PROT_WRITE) {
  checked(pages_ ? 0 : -1, "mapping a file of records");
  checked(grow_to(sizeof(record_head)) ? 0 : -1, "making room for records");
  memory::set_field(head().host, transport::this_host());
  head().begun_ns = nanoseconds_of(std::chrono::steady_clock::now());
  head().epoch_ns =
      nanoseconds_of(std::chrono::system_clock::now().time_since_epoch()) - head().begun_ns;
  head().job_key = std::hash<std::string>()(place.job);
  head().rank = place.rank;
}

std::byte* record_file::add(std::size_t bytes) noexcept {
  const std::size_t start = sizeof(record_head) + std::atomic_ref(head().bytes).fetch_add(bytes);
  const bool fits = start + bytes <= backed_bytes_ || (!full_ && grow_to(start + bytes));
  return fits ? pages_.data() + start : nullptr;
}

/// Space is taken before it is touched, since a full disk would otherwise raise SIGBUS.
bool record_file::grow_to(std::size_t bytes) {
  const std::scoped_lock lock(growing_);
  if (bytes <= backed_bytes_) return true;
  const std::size_t from = backed_bytes_;
  const std::size_t to = std::min(memory::round_up(bytes, growth_bytes), pages_.size());
  const int error = to < bytes ? EFBIG
                               : ::posix_fallocate(file_.get(), static_cast<off_t>(from),
                                                   static_cast<off_t>(to - from));
  if (error == 0) {
    backed_bytes_ = to;
    return true;
  }
  full_ = true;
  errno = error;
  return false;
}

std::vector<stored_records> records_in(const fs::path& folder, std::string_view extension) {
  std::vector<stored_records> all;
  for (const fs::directory_entry& each : fs::directory_iterator(folder)) {
    if (each.path().extension() != extension || each.file_size() < sizeof(record_head)) continue;
    const memory::descriptor file(::open(each.path().c_str(), O_RDONLY | O_CLOEXEC));
    memory::mapping pages(file, 0, each.file_size(), PROT_READ);
    checked(pages ? 0 : -1, "mapping a file of records");
    const std::string_view whole(reinterpret_cast<const char*>(pages.data()), pages.size());
    const auto head = memory::record_reader(whole).take<record_head>();
    if (head.begun_ns != 0)
      all.push_back({head, whole.substr(sizeof head, head.bytes), std::move(pages)});
  }
  return all;
}

} // namespace herald::actors
