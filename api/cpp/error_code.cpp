#include <herald/result.hpp>

namespace herald {
namespace {

class category final : public std::error_category {
public:
  const char* name() const noexcept override { return "herald"; }

  std::string message(int code) const override {
    switch (errc{code}) {
      case errc::invalid_argument: return "an argument is not valid";
      case errc::invalid_setting: return "a setting is not valid";
      case errc::start_failed: return "the runtime could not start";
      case errc::stopped: return "the runtime has stopped";
      case errc::truncated: return "the message does not fit the buffer";
      case errc::cancelled: return "the operation was cancelled";
      case errc::timed_out: return "the deadline has passed";
      case errc::peer_closed: return "the peer has closed";
      case errc::peer_failed: return "the peer has failed";
      case errc::unreachable: return "no transport reaches the peer";
      case errc::too_many_envelopes: return "the receiver holds too many unmatched messages";
      case errc::no_resources: return "the system has no memory or descriptor to spare";
      case errc::no_such_handler: return "there is no handler of that name";
      case errc::handler_failed: return "the handler failed";
      case errc::rejected: return "the other side has another key or protocol";
      case errc::listen_failed: return "the address cannot be listened at";
      case errc::overloaded: return "too many calls are under way";
      case errc::out_of_bounds: return "the access reaches outside the region";
      case errc::released: return "the region has been released";
      case errc::revoked: return "the communicator has been revoked";
      case errc::checkpoint_failed: return "the checkpoint could not be saved or read";
      case errc::unavailable: return "the call did not run";
      case errc::too_large: return "the message is too large";
      case errc::end_of_stream: return "the stream has ended";
      case errc::bad_request: return "the request is not valid";
      case errc::not_found: return "not found";
      case errc::already_exists: return "it exists already";
      case errc::permission_denied: return "permission denied";
      case errc::unauthenticated: return "the caller has not proved who it is";
      case errc::failed_precondition: return "a precondition does not hold";
      case errc::aborted: return "aborted";
      case errc::resource_exhausted: return "a resource is exhausted";
      case errc::unimplemented: return "not implemented";
      case errc::internal: return "internal error";
      case errc::data_loss: return "data has been lost";
    }
    return "unknown error";
  }
};

constinit const category herald_category;

} // namespace

std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), herald_category};
}

} // namespace herald
