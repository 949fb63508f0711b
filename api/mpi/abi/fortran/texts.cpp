#include "api/mpi/abi/fortran/texts.hpp"

#include "api/mpi/abi/fortran/arguments.hpp"

namespace herald::abi::fortran {
namespace {

/// No text that MPI gives is this one byte.
constexpr const char* unwritten_text = "\xff";

/// One command's arguments, which lie `stride` texts apart.
text_array read_arguments(const char* first, std::size_t length, std::size_t stride) {
  std::vector<std::string> arguments;
  for (; !text(first, length).empty(); first += stride * length)
    arguments.push_back(text(first, length));
  return text_array(std::move(arguments));
}

} // namespace

std::string label(const char* first, std::size_t length) {
  const std::string_view padded(first, length);
  return std::string(padded.substr(0, padded.find_last_not_of(' ') + 1));
}

std::string text(const char* first, std::size_t length) {
  std::string trimmed = label(first, length);
  return trimmed.erase(0, trimmed.find_first_not_of(' '));
}

text_result::text_result(char* first, std::size_t length)
    : first_(first), length_(length), text_(unwritten_text) {
  text_.resize(MPI_MAX_LIBRARY_VERSION_STRING); // That is the longest.
}

text_result::~text_result() {
  const std::string_view given(
      text_.c_str()); // NOLINT(readability-redundant-string-cstr): to its null.
  if (given != unwritten_text)
    std::fill(first_ + given.copy(first_, length_), first_ + length_, ' ');
}

text_array::text_array(const char* first, std::size_t length, int count) {
  for (int i = 0; i < count; ++i, first += length) texts_.push_back(text(first, length));
}

text_array::operator char**() {
  if (texts_.empty()) return nullptr;
  pointers_.clear();
  for (std::string& each : texts_) pointers_.push_back(each.data());
  pointers_.push_back(nullptr);
  return pointers_.data();
}

text_array argument_list(const char* first, std::size_t length, int commands) {
  const bool has_none = commands == 0 || is_at(first, sentinel::argv_null);
  return has_none ? text_array({}) : read_arguments(first, length, 1);
}

argument_lists::argument_lists(const char* first, std::size_t length, int commands) {
  if (is_at(first, sentinel::argvs_null)) return;
  for (int i = 0; i < commands; ++i, first += length)
    lists_.push_back(read_arguments(first, length, static_cast<std::size_t>(commands)));
}

argument_lists::operator char***() {
  pointers_.assign(lists_.begin(), lists_.end());
  return pointers_.empty() ? nullptr : pointers_.data();
}

} // namespace herald::abi::fortran
