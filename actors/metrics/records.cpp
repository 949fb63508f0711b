#include "actors/metrics/records.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>
#include <sstream>

#include "actors/kernel/clock.hpp"
#include "memory/encoding/record_bytes.hpp"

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

template <class Visitor>
void read_each(const fs::path& folder, std::string_view extension, Visitor visit) {
  for (const fs::directory_entry& each : fs::directory_iterator(folder)) {
    if (each.path().extension() != extension) continue;
    try {
      visit((std::ostringstream() << std::ifstream(each.path()).rdbuf()).str());
    } catch (const std::runtime_error&) {
      // Its rank was killed while it wrote, and counts as one that left nothing.
    }
  }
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
  read_each(folder, ".page", [&](const std::string& bytes) {
    pages.emplace_back(std::string(memory::record_reader(bytes).take_text()));
  });
  return pages;
}

trace_file::trace_file(const fs::path& folder, const transport::job_place& place,
                       std::size_t limit_bytes)
    : file_(create_in(folder, ".trace")),
      pages_(file_, 0, sizeof(trace_head) + limit_bytes, PROT_READ | PROT_WRITE) {
  checked(pages_ ? 0 : -1, "mapping a trace file");
  checked(grow_to(sizeof(trace_head)) ? 0 : -1, "making room for a trace");
  ::gethostname(head()->host.data(), head()->host.size());
  head()->epoch_ns = nanoseconds_of(std::chrono::system_clock::now().time_since_epoch()) -
                     nanoseconds_of(std::chrono::steady_clock::now());
  head()->job_key = std::hash<std::string>()(place.job);
  head()->rank = place.rank;
}

void trace_file::take(const event& happened) noexcept {
  const std::uint64_t place = std::atomic_ref(head()->events).fetch_add(1);
  const std::size_t end = sizeof(trace_head) + (place + 1) * sizeof(event);
  if (end <= backed_bytes_ || (!full_ && grow_to(end)))
    std::memcpy(reinterpret_cast<event*>(head() + 1) + place, &happened, sizeof happened);
}

/// Space is taken before it is touched, since a full disk would otherwise raise SIGBUS.
bool trace_file::grow_to(std::size_t bytes) {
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

std::vector<trace> traces_in(const fs::path& folder) {
  std::vector<trace> traces;
  read_each(folder, ".trace", [&](const std::string& bytes) {
    memory::record_reader input(bytes);
    trace found{input.take<trace_head>(), {}};
    found.events.resize(
        std::min(found.head.events, (bytes.size() - sizeof found.head) / sizeof(event)));
    for (event& each : found.events) each = input.take<event>();
    traces.push_back(std::move(found));
  });
  return traces;
}

} // namespace herald::actors
