#pragma once

#include <list>
#include <optional>
#include <string>

#include "api/tools/mpiexec/event_loop.hpp"
#include "api/tools/mpiexec/output_file.hpp"
#include "api/tools/mpiexec/output_format.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::launcher {

/// Merges the ranks' output into the launcher's own, a whole line at a time, or writes it to files.
///
/// An unfinished line is held back, with two exceptions: the rank with the input may be prompting,
/// and a line may be too long to hold. Then its start goes out, and other ranks' lines wait a while
/// for its end.
class output {
public:
  enum class stream { out, error };

  /// `has_all_ranks` is false in a supervisor, which shares files with the others.
  explicit output(output_format format = {}, std::optional<unsigned> input_rank = 0,
                  bool has_all_ranks = true);

  const output_format& format() const { return format_; }

  /// Throws `std::system_error` if the stream's file cannot be opened.
  void add(const output_origin& origin, stream which, memory::descriptor pipe);

  /// Adds another launcher's standard error. Each piece goes through `edit` first, and its end as
  /// an empty one.
  using editor = std::function<std::string(std::string_view)>;
  void add_launcher(memory::descriptor pipe, editor edit);

  void join(round& next);

  /// Adds a line of the launcher's own to standard error.
  void say(const std::string& line);

  /// Takes what is still in the pipes, and closes them: children of the ranks are not waited for.
  void close();

  bool has_unwritten() const { return !sinks_[0].queue.empty() || !sinks_[1].queue.empty(); }

  /// True while the ranks have to wait for the reader.
  bool is_full() const;

  /// The first error in writing, other than a reader that has gone. 0 if there was none.
  int write_error() const { return write_error_; }

private:
  struct source;

  struct sink {
    int fd;
    std::string queue;
    std::size_t written = 0;
    const source* mid_line = nullptr; ///< Whose unfinished line the output ends with.
    bool broken = false;
  };

  struct source {
    memory::descriptor pipe;
    sink* target;
    output_origin origin;
    bool may_prompt;
    std::optional<output_file> file{};
    std::string held{};
    clock::time_point held_since{};
    editor edit{};
  };

  bool is_shown(const source& from) const { return !from.file || format_.copies; }
  bool read(source& from);
  void note_error(int error);
  void pass_on(source& from, round* next);
  void emit(source& from, std::size_t bytes);
  void write(sink& to);

  const output_format format_;
  const std::optional<unsigned> input_rank_;
  const bool has_all_ranks_;
  std::array<sink, 2> sinks_{{{STDOUT_FILENO, {}}, {STDERR_FILENO, {}}}};
  sink* error_sink_;
  std::list<source> sources_;
  int write_error_ = 0;
};

/// Writes to standard error, but gives up on a reader that has stalled.
void say_without_blocking(std::string_view text);

} // namespace herald::launcher
