#pragma once

#include <memory>

#include "actors/core_options.hpp"
#include "actors/directory.hpp"

namespace herald::actors {

class progress_engine;

/// One runtime's actors, spawned in a CAF actor system of their own and entered in its directory.
class cast {
public:
  /// Takes the transports out of `options`.
  cast(board& notices, directory& actors, core_options& options, transport::bootstrap& job,
       const thread_starter& start_thread);
  cast(const cast&) = delete;
  cast& operator=(const cast&) = delete;
  ~cast();

  progress_engine& engine() const { return *engine_; }

private:
  class stage;

  std::unique_ptr<stage> stage_;
  progress_engine* engine_;
};

} // namespace herald::actors
