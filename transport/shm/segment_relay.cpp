#include "transport/shm/segment_relay.hpp"

#include <fcntl.h>

#include <algorithm>

#include "transport/shm/fd_message.hpp"

namespace herald::transport::shm {
namespace {

/// More descriptors than this go into further sockets, within the first. So no member has many open
/// at once.
constexpr std::size_t files_per_bundle = 32;

/// A socket whose one message holds descriptors. It can be passed on before it is filled.
class bundle {
public:
  bundle() { std::tie(reader_, writer_) = memory::socket_pair(SOCK_SEQPACKET); }

  int fd() const { return reader_.get(); }

  memory::descriptor fill(const std::vector<memory::descriptor>& files) && {
    std::vector<int> numbers(files.size());
    std::ranges::transform(files, numbers.begin(), &memory::descriptor::get);
    char carrier = 0;
    memory::checked(send_fd_message(writer_.get(), bytes_in(carrier), numbers) ? 0 : -1,
                    "passing shared memory");
    return std::move(reader_);
  }

private:
  memory::descriptor reader_;
  memory::descriptor writer_;
};

bool is_bundle(const memory::descriptor& file) {
  int type = 0;
  socklen_t length = sizeof type;
  return ::getsockopt(file.get(), SOL_SOCKET, SO_TYPE, &type, &length) == 0;
}

} // namespace

segment_relay::segment_relay(std::uint64_t host) {
  own_.host = host;
  try {
    if (host != 0) listener_.emplace().address().copy(own_.address.data(), own_.address.size());
  } catch (const std::system_error& cause) {
    note_failure(cause.code());
  }
}

void segment_relay::send(std::span<const contact> members, const memory::descriptor* file) {
  if (own_.host == 0) return;
  file_ = file != nullptr && *file ? file : nullptr;
  const auto first = std::ranges::find_if(
      members, [&](const contact& each) { return each.host == own_.host && each.address[0] != 0; });
  const bool is_alone = std::ranges::count(members, own_.host, &contact::host) == 1;
  if (first == members.end() || is_alone) return listener_.reset();
  if (first->address == own_.address) return;
  listener_.reset();
  try {
    const std::array files{file_ != nullptr ? file_->get() : -1};
    to_first_ = link_socket::dial({first->address.data(), first->address.size()});
    to_first_->greet({}, std::span(files).first(file_ != nullptr ? 1 : 0));
  } catch (const std::system_error& cause) {
    note_failure(cause.code());
  }
}

void segment_relay::forward() {
  try {
    if (listener_) collect();
  } catch (const std::system_error& cause) {
    note_failure(cause.code());
  }
  listener_.reset();
}

void segment_relay::collect() {
  bundle all;
  std::vector<memory::descriptor> full_bundles;
  std::vector<memory::descriptor> files;
  if (file_ != nullptr)
    files.push_back(memory::descriptor::open([&] {
      return memory::checked(::fcntl(file_->get(), F_DUPFD_CLOEXEC, 0), "copying a file");
    }));
  while (const std::optional<link_socket> member = listener_->accept()) {
    greeting hello;
    fd_message given;
    if (member->read_greeting(hello, given) != link_socket::state::greeted) continue;
    if (given.lacks_files) note_failure({EMFILE, std::generic_category()});
    char carrier = 0;
    if (!send_fd_message(member->fd(), bytes_in(carrier), std::array{all.fd()}))
      note_failure({errno, std::generic_category()});
    if (!given.files.empty()) files.push_back(std::move(given.files.front()));
    if (files.size() == files_per_bundle)
      full_bundles.push_back(bundle().fill(std::exchange(files, {})));
  }
  std::ranges::move(full_bundles, std::back_inserter(files));
  collection_ = std::move(all).fill(files);
}

void segment_relay::receive(const std::function<void(memory::descriptor)>& take) {
  if (collection_ || to_first_) unpack(collection_ ? collection_.get() : to_first_->fd(), take);
  close();
}

void segment_relay::unpack(int socket, const std::function<void(memory::descriptor)>& take) {
  char carrier = 0;
  fd_message got = peek_fd_message(socket, bytes_in(carrier));
  if (got.lacks_files) note_failure({EMFILE, std::generic_category()});
  std::vector<memory::descriptor> bundles;
  for (memory::descriptor& each : got.files) {
    if (is_bundle(each)) {
      bundles.push_back(std::move(each));
    } else {
      take(std::move(each));
    }
  }
  for (const memory::descriptor& each : bundles) unpack(each.get(), take);
}

void segment_relay::close() {
  listener_.reset();
  to_first_.reset();
  collection_ = {};
}

void segment_relay::note_failure(std::error_code cause) {
  if (!failure_) failure_ = cause;
}

} // namespace herald::transport::shm
