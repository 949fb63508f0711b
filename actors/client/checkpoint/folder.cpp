#include "actors/client/checkpoint/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>
#include <map>

#include <fmt/core.h>

#include "memory/encoding/text.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::actors::checkpoint {
namespace {

namespace fs = std::filesystem;
using memory::checked;

constexpr const char* manifest_name = "manifest";
constexpr const char* draft_name = "manifest.new";
constexpr int checkpoints_kept = 2;

/// Has any error of `work` say what was tried, and on which file.
template <class Work>
auto attempt(const char* verb, const fs::path& file, Work work) {
  const auto failure_for = [&](std::string_view reason) {
    return failure(fmt::format("cannot {} {}: {}", verb, memory::printable(file.native()), reason));
  };
  try {
    return work();
  } catch (const std::system_error& cause) {
    throw failure_for(cause.code().message());
  } catch (const failure& cause) {
    throw failure_for(cause.what());
  } catch (const std::bad_alloc&) {
    throw failure_for("there is not enough memory");
  }
}

/// The number in a name such as `wave-7`.
std::optional<std::uint64_t> number_after(std::string_view prefix, const fs::path& entry) {
  const std::string name = entry.filename();
  std::uint64_t number = 0;
  if (!name.starts_with(prefix)) return std::nullopt;
  std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
  const bool is_plain = name == fmt::format("{}{}", prefix, number) && number < 1ULL << 62;
  return is_plain ? std::optional(number) : std::nullopt;
}

/// The newest comes first.
std::map<std::uint64_t, fs::path, std::greater<>> checkpoints_in(const fs::path& root) {
  std::map<std::uint64_t, fs::path, std::greater<>> found;
  for (const fs::directory_entry& each : fs::directory_iterator(root)) {
    if (const auto number = number_after("wave-", each)) found.emplace(*number, each);
  }
  return found;
}

bool is_complete(const fs::path& label) {
  return fs::exists(label / manifest_name);
}

fs::path part_in(const fs::path& label, std::uint32_t rank) {
  return label / fmt::format("rank-{}", rank);
}

memory::descriptor open_file(const fs::path& file, int flags) {
  return memory::descriptor(checked(::open(file.c_str(), flags | O_CLOEXEC, 0666), "open"));
}

/// A new name is safe only once its directory has been written too.
void sync_directory(const fs::path& directory) {
  const memory::descriptor opened = open_file(directory, O_RDONLY | O_DIRECTORY);
  if (::fsync(opened.get()) != 0 && errno != EINVAL) checked(-1, "fsync");
}

template <class Content>
void write_file(const fs::path& file, const Content& content) {
  attempt("write", file, [&] {
    const memory::descriptor out = open_file(file, O_WRONLY | O_CREAT | O_EXCL);
    encode(content, [&](std::string_view rest) {
      const auto write_some = [&] { return ::write(out.get(), rest.data(), rest.size()); };
      while (!rest.empty())
        rest.remove_prefix(
            static_cast<std::size_t>(checked(memory::uninterrupted(write_some), "")));
    });
    checked(::fsync(out.get()), "fsync");
    sync_directory(file.parent_path());
  });
}

std::string contents_of(const fs::path& file) {
  const memory::descriptor in = open_file(file, O_RDONLY | O_NONBLOCK);
  struct stat facts{};
  checked(::fstat(in.get(), &facts), "fstat");
  if (!S_ISREG(facts.st_mode)) throw failure("it is no regular file");
  std::string bytes(static_cast<std::size_t>(facts.st_size), '\0');
  for (std::size_t got = 0; got < bytes.size();) {
    const auto read_some = [&] { return ::read(in.get(), &bytes[got], bytes.size() - got); };
    const ssize_t more = checked(memory::uninterrupted(read_some), "read");
    if (more == 0) throw failure("it is cut short");
    got += static_cast<std::size_t>(more);
  }
  return bytes;
}

} // namespace

folder::folder(const fs::path& root) {
  std::error_code no_working_directory;
  root_ = fs::current_path(no_working_directory) / root;
}

fs::path folder::place_of(std::uint64_t number) const {
  return root_ / fmt::format("wave-{}", number);
}

std::uint64_t folder::open_checkpoint() {
  return attempt("write to", root_, [&] {
    if (fs::create_directories(root_)) sync_directory(root_ / "..");
    const auto earlier = checkpoints_in(root_);
    std::uint64_t number = earlier.empty() ? 1 : earlier.begin()->first + 1;
    while (!fs::create_directory(place_of(number))) ++number;
    sync_directory(root_);
    return number;
  });
}

void folder::save(const part& saved) {
  write_file(part_in(place_of(saved.label.number), saved.rank), saved);
}

void folder::commit(const checkpoint_label& label) {
  const fs::path place = place_of(label.number);
  write_file(place / draft_name, label);
  attempt("write", place / manifest_name, [&] {
    fs::rename(place / draft_name, place / manifest_name);
    sync_directory(place);
  });
  try {
    int kept = 0;
    for (const auto& [number, each] : checkpoints_in(root_)) {
      if (number <= label.number && (!is_complete(each) || ++kept > checkpoints_kept))
        discard(number);
    }
  } catch (const std::system_error&) {
    // The checkpoint is safe, and the next one will tidy up.
  }
}

/// The manifest goes first, so that no checkpoint is ever complete in name only.
void folder::discard(std::uint64_t number) noexcept try {
  const fs::path place = place_of(number);
  if (fs::is_symlink(place)) return;
  fs::remove(place / manifest_name);
  fs::remove(place / draft_name);
  for (const fs::directory_entry& each : fs::directory_iterator(place)) {
    if (number_after("rank-", each)) fs::remove(each);
  }
  fs::remove(place);
} catch (const std::exception&) {
  // What is left only takes space.
}

part stored_checkpoint::read(std::uint32_t rank) const {
  const fs::path file = part_in(place, rank);
  return attempt("restart from", file, [&] {
    part saved = decode_part(contents_of(file));
    if (saved.label != label || saved.rank != rank)
      throw failure("it belongs to another checkpoint or another rank");
    return saved;
  });
}

stored_checkpoint find_checkpoint(const fs::path& where) {
  const fs::path place = attempt("restart from", where, [&] {
    if (is_complete(where)) return where;
    for (const auto& [number, each] : checkpoints_in(where)) {
      if (is_complete(each)) return each;
    }
    throw failure("it holds no complete checkpoint");
  });
  const fs::path manifest = place / manifest_name;
  return {place, attempt("restart from", manifest,
                         [&] { return decode_manifest(contents_of(manifest)); })};
}

} // namespace herald::actors::checkpoint
