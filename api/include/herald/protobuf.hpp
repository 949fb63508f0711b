#pragma once

// Protocol Buffers' messages as the requests, replies and items of typed calls.

#include <google/protobuf/message_lite.h>

#include <climits>

#include <herald/codec.hpp>

namespace herald {

template <std::derived_from<google::protobuf::MessageLite> T>
struct codec<T> {
  /// Throws `bad_result` if a required field is not set, or the message is past 2 GiB.
  static std::string encode(const T& value) {
    std::string bytes;
    if (!value.IsInitialized() || !value.SerializeToString(&bytes))
      throw bad_result(
          {errc::invalid_argument, "this " + name_of(value) + " cannot be serialized"});
    return bytes;
  }

  static result<T> decode(const message& bytes) {
    T value;
    if (bytes.size() > INT_MAX ||
        !value.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      return error(errc::bad_request, "the bytes are no " + name_of(value));
    return value;
  }

private:
  static std::string name_of(const T& value) { return std::string(value.GetTypeName()); }
};

} // namespace herald
