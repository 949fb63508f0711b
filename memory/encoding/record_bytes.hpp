#pragma once

// Plain records and texts in a string of bytes, for processes that run the same Herald.

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace herald::memory {

template <class Record>
concept plain_record = std::is_trivially_copyable_v<Record> && !std::is_pointer_v<Record>;

template <plain_record Record>
void put(std::string& bytes, const Record& record) {
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
}

/// Puts a length, and then the elements of a string or a vector.
template <class List>
void put_list(std::string& bytes, const List& list) {
  put(bytes, std::uint64_t{list.size()});
  bytes.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof list[0]);
}

/// Takes them out again. Throws `std::runtime_error` where the bytes run out.
class record_reader {
public:
  explicit record_reader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  template <plain_record Record>
  Record take() {
    Record record;
    std::memcpy(&record, take_bytes(1, sizeof record).data(), sizeof record);
    return record;
  }

  std::string_view take_text() { return take_bytes(take<std::uint64_t>(), 1); }

  template <plain_record Record>
  std::vector<Record> take_list() {
    const std::string_view bytes = take_bytes(take<std::uint64_t>(), sizeof(Record));
    std::vector<Record> list(bytes.size() / sizeof(Record));
    if (!list.empty()) std::memcpy(list.data(), bytes.data(), bytes.size());
    return list;
  }

  std::string_view take_bytes(std::uint64_t count, std::size_t each) {
    if (count > rest_.size() / each) throw std::runtime_error("a record is cut short");
    const std::string_view taken = rest_.substr(0, count * each);
    rest_.remove_prefix(taken.size());
    return taken;
  }

private:
  std::string_view rest_;
};

/// A text in a field of fixed size, padded with zeros. What does not fit is left off.
template <std::size_t Size>
void set_field(std::array<char, Size>& field, std::string_view text) {
  field = {};
  text.copy(field.data(), Size);
}

template <std::size_t Size>
std::string_view text_in(const std::array<char, Size>& field) {
  return {field.data(), ::strnlen(field.data(), Size)};
}

} // namespace herald::memory
