#include "weft/jit/io/series.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <random>
#include <set>

#include "weft/ir/core/message.hpp"
#include "weft/jit/io/earlier_frames.hpp"
#include "weft/jit/io/frame_file.hpp"
#include "weft/jit/io/series_lock.hpp"
#include "weft/jit/simulation/engine.hpp"
#include "weft/runtime/files/xml.hpp"

namespace weft::detail {
namespace {

namespace fs = std::filesystem;

/// What this process last did to a series.
struct Tenure {
  std::string run{};
  std::optional<std::uint64_t> timeline{};  ///< unset while only arrays have been saved
  std::set<std::string> files{};            ///< that the run wrote
  std::weak_ptr<SeriesLock> lock{};         ///< which lives as long as the Simulation
  std::shared_ptr<SeriesLock> lock_of_arrays{};
  std::set<std::uint64_t> displaced{};  ///< the timelines that wrote it before
};

struct SeriesRegistry {
  std::mutex mutex;
  std::map<std::string, Tenure> tenures;
  std::deque<std::weak_ptr<SeriesLock>> locks;  ///< the one used last is last

  /// Each lock is an open file, and a program may write any number of series.
  void note_use(const std::shared_ptr<SeriesLock>& lock) {
    constexpr std::size_t most_locks = 64;
    std::erase_if(locks, [&](const auto& other) { return other.expired() || other.lock() == lock; });
    locks.push_back(lock);
    if (locks.size() <= most_locks) return;
    if (const auto oldest = locks.front().lock()) oldest->release();
    locks.pop_front();
  }
};

/// It is never destroyed, since a program may save a last frame as it exits.
SeriesRegistry& series_registry() {
  static auto& registry = *new SeriesRegistry;
  return registry;
}

std::string checksum_of_names(const std::vector<SharedArray>& arrays) {
  uLong checksum = 0;
  for (const SharedArray& array : arrays) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(array.name.c_str()), array.name.size() + 1);
  }
  return fmt::format("{:08x}", checksum);
}

/// One save, on the process that writes the files.
class SeriesUpdate {
 public:
  SeriesUpdate(const std::string& path, Simulation* simulation, const std::vector<SharedArray>& arrays,
               std::optional<double> time)
      : path_(path),
        place_(destination_of(path)),
        engine_(simulation != nullptr ? &engine_of(*simulation) : nullptr),
        tenure_(series_registry().tenures[place_]),
        frames_(read_frame_list(path)) {
    ListedFrame frame{.grid = concat(simulation != nullptr ? simulation->grid().whole() : arrays.front().whole),
                      .fields = checksum_of_names(arrays)};
    if (simulation != nullptr) frame.step = simulation->step();
    frame.time = time.value_or(frame.step.value_or(std::ssize(frames_)));
    continues_ = continues_tenure();
    if (!continues_) begin_run({frame, time.has_value(), engine_ != nullptr ? engine_->restart_step() : std::nullopt});
    if (engine_ == nullptr && continues_) frame.step = frames_.back().step;
    frame.run = engine_ != nullptr ? name_of_run()
                : continues_       ? tenure_.run
                                   : fmt::format("{:08x}", std::random_device()());
    name_ = free_name();
    frame.file = xml_escaped(name_);
    frames_.push_back(frame);
    file_.emplace(place_.parent_path() / name_);
  }

  AtomicFile& file() { return *file_; }

  void commit() {
    const std::string text = frame_list_text(frames_);
    AtomicFile list(path_);
    list.write(text.data(), text.size());
    file_->commit();
    // The list names its frames relative to itself, and is read through the link too.
    std::error_code ignored;
    const fs::path beside = beside_link(name_);
    fs::create_symlink((place_.parent_path() / name_).lexically_relative(beside.parent_path()), beside, ignored);
    const std::shared_ptr<SeriesLock> lock = lock_of_run();
    lock->move_to(list);
    series_registry().note_use(lock);
    note_tenure(lock);
  }

 private:
  [[nodiscard]] std::string name_of_run() const { return fmt::format("{:016x}", engine_->timeline()); }

  [[nodiscard]] bool is_as_left() const {
    return !frames_.empty() && frames_.back().run == tenure_.run && tenure_.files.contains(frames_.back().file);
  }

  /// Whether the frame follows those that its own run has saved from this process. Throws if that is too late.
  [[nodiscard]] bool continues_tenure() const {
    const bool was_displaced = engine_ != nullptr && tenure_.displaced.contains(engine_->timeline());
    const bool joins = engine_ == nullptr || (!tenure_.timeline && !engine_->restart_step());
    const bool is_own = joins ? !tenure_.files.empty() && !frames_.empty() : tenure_.timeline == engine_->timeline();
    if (!frames_.empty() && (is_own ? !is_as_left() : was_displaced)) {
      fail("another run has taken over the series ", quote(path_),
           " since this run's last frame; give each run a series of its own");
    }
    return is_own;
  }

  void begin_run(const Newcomer& newcomer) {
    const bool is_in_use = is_as_left() ? tenure_.timeline && !tenure_.lock.expired() : !first_lock_.acquire(path_);
    frames_ = read_frame_list(path_);  // as it is under the lock
    // A program may fork a child for each save.
    if (engine_ != nullptr && !frames_.empty() && frames_.back().run == name_of_run()) return;
    frames_.resize(frames_that_stay(path_, frames_, newcomer, is_in_use));
  }

  [[nodiscard]] fs::path beside_link(const std::string& name) const {
    std::error_code ignored;
    return fs::canonical(fs::absolute(path_, ignored).parent_path(), ignored) / name;
  }

  [[nodiscard]] std::string free_name() const {
    std::error_code ignored;
    for (std::size_t number = frames_.size();; ++number) {
      const std::string name = fmt::format("{}_{:06}.vti", in_xml_characters(place_.stem().string()), number);
      const fs::path file = place_.parent_path() / name, beside = beside_link(name);
      const bool is_listed = std::ranges::count(frames_, xml_escaped(name), &ListedFrame::file) > 0;
      const bool is_own = continues_ && tenure_.files.contains(xml_escaped(name)) && fs::exists(file, ignored);
      const bool is_hidden =
          fs::exists(fs::symlink_status(beside, ignored)) && destination_of(beside) != destination_of(file);
      if (!is_listed && !is_own && !is_hidden) return name;
    }
  }

  [[nodiscard]] std::shared_ptr<SeriesLock> lock_of_run() const {
    std::shared_ptr<SeriesLock> held = tenure_.lock.lock();
    if (held && (continues_ || (engine_ != nullptr && engine_->claims().contains(held)))) return held;
    if (held) held->release();
    return std::make_shared<SeriesLock>();
  }

  void note_tenure(const std::shared_ptr<SeriesLock>& lock) {
    if (!continues_) {
      if (tenure_.timeline) tenure_.displaced.insert(*tenure_.timeline);
      tenure_.timeline.reset();
      tenure_.files.clear();
    }
    if (engine_ != nullptr) {
      tenure_.timeline = engine_->timeline();
      engine_->claims().insert(lock);
    }
    tenure_.run = frames_.back().run;
    tenure_.files.insert(frames_.back().file);
    tenure_.lock = lock;
    tenure_.lock_of_arrays = tenure_.timeline ? nullptr : lock;
  }

  std::lock_guard<std::mutex> turn_{series_registry().mutex};
  std::string path_;
  fs::path place_;
  Engine* engine_;
  Tenure& tenure_;
  std::vector<ListedFrame> frames_;
  bool continues_ = false;
  SeriesLock first_lock_;  // for the run's first save
  std::string name_;
  std::optional<AtomicFile> file_;
};

}  // namespace

void append_frame(Peers& peers, const std::string& path, Simulation* simulation, const std::vector<SharedArray>& arrays,
                  const io::FrameOptions& options) {
  check_frame(path, arrays, options);
  std::optional<SeriesUpdate> update;
  if (peers.is_first()) update.emplace(path, simulation, arrays, options.time);
  write_frame(peers, update ? &update->file() : nullptr, arrays, options);
  if (update) update->commit();
}

}  // namespace weft::detail
