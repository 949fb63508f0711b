#include "api/tools/watch/job_sample.hpp"

#include <deque>
#include <future>

#include "actors/metrics/rank_socket.hpp"
#include "memory/os/installed_program.hpp"
#include "transport/tcp/inquiry.hpp"

namespace herald::watch {
namespace {

constexpr std::chrono::seconds patience(1);
constexpr std::size_t max_inquiries_at_once = 32;

class job_sampler {
public:
  job_sampler(const actors::identity& member, const job_sample* earlier) : job_(member.job) {
    result_.size = member.size;
    for (unsigned rank = 0; earlier != nullptr && rank < member.size; ++rank) {
      if (!earlier->seen.contains(rank) && !earlier->gone.contains(rank)) asked_.insert(rank);
    }
  }

  job_sample run() {
    add(actors::statuses_on_host(job_));
    while (ask_some()) continue;
    for (unsigned rank = 0; rank < result_.size && !spans_hosts_; ++rank) {
      if (!result_.seen.contains(rank) && !actors::shows_sign_of_life(job_, rank))
        result_.gone.insert(rank);
    }
    std::erase_if(result_.gone, [&](unsigned rank) { return result_.seen.contains(rank); });
    return std::move(result_);
  }

private:
  void add(std::vector<actors::rank_status> ranks) {
    for (actors::rank_status& each : ranks) {
      const actors::identity& who = each.runtime.who;
      if (who.job != job_ || who.rank >= result_.size) continue;
      spans_hosts_ |= who.spans_hosts;
      for (const auto& [rank, address] : who.contacts) leads_.emplace(rank, address);
      result_.seen.emplace(unsigned{who.rank}, std::move(each));
    }
  }

  /// Returns false if there is nobody left to ask.
  bool ask_some() {
    std::map<unsigned, std::future<transport::tcp::inquiry_result>> inquiries;
    for (const auto& [rank, address] : leads_) {
      if (inquiries.size() == max_inquiries_at_once) break;
      if (result_.seen.contains(rank) || !asked_.insert(rank).second) continue;
      inquiries[rank] = std::async(std::launch::async, transport::tcp::inquire, address, patience,
                                   transport::tcp::inquirer);
    }
    for (auto& [rank, pending] : inquiries) {
      const transport::tcp::inquiry_result answer = pending.get();
      if (answer.nobody_there) result_.gone.insert(rank);
      if (answer.text) add(actors::decode_statuses(*answer.text));
      if (const auto seen = result_.seen.find(rank); answer.text && seen != result_.seen.end())
        result_.other_hosts.emplace(seen->second.runtime.who.host, leads_.at(rank));
    }
    return !inquiries.empty();
  }

  const std::string job_;
  job_sample result_;
  bool spans_hosts_ = false;
  std::map<unsigned, std::string> leads_;
  rank_set asked_;
};

} // namespace

job_sample sample_job(const actors::identity& member, const job_sample* earlier) {
  return job_sampler(member, earlier).run();
}

std::vector<rank_stacks> sample_stacks(const std::string& job, const job_sample& sample) {
  std::deque<std::future<std::optional<std::string>>> answers;
  std::string bytes;
  const auto take_until = [&](std::size_t left) {
    for (; answers.size() > left; answers.pop_front()) bytes += answers.front().get().value_or("");
  };
  for (const auto& [host, address] : sample.other_hosts) {
    answers.push_back(std::async(std::launch::async, [address = address] {
      return transport::tcp::inquire(address, patience, transport::tcp::stack_inquirer).text;
    }));
    take_until(max_inquiries_at_once);
  }
  bytes += memory::run_herald({"stacks", job}).value_or("");
  take_until(0);
  return decode_stacks(bytes);
}

} // namespace herald::watch
