#include "transport/verbs/datagram_queue_pair.hpp"

#include <sodium.h>

#include <cstring>

#include "transport/verbs/datagram_endpoint.hpp"

namespace herald::transport::verbs {

/// A Q_Key with its top bit set is for privileged users.
datagram_queue_pair::datagram_queue_pair(rail& home)
    : queue_pair(home, pair_role::datagrams), key_(randombytes_uniform(1U << 31)) {
  start_for_datagrams(handle(), home.where(), key_);
}

datagram_queue_pair::~datagram_queue_pair() {
  dismantle();
  datagram_queue_pair::on_success(last_request_);
}

pair_numbers datagram_queue_pair::add(datagram_endpoint& user) {
  for (;;) {
    const std::uint32_t token = randombytes_random();
    if (endpoints_.emplace(token, &user).second) return {number(), token, key_};
  }
}

void datagram_queue_pair::remove(const pair_numbers& user, owned<ibv_ah> path) {
  endpoints_.erase(user.token);
  if (!has_completed_all()) loans_.push_back({last_request_, nullptr, std::move(path)});
}

/// A send completes when it has left, whatever its peer does. So datagrams borrow the buffers for
/// copies, which no stopped peer can keep.
bool datagram_queue_pair::send(ibv_ah* path, const pair_numbers& to,
                               const datagram_stream::outgoing& datagram) {
  datagram_header header = datagram.header;
  header.endpoint = to.token;
  const std::size_t bytes = sizeof header + datagram.contents.size();
  const bool is_inline = bytes <= home().where().limits.inline_bytes;
  if (!has_room() || (!is_inline && home().copy_buffers().is_empty())) return false;
  std::array<std::byte, most_inline_bytes> inlined;
  std::byte* const first = is_inline ? inlined.data() : home().copy_buffers().take();
  std::memcpy(first, &header, sizeof header);
  std::ranges::copy(datagram.contents, first + sizeof header);

  ibv_sge entry{reinterpret_cast<std::uintptr_t>(first), static_cast<std::uint32_t>(bytes),
                home().memory().key()};
  ibv_send_wr request{};
  request.sg_list = &entry;
  request.num_sge = 1;
  request.opcode = IBV_WR_SEND;
  request.send_flags =
      (is_inline ? IBV_SEND_INLINE : 0) | (datagram.wakes_peer ? IBV_SEND_SOLICITED : 0);
  request.wr.ud = {path, to.queue_pair, to.key};
  last_request_ = post(request, !is_inline || datagram.wakes_peer);
  if (!is_inline) loans_.push_back({last_request_, first, nullptr});
  return true;
}

void datagram_queue_pair::on_success(std::uint64_t last) {
  for (; !loans_.empty() && loans_.front().request <= last; loans_.pop_front()) {
    if (loans_.front().buffer != nullptr) home().copy_buffers().give_back(loans_.front().buffer);
  }
}

/// What names no endpoint is late for one that has ended.
bool datagram_queue_pair::receive(const ibv_wc& done, std::span<const std::byte> contents) {
  datagram_header header{};
  if (contents.size() < routing_header_bytes + sizeof header) return true;
  std::memcpy(&header, &contents[routing_header_bytes], sizeof header);
  const auto found = endpoints_.find(header.endpoint);
  return found == endpoints_.end() ||
         found->second->receive(done.src_qp, header,
                                contents.subspan(routing_header_bytes + sizeof header));
}

void datagram_queue_pair::ask_for_attention() {
  for (const auto& [token, each] : endpoints_) home().attend_to(each->peer());
}

} // namespace herald::transport::verbs
