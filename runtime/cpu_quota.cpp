#include "weft/runtime/cpu_quota.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>

namespace weft::detail {
namespace {

bool lists_cpu_controller(const std::string& names) { return (',' + names + ',').find(",cpu,") != std::string::npos; }

/// The lines are like "4:cpu,cpuacct:/docker/abc" in v1, and "0::/user.slice" in v2.
std::optional<std::filesystem::path> own_control_group(const std::filesystem::path& root, bool is_v2) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string number, controllers, group;
       std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    if (is_v2 ? controllers.empty() : lists_cpu_controller(controllers)) return group;
  }
  return std::nullopt;
}

/// No limit is spelled "max" in v2, and -1 in v1.
std::optional<int> quota_of_group(const std::filesystem::path& folder, bool is_v2) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (is_v2) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::clamp<std::int64_t>(quota / period, 1, std::numeric_limits<int>::max()));
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  std::optional<int> least;
  // The lines are like "37 36 0:33 /docker/abc /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu".
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream words(line);
    std::string skipped, mounted_group, mount_point, type, options;
    words >> skipped >> skipped >> skipped >> mounted_group >> mount_point;
    while (words >> skipped && skipped != "-") {
    }
    words >> type >> skipped >> options;
    const bool is_v2 = type == "cgroup2";
    if (!is_v2 && (type != "cgroup" || !lists_cpu_controller(options))) continue;
    const std::optional<std::filesystem::path> group = own_control_group(root, is_v2);
    if (!group) continue;

    std::filesystem::path folder = root / std::filesystem::path(mount_point).relative_path();
    for (const std::filesystem::path& name : "." / group->lexically_relative(mounted_group)) {
      if (name == "..") break;
      folder /= name;
      if (const auto quota = quota_of_group(folder, is_v2)) least = std::min(*quota, least.value_or(*quota));
    }
  }
  return least;
}

}  // namespace weft::detail
