#include "api/tools/herald/top/terminal.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#define NCURSES_NOMACROS // They have names such as `move` and `erase`.
#include <curses.h>

namespace herald::tools::top {
namespace {

constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

struct appearance {
  attr_t attributes;
  short colour = 0; ///< Also the number of its pair. 0 is the terminal's own.
};

appearance appearance_of(style look) {
  switch (look) {
    case style::title: return {A_BOLD};
    case style::heading: return {A_BOLD, COLOR_CYAN};
    case style::faint: return {A_DIM};
    case style::selected: return {A_REVERSE};
    case style::good:
    case style::mild: return {A_NORMAL, COLOR_GREEN};
    case style::alarm: return {A_BOLD, COLOR_RED};
    case style::cold: return {A_NORMAL, COLOR_BLUE};
    case style::warm: return {A_NORMAL, COLOR_YELLOW};
    case style::hot: return {A_NORMAL, COLOR_RED};
    default: return {A_NORMAL};
  }
}

key meaning_of(int code) {
  static constexpr struct {
    int special;
    char letter;
    key meaning;
  } bindings[]{{KEY_EXIT, 'q', key::quit},       {KEY_UP, 'k', key::up},
               {KEY_DOWN, 'j', key::down},       {KEY_PPAGE, 'b', key::page_up},
               {KEY_NPAGE, ' ', key::page_down}, {KEY_HOME, 'g', key::first},
               {KEY_END, 'G', key::last},        {KEY_LEFT, 'h', key::previous_job},
               {KEY_RIGHT, 'l', key::next_job},  {KEY_NEXT, '\t', key::next_pane},
               {KEY_SELECT, 'a', key::actors}};
  for (const auto& each : bindings) {
    if (code == each.special || code == each.letter) return each.meaning;
  }
  return key::none;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void put_back(SCREEN* taken) {
  ::endwin();
  ::delscreen(taken);
}

} // namespace

held_signals::held_signals() {
  sigemptyset(&held_);
  for (const int each : ending_signals) {
    struct sigaction action{};
    ::sigaction(each, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&held_, each);
  }
  notice_ = memory::descriptor(
      memory::checked(::signalfd(-1, &held_, SFD_CLOEXEC), "watching for signals"));
  ::sigprocmask(SIG_BLOCK, &held_, nullptr);
}

held_signals::~held_signals() {
  for (const int each : ending_signals) {
    // The handlers that ncurses sets would hide from the shell what ended the process.
    if (sigismember(&held_, each) == 1) std::signal(each, SIG_DFL);
  }
  ::sigprocmask(SIG_UNBLOCK, &held_, nullptr);
}

terminal::terminal() : screen_(::newterm(nullptr, stdout, stdin), put_back) {
  if (!screen_ || ::tigetstr("cup") == nullptr) {
    throw std::runtime_error(fmt::format(
        "a terminal of type {:?} cannot show a live view; use --once", variable("TERM")));
  }
  ::cbreak();
  ::noecho();
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::curs_set(0);
  coloured_ = variable("NO_COLOR").empty() && ::has_colors() && ::start_color() == OK &&
              ::use_default_colors() == OK;
  for (short colour = COLOR_RED; coloured_ && colour <= COLOR_CYAN; ++colour)
    ::init_pair(colour, colour, -1);
}

area terminal::size() const {
  return {static_cast<std::size_t>(COLS), static_cast<std::size_t>(LINES)};
}

void terminal::draw(const lines& frame) const {
  ::erase();
  for (int row = 0; const line& each : frame) {
    ::move(row++, 0);
    for (const line::piece& piece : each.pieces) {
      const appearance look = appearance_of(piece.look);
      ::attr_set(look.attributes, coloured_ ? look.colour : short{0}, nullptr);
      ::addstr(piece.text.c_str());
    }
  }
  ::refresh();
}

key terminal::next_key(std::chrono::steady_clock::time_point deadline) const {
  const bool has_keyboard = ::isatty(STDIN_FILENO) == 1;
  const int typed = ::getch(); // It also takes note of a new size.
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  std::array<pollfd, 3> watched{{{signals_.fd(), POLLIN, 0},
                                 {STDOUT_FILENO, 0, 0}, // Only for its hanging up.
                                 {has_keyboard ? STDIN_FILENO : -1, POLLIN, 0}}};
  const int timeout = typed == ERR ? std::max(static_cast<int>(left.count()), 0) : 0;
  ::poll(watched.data(), watched.size(), timeout);
  return watched[0].revents != 0 || watched[1].revents != 0 ? key::quit : meaning_of(typed);
}

} // namespace herald::tools::top
