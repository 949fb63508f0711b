#pragma once

// Styled text that is measured in a terminal's columns.

#include <string>
#include <string_view>
#include <vector>

namespace herald::tools::top {

enum class style { plain, title, heading, faint, selected, good, alarm, cold, mild, warm, hot };

/// What the terminal's locale can show.
enum class alphabet { ascii, unicode };

/// Makes any bytes safe to show: what the terminal would obey or cannot draw is spelt out. The rest
/// of this file takes only such text.
std::string showable(std::string_view text, alphabet letters);

std::size_t width_of(std::string_view text);

struct line {
  struct piece {
    std::string text;
    style look;
  };

  line() = default;
  explicit line(std::string text, style look = style::plain) { add(std::move(text), look); }

  line& add(std::string text, style look = style::plain);

  /// Cuts it, or fills it with blanks, to just that many columns.
  line& fit(std::size_t columns, style filling = style::plain);

  std::size_t width() const;
  std::string text() const;

  std::vector<piece> pieces;
};

using lines = std::vector<line>;

/// The room for something, in columns and lines.
struct area {
  std::size_t width;
  std::size_t height;
};

struct column {
  std::string_view heading; ///< Blanks before it keep room for the figures, so columns seldom move.
  int importance;           ///< The least important go first when there is too little room.
  bool is_words = false;
};

/// A line of headings and a line for each row, with the columns that fit. Numbers are set to the
/// right. A row has a piece for each column.
lines table(const std::vector<column>& columns, const lines& rows, std::size_t width);

} // namespace herald::tools::top
