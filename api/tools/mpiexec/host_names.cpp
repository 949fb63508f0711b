#include "api/tools/mpiexec/host_names.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include <fmt/format.h>

#include "api/tools/mpiexec/usage_error.hpp"

namespace herald::launcher {
namespace {

constexpr std::size_t max_name_bytes = 253; // The limit of DNS.
constexpr std::size_t max_digits = 18;      // Sums of such numbers fit 64 bits.
constexpr std::string_view digits = "0123456789";
constexpr std::size_t npos = std::string_view::npos;

std::optional<std::uint64_t> number_from(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || text.size() > max_digits) return std::nullopt;
  return value;
}

std::string padded(std::uint64_t number, std::size_t width) {
  return fmt::format("{:0{}}", number, width);
}

struct range {
  std::uint64_t first;
  std::uint64_t last;
  std::size_t width;
};

/// One pattern, checked and counted but not yet expanded.
class pattern {
public:
  explicit pattern(std::string_view text) : text_(text) {
    if (text.empty()) throw usage_error("a host's name is empty");
    if (text.front() == '-') reject("starts with a dash");
    for (std::string_view rest = text; !rest.empty();) read_part(rest);
    if (longest_ > max_name_bytes) reject(fmt::format("is over {} bytes long", max_name_bytes));
  }

  std::uint64_t count() const { return count_; }

  void expand(std::vector<std::string>& names, const std::string& start = {},
              std::size_t index = 0) const {
    if (index == parts_.size()) return names.push_back(start);
    const std::string stem = start + std::string(parts_[index].text);
    if (parts_[index].ranges.empty()) return names.push_back(stem);
    for (const range& each : parts_[index].ranges) {
      for (std::uint64_t number = each.first; number <= each.last; ++number)
        expand(names, stem + padded(number, each.width), index + 1);
    }
  }

private:
  /// Plain text, and the brackets after it. Only the last part may lack them.
  struct part {
    std::string_view text;
    std::vector<range> ranges;
  };

  void read_part(std::string_view& rest) {
    part& next = parts_.emplace_back(part{rest.substr(0, rest.find('[')), {}});
    if (!std::ranges::all_of(next.text, fits_a_name))
      reject("may hold only letters, digits, '.', '_', '-' and ranges such as [1-4,7]");
    longest_ += next.text.size();
    rest.remove_prefix(next.text.size());
    if (rest.empty()) return;

    const std::size_t close = rest.find(']');
    if (close == npos) reject("has a '[' with no ']'");
    std::uint64_t numbers = 0;
    std::size_t widest = 0;
    for (const std::string_view text : split_list(rest.substr(1, close - 1))) {
      const range& added = next.ranges.emplace_back(read_range(text));
      numbers += added.last - added.first + 1;
      if (numbers > max_hosts / count_) reject(fmt::format("stands for over {} hosts", max_hosts));
      widest = std::max(widest, padded(added.last, added.width).size());
    }
    count_ *= numbers;
    longest_ += widest;
    rest.remove_prefix(close + 1);
  }

  range read_range(std::string_view text) const {
    const std::string_view start = text.substr(0, text.find('-'));
    const auto first = number_from(start);
    const auto last = start == text ? first : number_from(text.substr(start.size() + 1));
    if (!first || !last) {
      reject(fmt::format("has the range {}, which is not N or N-M with up to {} digits",
                         excerpt(text), max_digits));
    }
    if (*last < *first) reject(fmt::format("has the range {}, which runs backwards", text));
    return {*first, *last, start.size()};
  }

  [[noreturn]] void reject(std::string_view fault) const {
    throw usage_error(fmt::format("the host name {} {}", excerpt(text_), fault));
  }

  std::string_view text_;
  std::vector<part> parts_;
  std::uint64_t count_ = 1;
  std::size_t longest_ = 0;
};

/// Names that are being folded from the right: `head` is still plain text, and `tail` is done.
struct folding {
  std::string_view head;
  std::string tail;
};

/// A head, cut around its last number.
struct cut {
  explicit cut(std::string_view head) {
    const std::size_t end = head.find_last_of(digits) + 1; // 0 if there is none.
    const std::size_t start = head.substr(0, end).find_last_not_of(digits) + 1;
    before = head.substr(0, start);
    number = head.substr(start, end - start);
    after = head.substr(end);
  }

  std::string_view before;
  std::string_view number;
  std::string_view after;
};

std::string bracketed(const std::vector<std::string_view>& numbers) {
  if (numbers.size() == 1) return std::string(numbers.front());
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() &&
           numbers[last + 1] == padded(*number_from(numbers[last]) + 1, numbers[first].size())) {
      ++last;
    }
    text += fmt::format("{}{}", first == 0 ? '[' : ',', numbers[first]);
    if (last != first) text += fmt::format("-{}", numbers[last]);
  }
  return text + ']';
}

/// Joins neighbours that differ only in the last number of their heads.
std::vector<folding> fold_last_numbers(const std::vector<folding>& names) {
  std::vector<folding> folded;
  for (std::size_t next = 0; next < names.size();) {
    const cut first(names[next].head);
    const std::string& tail = names[next].tail;
    std::vector<std::string_view> numbers{first.number};
    for (++next; next < names.size() && number_from(first.number); ++next) {
      const cut other(names[next].head);
      if (other.before != first.before || other.after != first.after || names[next].tail != tail ||
          !number_from(other.number)) {
        break;
      }
      numbers.push_back(other.number);
    }
    folded.push_back({first.before, fmt::format("{}{}{}", bracketed(numbers), first.after, tail)});
  }
  return folded;
}

} // namespace

bool fits_a_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
         c == '_' || c == '-';
}

std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  bool in_brackets = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && !in_brackets)) {
      items.push_back(text.substr(start, i - start));
      start = i + 1;
    } else if (text[i] == '[' || text[i] == ']') {
      in_brackets = text[i] == '[';
    }
  }
  return items;
}

std::vector<std::string> expand_names(std::string_view patterns) {
  std::vector<std::string> names;
  for (const std::string_view text : split_list(patterns)) {
    const pattern checked(text);
    if (names.size() + checked.count() > max_hosts)
      throw usage_error(fmt::format("{} stands for over {} hosts", excerpt(patterns), max_hosts));
    checked.expand(names);
  }
  return names;
}

std::string fold_names(std::span<const std::string> names) {
  std::vector<folding> rest;
  rest.reserve(names.size());
  for (const std::string& name : names) rest.push_back({name, {}});
  while (std::ranges::any_of(rest, [](const folding& each) { return !each.head.empty(); }))
    rest = fold_last_numbers(rest);
  std::string text;
  for (const folding& each : rest) text += (text.empty() ? "" : ",") + each.tail;
  return text;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most = 60;
  return fmt::format("{:?}{}", text.substr(0, most), text.size() > most ? "..." : "");
}

} // namespace herald::launcher
