// A container's limit on processor time, which neither OpenMP nor hwloc knows. Linux stops a team that exceeds it.
#pragma once

#include <filesystem>
#include <optional>

namespace weft::detail {

/// The whole processors, at least 1, that this process's control group and all those above it allow, in cgroup v1 or
/// v2; nothing if there is no limit. `root` holds proc/ and sys/.
std::optional<int> cpu_quota(const std::filesystem::path& root);

}  // namespace weft::detail
