#include "api/mpi/files/hints.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

namespace herald::mpi::files {
namespace {

/// Places within an aggregator's buffer travel as 32 bits.
constexpr std::size_t max_buffer_bytes = 1 << 30;

std::optional<std::size_t> positive_hint(const info_object& given, const char* key, int base = 10) {
  const std::string* text = given.find(key);
  if (text == nullptr) return std::nullopt;
  std::size_t value = 0;
  const char* const end = text->data() + text->size();
  const bool whole = std::from_chars(text->data(), end, value, base).ptr == end;
  return whole && value > 0 ? std::optional(value) : std::nullopt;
}

} // namespace

void hints::update(const info_object& given, std::size_t ranks) {
  if (const std::string* text = given.find("collective_buffering")) {
    if (*text == "true" || *text == "false") collective_buffering = *text == "true";
  }
  if (const auto nodes = positive_hint(given, "cb_nodes")) cb_nodes = std::min(*nodes, ranks);
  if (const auto bytes = positive_hint(given, "cb_buffer_size"))
    cb_buffer_size = std::min(*bytes, max_buffer_bytes);
}

info_object hints::in_use() const {
  info_object all;
  all.set("collective_buffering", collective_buffering ? "true" : "false");
  all.set("cb_nodes", std::to_string(cb_nodes));
  all.set("cb_buffer_size", std::to_string(cb_buffer_size));
  return all;
}

mode_t permissions_in(const info_object& given) {
  return static_cast<mode_t>(positive_hint(given, "file_perm", 8).value_or(0666) & 0777);
}

} // namespace herald::mpi::files
