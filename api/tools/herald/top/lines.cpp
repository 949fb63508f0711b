#include "api/tools/herald/top/lines.hpp"

#include <algorithm>
#include <bit>
#include <cwchar>
#include <numeric>

#include <fmt/core.h>

#include "memory/encoding/text.hpp"

namespace herald::tools::top {
namespace {

struct character {
  std::string_view bytes;
  unsigned code;

  bool is_drawable() const { return ::wcwidth(static_cast<wchar_t>(code)) >= 0; }
  std::size_t width() const {
    return static_cast<std::size_t>(std::max(::wcwidth(static_cast<wchar_t>(code)), 0));
  }
};

/// Takes the first character off valid UTF-8.
character take(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const int marks = std::countl_one(lead);
  character first{text.substr(0, static_cast<std::size_t>(std::max(marks, 1))),
                  lead & (0x7fU >> marks)};
  for (const char each : first.bytes.substr(1)) first.code = first.code << 6 | (each & 0x3f);
  text.remove_prefix(first.bytes.size());
  return first;
}

/// As much of the start as fits.
std::string cut(std::string_view text, std::size_t columns) {
  std::string kept;
  while (!text.empty()) {
    const character next = take(text);
    if (next.width() > columns) break;
    columns -= next.width();
    kept += next.bytes;
  }
  return kept;
}

/// A column of words keeps this much even while they are short.
constexpr std::size_t steady_words_width = 18;
constexpr std::size_t gap = 2;

/// A width of 0 leaves a column out.
std::vector<std::size_t> widths_for(const std::vector<column>& columns, const lines& rows,
                                    std::size_t room) {
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::size_t widest = columns[i].is_words ? steady_words_width : columns[i].heading.size();
    for (const line& row : rows) widest = std::max(widest, width_of(row.pieces[i].text));
    widths.push_back(gap + (columns[i].is_words ? std::min(widest, room / 2) : widest));
  }
  std::vector<std::size_t> order(columns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return columns[i].importance; });
  for (const std::size_t i : order) {
    if (i != order.back() && std::reduce(widths.begin(), widths.end()) > room + gap) widths[i] = 0;
  }
  return widths;
}

} // namespace

std::string showable(std::string_view text, alphabet letters) {
  const std::string safe = memory::printable(text);
  std::string shown;
  for (std::string_view rest = safe; !rest.empty();) {
    const character next = take(rest);
    const unsigned code = next.code;
    if (code < 0x80 || (letters == alphabet::unicode && next.is_drawable())) {
      shown += next.bytes;
    } else {
      shown += code <= 0xffff ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
    }
  }
  return shown;
}

std::size_t width_of(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) columns += take(text).width();
  return columns;
}

line& line::add(std::string text, style look) {
  pieces.push_back({std::move(text), look});
  return *this;
}

line& line::fit(std::size_t columns, style filling) {
  for (auto each = pieces.begin(); each != pieces.end(); ++each) {
    if (width_of(each->text) > columns) {
      each->text = cut(each->text, columns);
      pieces.erase(each + 1, pieces.end());
    }
    columns -= width_of(each->text);
  }
  return add(std::string(columns, ' '), filling);
}

std::size_t line::width() const {
  return width_of(text());
}

std::string line::text() const {
  std::string all;
  for (const piece& each : pieces) all += each.text;
  return all;
}

lines table(const std::vector<column>& columns, const lines& rows, std::size_t width) {
  const std::vector<std::size_t> widths = widths_for(columns, rows, width);
  const auto set = [&](const line& row) {
    line made;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string text = cut(row.pieces[i].text, widths[i] - gap);
      const std::string blanks(widths[i] - gap - width_of(text), ' ');
      if (!made.pieces.empty()) made.add(std::string(gap, ' '));
      made.add(columns[i].is_words ? text + blanks : blanks + text, row.pieces[i].look);
    }
    return made;
  };
  line headings;
  for (const column& each : columns) headings.add(std::string(each.heading));
  lines all{line(set(headings).text(), style::heading)};
  for (const line& row : rows) all.push_back(set(row));
  return all;
}

} // namespace herald::tools::top
