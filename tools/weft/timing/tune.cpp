// Climbs from the planner's own choice, one option at a time. A challenger is timed in turn with the best so far, and
// must beat it twice, since machines are noisy.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "tools/weft/json.hpp"
#include "tools/weft/timing/timing.hpp"
#include "tools/weft/timing/variations.hpp"

namespace weft::tool {
namespace {

constexpr double clearly_faster = 1.03;
constexpr double hopeless = 0.8;

std::vector<std::string> options_of(const Settings& settings) {
  std::vector<std::string> options;
  for (const auto& [name, value] : settings) options.push_back(name + '=' + value);
  return options;
}

Request with_settings(Request request, const Settings& settings) {
  for (const std::string& option : options_of(settings)) request.options.push_back(option);
  return request;
}

struct Candidate {
  Candidate(const Request& request, const Source& source, Settings its_settings)
      : settings(std::move(its_settings)), subject(with_settings(request, settings), source), timed(subject, request) {}

  Settings settings;
  Subject subject;
  TimedJob timed;
};

class Tuner {
 public:
  Tuner(Request request, const Source& source)
      : request_(std::move(request)), source_(source), given_(request_, source) {
    for (const std::string& option : request_.options) fixed_.insert(option.substr(0, option.find('=')));
    // A run's own trials would change the tiles while they are timed.
    if (given_.script().program) request_.options.emplace_back("measure=false");
    best_ = std::make_unique<Candidate>(request_, source_, Settings{});
    best_seconds_ = best_->timed.watch.warm;
    report_.size = best_->timed.job->size();
  }

  TuneReport search() && {
    const auto deadline = began_ + std::chrono::seconds(request_.seconds);
    std::set<Settings> tried{{}};
    std::size_t position = 0;  // the options that have had their turn wait for the others
    for (bool is_exhausted = false; !std::exchange(is_exhausted, true);) {
      std::vector<Settings> all = variations_of(best_->settings, given_, *best_->timed.job);
      for (const std::size_t end = position + all.size(); position < end;) {
        const Settings& settings = all[position++ % all.size()];
        if (is_fixed(settings) || !tried.insert(settings).second) continue;
        report_.is_complete = report_.trials.empty() || std::chrono::steady_clock::now() < deadline;
        if (!report_.is_complete) break;
        is_exhausted = !wins(settings);
        if (!is_exhausted) break;
      }
    }
    if (!best_->settings.empty()) confirm();
    return std::move(report_);
  }

 private:
  [[nodiscard]] bool is_fixed(const Settings& settings) const {
    return std::ranges::any_of(settings, [&](const auto& setting) { return fixed_.contains(setting.first); });
  }

  /// The challenger's speed as a multiple of the holder's, and its seconds.
  static std::pair<double, double> race(const Candidate& challenger, const Candidate& holder, int rounds) {
    const std::vector<Timing> timings = time_in_turns({&holder.timed, &challenger.timed}, rounds);
    return {timings[0].seconds() / timings[1].seconds(), timings[1].seconds()};
  }

  bool wins(const Settings& settings) {
    const std::string label = fmt::to_string(fmt::join(options_of(settings), " "));
    std::unique_ptr<Candidate> challenger;
    try {
      challenger = std::make_unique<Candidate>(request_, source_, settings);
    } catch (const Error&) {
      std::cerr << "refused  " + label + '\n';
      return false;
    }
    double speed = best_seconds_ / challenger->timed.watch.warm, seconds = 0;
    if (speed > hopeless) speed = race(*challenger, *best_, 1).first;
    for (int heat = 0; heat < 2 && speed > (heat == 0 ? 1 : clearly_faster); ++heat)
      std::tie(speed, seconds) = race(*challenger, *best_, (request_.rounds + 1) / 2);
    const Trial& trial = report_.trials.emplace_back(Trial{options_of(settings), speed * report_.best.speed});
    const bool has_won = speed > clearly_faster;
    std::cerr << fmt::format("{:>5.2f} {}  {}\n", trial.speed, has_won ? '*' : ' ', label);
    if (!has_won) return false;
    report_.best = trial;
    best_seconds_ = seconds;
    best_ = std::move(challenger);
    return true;
  }

  /// A product of gains that were picked for being large overstates the whole.
  void confirm() {
    report_.best.speed = race(*best_, Candidate(request_, source_, {}), request_.rounds).first;
    if (report_.best.speed < clearly_faster) report_.best = {};
  }

  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  Request request_;
  const Source& source_;
  Subject given_;
  std::set<std::string> fixed_;
  std::unique_ptr<Candidate> best_;
  double best_seconds_ = 0;
  TuneReport report_;
};

/// It is all lines of a `.weft` file.
std::string tune_text(const TuneReport& report, const Request& request) {
  const std::string trials =
      concat(report.trials.size(), report.trials.size() == 1 ? " trial at " : " trials at ", size_text(report.size),
             report.is_complete ? "" : concat(", all that --seconds ", request.seconds, " allowed"));
  if (report.best.options.empty()) return concat("# ", trials, ": none is clearly faster than the text as it is\n");
  std::string text = fmt::format("# {}: {:.2f} times the speed with", trials, report.best.speed);
  std::string lines;
  for (const std::string& option : report.best.options) {
    text += concat(" --option ", option.find('{') == std::string::npos ? option : '\'' + option + '\'');
    const auto [name, value] = split_setting(option, "an option");
    lines += concat("option ", name, " = ", value, '\n');
  }
  return text + '\n' + lines;
}

}  // namespace

std::string tune(const Request& request, const Source& source) {
  const TuneReport report = Tuner(request, source).search();
  return request.json ? json_of(report) : tune_text(report, request);
}

}  // namespace weft::tool
