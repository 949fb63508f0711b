#pragma once

// Fortran's texts, which are padded with blanks, as C's for the length of one call.

#include <limits>
#include <string>
#include <vector>

namespace herald::abi::fortran {

/// Without its trailing blanks.
std::string label(const char* first, std::size_t length);

/// Without its leading blanks too.
std::string text(const char* first, std::size_t length);

/// Has room for whatever C gives. What does not fit the program's variable is cut.
class text_result {
public:
  text_result(char* first, std::size_t length);
  text_result(const text_result&) = delete;
  text_result& operator=(const text_result&) = delete;
  ~text_result();

  operator char*() { return text_.data(); }

private:
  char* first_;
  std::size_t length_;
  std::string text_;
};

/// A length that counts the null character in C. In both languages 0 asks only for the length.
class length_with_null {
public:
  explicit length_with_null(int* length) : place_(length), length_(*length) {
    if (length_ > 0 && length_ < std::numeric_limits<int>::max()) ++length_;
  }
  length_with_null(const length_with_null&) = delete;
  length_with_null& operator=(const length_with_null&) = delete;
  ~length_with_null() { *place_ = length_ > 0 ? length_ - 1 : length_; }

  operator int*() { return &length_; }

private:
  int* place_;
  int length_;
};

/// An array of texts, and then a null pointer. With none it is a null pointer itself.
class text_array {
public:
  text_array(const char* first, std::size_t length, int count);
  explicit text_array(std::vector<std::string> texts) : texts_(std::move(texts)) {}

  operator char**();

private:
  std::vector<std::string> texts_;
  std::vector<char*> pointers_;
};

// A spawn's arguments, which end with a blank one. `commands` is 0 at all ranks but the root, where
// the arrays may be anything.

text_array argument_list(const char* first, std::size_t length, int commands);

class argument_lists {
public:
  argument_lists(const char* first, std::size_t length, int commands);

  operator char***();

private:
  std::vector<text_array> lists_;
  std::vector<char**> pointers_;
};

} // namespace herald::abi::fortran
