#include "api/cpp/service_setup.hpp"

#include "api/cpp/operation_state.hpp"
#include "transport/tcp/tls_context.hpp"

namespace herald::detail {
namespace {

/// Whoever a client reaches by mistake can try keys against its handshake at leisure.
constexpr std::size_t least_key_bytes = 16;

transport::credentials credentials_from(std::string_view key, const certificate_files& files) try {
  const std::array paths{&files.certificate, &files.private_key, &files.authorities};
  const auto missing = std::ranges::count_if(paths, &std::string::empty);
  if (missing == std::ssize(paths)) {
    if (key.size() < least_key_bytes) {
      throw bad_result(invalid("`key` has {} bytes, but needs at least {}; `herald key` makes one",
                               key.size(), least_key_bytes));
    }
    transport::tcp::context_for_keys(); // Fail now, and not at the first connection.
    return {transport::secret_key::from_passphrase(key)};
  }
  if (!key.empty()) throw bad_result(invalid("give a key or certificates, and not both"));
  if (missing != 0)
    throw bad_result(invalid("`certificates` needs a certificate, a private key and authorities"));
  return {
      {},
      transport::tcp::load_certificates(files.certificate, files.private_key, files.authorities)};
} catch (const bad_result&) {
  throw;
} catch (const std::invalid_argument& failure) {
  throw bad_result({errc::invalid_argument, failure.what()});
} catch (const std::runtime_error& failure) {
  throw bad_result({errc::start_failed, failure.what()});
}

std::shared_ptr<transport::service> new_side(const runtime_state& runtime, std::string_view address,
                                             std::string_view key, const certificate_files& files) {
  if (runtime.inherited() || runtime.core->halted()) throw bad_result(stopped_error(runtime));
  if (!runtime.core->takes_clients())
    throw bad_result(
        {errc::invalid_setting, "services need tcp, which HERALD_TRANSPORTS leaves out"});
  auto side = std::make_shared<transport::service>();
  side->proof = credentials_from(key, files);
  side->addresses = resolve(address).value();
  return side;
}

std::string host_in(std::string_view address) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  return std::string(host.starts_with('[') ? host.substr(1, host.size() - 2) : host);
}

} // namespace

result<std::vector<transport::ip_address>> resolve(std::string_view address) try {
  return transport::ip_address::resolve(address);
} catch (const std::invalid_argument& failure) {
  return error(errc::invalid_argument, failure.what());
}

/// Listens at the first of a name's addresses that allows it.
std::shared_ptr<transport::service> new_listening_side(const runtime_state& runtime,
                                                       std::string_view address,
                                                       const listen_options& options) {
  auto side = new_side(runtime, address, options.key, options.certificates);
  side->max_message_bytes = options.max_message_bytes;
  for (auto each = side->addresses.begin(); !side->listener; ++each) {
    try {
      side->listener = transport::tcp::listen_at(*each);
    } catch (const std::system_error& failure) {
      if (each + 1 == side->addresses.end())
        throw bad_result({errc::listen_failed, failure.what()});
    }
  }
  return side;
}

std::shared_ptr<transport::service> new_client_side(const runtime_state& runtime,
                                                    std::string_view address,
                                                    const connect_options& options) {
  auto side = new_side(runtime, address, options.key, options.certificates);
  if (!options.server_name.empty() && !side->proof.certificates)
    throw bad_result(invalid("`server_name` is checked only in a certificate"));
  if (options.server_name.find('\0') != std::string::npos)
    throw bad_result(invalid("`server_name` has a zero byte"));
  side->proof.server_name = options.server_name.empty() ? host_in(address) : options.server_name;
  if (options.retry_for > std::chrono::steady_clock::duration::zero())
    side->retry_until = after(options.retry_for);
  return side;
}

} // namespace herald::detail
