#include "api/tools/mpiexec/text_file.hpp"

#include <fcntl.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <cstring>
#include <utility>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/core.h>

#include "api/tools/mpiexec/usage_error.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::launcher {
namespace {

constexpr std::size_t max_file_bytes = 64 << 20;

std::string contents_of(const std::string& path, std::string_view kind) {
  const memory::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 65536> chunk;
  while (file) {
    const ssize_t bytes =
        memory::uninterrupted([&] { return ::read(file.get(), chunk.data(), chunk.size()); });
    if (bytes == 0) return text;
    if (bytes < 0) break;
    text.append(chunk.data(), static_cast<std::size_t>(bytes));
    if (text.size() > max_file_bytes)
      throw usage_error(fmt::format("the {} {} is over {} MiB", kind, path, max_file_bytes >> 20));
  }
  throw usage_error(fmt::format("cannot read the {} {}: {}", kind, path, std::strerror(errno)));
}

/// Windows tools write UTF-16 behind a byte order mark. With no mark the bytes stay as they are,
/// since a path need not be UTF-8.
std::string decoded(std::string bytes) {
  const auto size = static_cast<std::int32_t>(bytes.size());
  std::int32_t mark = 0;
  UErrorCode status = U_ZERO_ERROR;
  const char* encoding = ::ucnv_detectUnicodeSignature(bytes.data(), size, &mark, &status);
  if (encoding == nullptr) return bytes;
  std::string text;
  return icu::UnicodeString(bytes.data() + mark, size - mark, encoding).toUTF8String(text);
}

/// Takes a line that ends in LF, CRLF or CR.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
  return line;
}

} // namespace

void read_lines(const std::string& path, std::string_view kind,
                const std::function<void(std::string_view)>& take) {
  const std::string text = decoded(contents_of(path, kind));
  std::string_view rest = text;
  for (unsigned number = 1; !rest.empty(); ++number) {
    try {
      take(take_line(rest));
    } catch (const usage_error& fault) {
      throw usage_error(fmt::format("{}, line {}: {}", path, number, fault.what()));
    }
  }
}

std::vector<std::string> fields_in(std::string_view line) {
  std::vector<std::string> fields;
  for (std::string& word : split(line.substr(0, line.find('#')), " \t")) {
    if (word.empty()) continue;
    if (!fields.empty() && (word.starts_with('=') || fields.back().ends_with('='))) {
      fields.back() += word;
    } else {
      fields.push_back(std::move(word));
    }
  }
  return fields;
}

std::vector<std::string> shell_words_in(std::string_view line) {
  if (line.find('\0') != std::string_view::npos) throw usage_error("it holds a zero byte");
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < line.size() && (is_in_word || line[i] != '#'); ++i) {
    const char letter = line[i];
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    const std::string_view next = line.substr(i + 1, 1);
    if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else if (letter == '\\' && !next.empty() &&
               (quote == 0 || (quote == '"' && (next == "\"" || next == "\\")))) {
      words.back() += line[++i];
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw usage_error(fmt::format("a {} is not closed", quote));
  return words;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  return boost::split(parts, text, boost::is_any_of(separators));
}

} // namespace herald::launcher
