#include "actors/protocols/recovery/agreement_message.hpp"

#include "memory/encoding/record_bytes.hpp"

namespace herald::actors {

void verdict::add(const verdict& other) {
  flags &= other.flags;
  failed.insert(other.failed.begin(), other.failed.end());
  std::erase_if(acknowledged, [&](int rank) { return !other.acknowledged.contains(rank); });
}

std::string agreement_message::encode() const {
  std::string bytes;
  memory::put(bytes, about);
  memory::put(bytes, value.flags);
  memory::put(bytes, value.context);
  for (const std::set<int>* ranks : {&value.failed, &value.acknowledged, &missing})
    memory::put_list(bytes, std::vector(ranks->begin(), ranks->end()));
  return bytes;
}

agreement_message agreement_message::decode(std::string_view bytes) {
  memory::record_reader reader(bytes);
  agreement_message read{reader.take<head>(),
                         {reader.take<std::uint64_t>(), reader.take<std::uint64_t>()}};
  for (std::set<int>* ranks : {&read.value.failed, &read.value.acknowledged, &read.missing}) {
    const std::vector<int> list = reader.take_list<int>();
    ranks->insert(list.begin(), list.end());
  }
  if (read.about.what > kind::gone || !reader.at_end())
    throw std::runtime_error("a message of an agreement is malformed");
  return read;
}

} // namespace herald::actors
