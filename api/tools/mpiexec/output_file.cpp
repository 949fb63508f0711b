#include "api/tools/mpiexec/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>
#include <set>

namespace herald::launcher {

output_file::output_file(const std::string& path, bool is_shared_with_other_processes)
    : takes_lock_(is_shared_with_other_processes) {
  static std::set<std::string> opened;
  const bool empties = !is_shared_with_other_processes && opened.insert(path).second;
  std::error_code ignored; // Opening the file says more.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  const std::string attempt = "cannot write " + path;
  file_ = memory::descriptor(memory::checked(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (empties ? O_TRUNC : 0),
             0666),
      attempt.c_str()));
}

int output_file::add(std::string_view piece, std::string_view line_start) {
  constexpr std::size_t max_held_bytes = 4 << 20;
  std::size_t whole = piece.empty() ? held_.size() : 0;
  while (!piece.empty()) {
    const std::size_t length = std::min(piece.find('\n'), piece.size() - 1) + 1;
    if (!is_mid_line_) held_ += line_start;
    held_ += piece.substr(0, length);
    piece.remove_prefix(length);
    is_mid_line_ = !held_.ends_with('\n');
    if (!is_mid_line_ || held_.size() >= max_held_bytes) whole = held_.size();
  }
  if (whole == 0) return 0;
  if (takes_lock_) ::flock(file_.get(), LOCK_EX);
  int error = 0;
  for (std::size_t written = 0; written < whole && error == 0;) {
    const ssize_t bytes = memory::uninterrupted(
        [&] { return ::write(file_.get(), &held_[written], whole - written); });
    error = bytes < 0 ? errno : 0;
    written += static_cast<std::size_t>(bytes);
  }
  if (takes_lock_) ::flock(file_.get(), LOCK_UN);
  held_.erase(0, whole);
  return error;
}

} // namespace herald::launcher
