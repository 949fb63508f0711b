#include "api/tools/mpiexec/rank_reports.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <fmt/core.h>

namespace herald::launcher {
namespace {

/// Starts with ASCII's record separator, which occurs nowhere else in it.
std::string mark_for(const std::string& token) {
  return fmt::format("\x1e{} ", token);
}

/// As srun's `--label` and our pattern for Hydra have it.
bool is_label(std::string_view text) {
  return text.size() <= 12 && (text.ends_with(": ") || text.ends_with("] ")) &&
         text.find_first_not_of("0123456789[]: ") == std::string_view::npos;
}

} // namespace

void supervisor_settings::publish() const {
  std::string text =
      fmt::format("token={} grace={} deadline={}", token, grace.count(), deadline.count());
  if (terminal) text += fmt::format(" rows={} columns={}", terminal->ws_row, terminal->ws_col);
  ::setenv(variable, text.c_str(), 1);
}

supervisor_settings supervisor_settings::take() {
  const char* text = std::getenv(variable);
  const transport::pmi::line words(text != nullptr ? text : "");
  ::unsetenv(variable);
  const auto number = [&](std::string_view key) {
    return std::strtoll(std::string(words.find(key).value_or("")).c_str(), nullptr, 10);
  };
  supervisor_settings taken{std::string(words.find("token").value_or("")),
                            std::chrono::milliseconds(number("grace")),
                            std::chrono::nanoseconds(number("deadline")),
                            {}};
  if (words.find("rows")) {
    taken.terminal = winsize{static_cast<unsigned short>(number("rows")),
                             static_cast<unsigned short>(number("columns")), 0, 0};
  }
  return taken;
}

/// A report goes twice. The first copy may continue an unfinished line of the rank's, and srun cuts
/// long lines.
void report_writer::send(const std::string& report) {
  if (token_.empty()) return;
  std::string text =
      fmt::format("{}rank={} serial={} {}\n", mark_for(token_), rank_, ++sent_, report);
  text += text;
  // The rank shares the pipe, and may have made it nonblocking. A pipe takes so little at once.
  for (pollfd room{STDERR_FILENO, POLLOUT, 0};
       ::write(room.fd, text.data(), text.size()) < 0 && (errno == EAGAIN || errno == EINTR);)
    ::poll(&room, 1, -1);
}

report_reader::report_reader(const std::string& token, receiver deliver)
    : mark_(mark_for(token)), deliver_(std::move(deliver)) {}

std::string report_reader::filter(std::string_view piece) {
  pending_ += piece;
  std::string shown;
  const auto show = [&](std::size_t bytes) {
    if (bytes != 0) is_mid_line_ = pending_[bytes - 1] != '\n';
    shown.append(pending_, 0, bytes);
  };
  std::size_t start = pending_.find(mark_);
  for (std::size_t end = 0; (end = pending_.find('\n', start)) != std::string::npos;
       start = pending_.find(mark_)) {
    const std::size_t next = std::min(end, pending_.find(mark_, start + 1));
    const std::size_t text = start + mark_.size();
    if (next == end) take_report(transport::pmi::line(pending_.substr(text, end - text)));
    show(start_of_label(start));
    pending_.erase(0, next == end ? end + 1 : next);
  }
  if (start == std::string::npos) {
    start = std::min(pending_.rfind(mark_.front()), pending_.size());
    if (!mark_.starts_with(std::string_view(pending_).substr(start))) start = pending_.size();
  }
  const std::size_t held = piece.empty() ? pending_.size() : start_of_label(start);
  show(held);
  pending_.erase(0, held);
  return shown;
}

/// Returns `end` unless the launcher has put a rank's label just before it.
std::size_t report_reader::start_of_label(std::size_t end) const {
  const std::string_view before(pending_.data(), end);
  const std::size_t line = before.rfind('\n') + 1;
  return (line != 0 || !is_mid_line_) && is_label(before.substr(line)) ? line : end;
}

void report_reader::take_report(const transport::pmi::line& report) {
  const auto rank = static_cast<unsigned>(report.integer("rank").value_or(-1));
  const int serial = report.integer("serial").value_or(0);
  if (serial <= last_serials_[rank]) return;
  last_serials_[rank] = serial;
  deliver_(rank, report);
}

} // namespace herald::launcher
