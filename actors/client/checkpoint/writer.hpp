#pragma once

#include <filesystem>

#include "actors/client/checkpoint/procedure.hpp"

namespace herald::actors::checkpoint {

/// A runtime's checkpoints. No actor may wait for a disk, so each checkpoint has a thread of its
/// own. Any thread may call this.
class writer {
public:
  /// `restart_from` is empty unless the job is to resume.
  writer(core& runtime, std::string restart_from)
      : runtime_(runtime), restart_from_(std::move(restart_from)) {}
  writer(const writer&) = delete;
  writer& operator=(const writer&) = delete;
  ~writer() { finish(); }

  /// True if a communicator has all ranks of the job and no others, as these calls need.
  bool suits(const communicator& comm) const;

  /// Waits for the previous checkpoint, and cuts. `receipt` completes once the result is over.
  std::shared_ptr<const procedure> start(recording log, const std::filesystem::path& directory,
                                         std::string state, operation& receipt);

  /// Fills in a probe that ends once another rank has started a checkpoint that this one has not.
  static void expect_notice(operation& probe);

  /// Collective. Gives this rank's state, after the messages that were in flight to all have
  /// arrived again. Or gives nothing, and then `verdict` says if that is for a reason.
  std::optional<std::string> restore(const char* call, const communicator& comm, vote& verdict);

  /// True if the job is to resume, and nobody has asked for its state.
  bool is_unclaimed() const { return !restart_from_.empty() && !is_restored_; }

  /// Waits for the latest checkpoint's thread.
  void finish();

private:
  core& runtime_;
  const std::string restart_from_;
  std::atomic<bool> is_restored_{false};
  std::mutex mutex_;
  std::optional<communicator> everyone_;
  std::thread worker_;
};

} // namespace herald::actors::checkpoint
