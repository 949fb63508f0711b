#include "actors/client/checkpoint/format.hpp"

#include <sodium.h>

#include <bit>

#include <fmt/core.h>

#include "memory/encoding/record_bytes.hpp"

namespace herald::actors::checkpoint {
namespace {

static_assert(std::endian::native == std::endian::little, "the files are little-endian");

constexpr std::string_view magic = "HERALDCP";
constexpr std::uint32_t current_version = 1;
constexpr std::size_t checksum_bytes = 32;

enum class file_kind : std::uint32_t { manifest = 1, part = 2 };

struct file_head {
  std::uint32_t version;
  file_kind kind;
  std::uint64_t number;
  std::uint64_t stamp;
  std::uint32_t ranks;
  std::uint32_t rank;
};
static_assert(sizeof(file_head) == 32);

/// BLAKE2b, with no key.
class checksum {
public:
  checksum() {
    if (::sodium_init() < 0) throw failure("libsodium cannot start");
    ::crypto_generichash_init(&state_, nullptr, 0, checksum_bytes);
  }

  void add(std::string_view bytes) {
    ::crypto_generichash_update(&state_, reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                bytes.size());
  }

  std::string finish() {
    std::string sum(checksum_bytes, '\0');
    ::crypto_generichash_final(&state_, reinterpret_cast<std::uint8_t*>(sum.data()), sum.size());
    return sum;
  }

private:
  crypto_generichash_state state_{};
};

std::string head_of(file_kind kind, const checkpoint_label& label, std::uint32_t rank) {
  std::string bytes(magic);
  memory::put(bytes,
              file_head{current_version, kind, label.number, label.stamp, label.ranks, rank});
  return bytes;
}

void write_sealed(std::initializer_list<std::string_view> pieces, const byte_sink& out) {
  checksum sum;
  for (const std::string_view each : pieces) {
    sum.add(each);
    out(each);
  }
  out(sum.finish());
}

/// Checks a whole file, and leaves `bytes` as what lies between its head and its checksum.
file_head unseal(std::string_view& bytes, file_kind kind) {
  if (!magic.starts_with(bytes.substr(0, magic.size()))) throw failure("it is no checkpoint file");
  if (bytes.size() < magic.size() + sizeof(file_head) + checksum_bytes)
    throw failure("it is cut short");
  const auto head = memory::record_reader(bytes.substr(magic.size())).take<file_head>();
  if (head.version != current_version) {
    throw failure(fmt::format("it has format version {}, and this Herald reads version {}",
                              head.version, current_version));
  }
  const std::string_view covered = bytes.substr(0, bytes.size() - checksum_bytes);
  checksum sum;
  sum.add(covered);
  if (sum.finish() != bytes.substr(covered.size()))
    throw failure("it is damaged, since its checksum does not match");
  if (head.kind != kind || head.rank >= head.ranks) throw failure("it is the wrong kind of file");
  bytes = covered.substr(magic.size() + sizeof head);
  return head;
}

} // namespace

void encode(const checkpoint_label& manifest, const byte_sink& out) {
  write_sealed({head_of(file_kind::manifest, manifest, 0)}, out);
}

void encode(const part& saved, const byte_sink& out) {
  std::string head = head_of(file_kind::part, saved.label, saved.rank);
  memory::put(head, std::uint64_t{saved.state.size()});
  std::string messages;
  for (const saved_message& each : saved.messages) {
    memory::put(messages, each.source);
    memory::put(messages, each.bits);
    memory::put_list(messages, each.payload);
  }
  write_sealed({head, saved.state, messages}, out);
}

checkpoint_label decode_manifest(std::string_view bytes) {
  const file_head head = unseal(bytes, file_kind::manifest);
  if (!bytes.empty() || head.rank != 0) throw failure("it is no manifest");
  return {head.number, head.stamp, head.ranks};
}

part decode_part(std::string_view bytes) {
  const file_head head = unseal(bytes, file_kind::part);
  part saved{{head.number, head.stamp, head.ranks}, head.rank, {}, {}};
  try {
    memory::record_reader reader(bytes);
    saved.state = reader.take_text();
    while (!reader.at_end()) {
      saved.messages.push_back({reader.take<std::int32_t>(), reader.take<std::uint64_t>(),
                                std::string(reader.take_text())});
    }
  } catch (const std::runtime_error& flaw) {
    throw failure(flaw.what());
  }
  for (const saved_message& each : saved.messages) {
    if (each.source < 0 || static_cast<std::uint32_t>(each.source) >= head.ranks)
      throw failure("it has a message from no rank");
  }
  return saved;
}

} // namespace herald::actors::checkpoint
