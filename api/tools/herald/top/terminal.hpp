#pragma once

#include <chrono>
#include <csignal>
#include <memory>

#include "api/tools/herald/top/lines.hpp"
#include "memory/os/descriptor.hpp"

struct screen;

namespace herald::tools::top {

enum class key {
  none, ///< Time is up, the size has changed, or the key means nothing.
  quit,
  up,
  down,
  page_up,
  page_down,
  first,
  last,
  previous_job,
  next_job,
  next_pane,
  actors,
};

/// Holds back the signals that ask a process to end. One that has come takes effect when this goes.
class held_signals {
public:
  held_signals();
  held_signals(const held_signals&) = delete;
  held_signals& operator=(const held_signals&) = delete;
  ~held_signals();

  /// Readable once one has come.
  int fd() const { return notice_.get(); }

private:
  sigset_t held_{};
  memory::descriptor notice_;
};

/// The whole screen, through ncurses. It is put back as it was, also when a signal ends the
/// process.
class terminal {
public:
  /// Throws `std::runtime_error` if the terminal is not up to it.
  terminal();

  area size() const;
  void draw(const lines& frame) const;
  key next_key(std::chrono::steady_clock::time_point deadline) const;

private:
  held_signals signals_; ///< First, so that it outlasts the screen.
  std::unique_ptr<screen, void (*)(screen*)> screen_;
  bool coloured_ = false;
};

} // namespace herald::tools::top
