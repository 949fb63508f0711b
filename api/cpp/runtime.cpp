#include "api/cpp/state.hpp"
#include "api/start.hpp"

namespace herald {

result<runtime> runtime::start(const settings& overrides) {
  try {
    const config::loaded loaded = config::load(overrides);
    return runtime(
        std::make_shared<detail::communicator_state>(start_core(loaded, transport::join_job())));
  } catch (const config::bad_setting& failure) {
    return error(errc::invalid_setting, failure.what());
  } catch (const std::runtime_error& failure) {
    return error(errc::start_failed, failure.what());
  }
}

void runtime::stop() noexcept {
  if (!world_) return;
  world_->core->stop();
  std::call_once(world_->left_job, [&] {
    try {
      world_->core->job().finish();
    } catch (const std::runtime_error&) {
      // The launcher has gone, so there is nobody left to tell.
    }
  });
}

} // namespace herald
