#include "api/tools/mpiexec/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>

namespace herald::launcher {
namespace {

/// Past this much unwritten output, the ranks wait.
constexpr std::size_t max_queue_bytes = 1 << 20;
constexpr std::size_t max_line_bytes = 4 << 20;

constexpr auto prompt_delay = std::chrono::milliseconds(100);

/// How long whole lines wait for another rank's unfinished one, before they cut it.
constexpr auto max_hold = std::chrono::seconds(5);

bool same_file(int a, int b) {
  struct stat first{};
  struct stat second{};
  return ::fstat(a, &first) == 0 && ::fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool is_writable(int fd) {
  pollfd entry{fd, POLLOUT, 0};
  return ::poll(&entry, 1, 0) > 0;
}

} // namespace

output::output(output_format format, std::optional<unsigned> input_rank, bool has_all_ranks)
    : format_(std::move(format)),
      input_rank_(input_rank),
      has_all_ranks_(has_all_ranks),
      error_sink_(&sinks_[same_file(STDOUT_FILENO, STDERR_FILENO) ? 0 : 1]) {}

void output::add(const output_origin& origin, stream which, memory::descriptor pipe) {
  ::fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  source added{std::move(pipe), which == stream::out ? sinks_.data() : error_sink_, origin,
               origin.job == 0 && origin.rank == input_rank_};
  if (const std::string& pattern = format_.files.at(which == stream::out ? 0 : 1); !pattern.empty())
    added.file.emplace(expanded(pattern, origin), !has_all_ranks_ && !has_field(pattern, "rR"));
  sources_.push_back(std::move(added));
}

void output::add_launcher(memory::descriptor pipe, editor edit) {
  add({}, stream::error, std::move(pipe));
  sources_.back().edit = std::move(edit);
}

bool output::is_full() const {
  return std::max(sinks_[0].queue.size(), sinks_[1].queue.size()) >= max_queue_bytes;
}

void output::join(round& next) {
  std::erase_if(sources_, [](const source& each) {
    return !each.pipe && each.held.empty() && each.target->mid_line != &each;
  });
  // Twice, since the end of one source's line frees the way for those before it.
  for (source& each : sources_) pass_on(each, nullptr);
  for (source& each : sources_) {
    // A rank gets SIGPIPE, as it would without us. A launcher's pipe has its ranks' reports too.
    if (each.target->broken && !each.edit && !each.file) each.pipe = {};
    pass_on(each, &next);
    const bool has_room = !is_shown(each) || (each.target->queue.size() < max_queue_bytes &&
                                              each.held.size() < max_line_bytes);
    if (each.pipe && has_room) next.on_readable(each.pipe.get(), [this, &each] { read(each); });
  }
  for (sink& each : sinks_) {
    if (!each.queue.empty()) next.on_writable(each.fd, [this, &each] { write(each); });
  }
}

bool output::read(source& from) {
  std::array<char, 64 << 10> chunk;
  const ssize_t bytes = ::read(from.pipe.get(), chunk.data(), chunk.size());
  if (bytes < 0 && errno != EIO) return false; // That is how a pseudo-terminal ends.
  const std::string_view piece(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)));
  if (piece.empty()) from.pipe = {};
  if (from.held.empty()) from.held_since = clock::now();
  if (from.file) note_error(from.file->add(piece, line_start(format_, from.origin)));
  if (from.edit) {
    from.held += from.edit(piece);
  } else if (is_shown(from)) {
    from.held += piece;
  }
  return !piece.empty();
}

void output::note_error(int error) {
  if (error != EPIPE && write_error_ == 0) write_error_ = error;
}

/// Emits what may go now, and has the round end when more may.
void output::pass_on(source& from, round* next) {
  const auto has_waited = [&](clock::duration time) {
    const bool over = clock::now() >= from.held_since + time;
    if (!over && next != nullptr) next->end_by(from.held_since + time);
    return over;
  };
  if (from.held.empty()) return;
  const source* open = from.target->mid_line;
  const bool in_the_way = open != nullptr && open != &from && (open->pipe || !open->held.empty());
  if (in_the_way && !has_waited(max_hold)) return;
  emit(from, from.held.rfind('\n') + 1);
  if (from.held.empty()) return;
  if (!from.pipe || from.target->mid_line == &from || from.held.size() >= max_line_bytes ||
      (from.may_prompt && has_waited(prompt_delay))) {
    emit(from, from.held.size());
  }
}

void output::emit(source& from, std::size_t bytes) {
  if (bytes == 0) return;
  sink& to = *from.target;
  const std::string start = line_start(format_, from.origin);
  for (std::string_view rest(from.held.data(), bytes); !rest.empty() && !to.broken;) {
    if (to.mid_line != &from) to.queue += (to.mid_line != nullptr ? "\n" : "") + start;
    const std::size_t length =
        !start.empty() ? std::min(rest.find('\n'), rest.size() - 1) + 1 : rest.size();
    to.queue += rest.substr(0, length);
    to.mid_line = rest[length - 1] == '\n' ? nullptr : &from;
    rest.remove_prefix(length);
  }
  from.held.erase(0, bytes);
  from.held_since = clock::now();
}

/// The descriptor is shared with other processes, so it stays blocking. But a pipe that is
/// writable takes PIPE_BUF bytes at once, so a stalled reader does not stall the launcher.
void output::write(sink& to) {
  do {
    const ssize_t bytes = ::write(to.fd, &to.queue[to.written],
                                  std::min<std::size_t>(to.queue.size() - to.written, PIPE_BUF));
    if (bytes < 0 && errno != EAGAIN && errno != EINTR) {
      note_error(errno);
      to = {.fd = to.fd, .queue = {}, .broken = true};
    }
    to.written += static_cast<std::size_t>(std::max<ssize_t>(bytes, 0));
  } while (to.written < to.queue.size() && is_writable(to.fd));
  if (to.written >= to.queue.size() / 2) to.queue.erase(0, std::exchange(to.written, 0));
}

void output::say(const std::string& line) {
  if (error_sink_->broken) return;
  if (std::exchange(error_sink_->mid_line, nullptr) != nullptr) error_sink_->queue += '\n';
  error_sink_->queue += line + '\n';
}

void output::close() {
  for (source& each : sources_) {
    // Bounded, in case a child that has left the job's process group keeps writing.
    for (int reads = 0; each.pipe && reads < 64 && read(each);) ++reads;
    each.pipe = {};
    if (each.file) note_error(each.file->add({}, {}));
  }
  for (int pass = 0; pass < 2; ++pass) {
    for (source& each : sources_) pass_on(each, nullptr);
  }
}

void say_without_blocking(std::string_view text) {
  constexpr int patience_ms = 1000;
  for (pollfd room{STDERR_FILENO, POLLOUT, 0};
       !text.empty() && ::poll(&room, 1, patience_ms) > 0;) {
    const ssize_t count =
        ::write(room.fd, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
    if (count <= 0) return;
    text.remove_prefix(static_cast<std::size_t>(count));
  }
}

} // namespace herald::launcher
