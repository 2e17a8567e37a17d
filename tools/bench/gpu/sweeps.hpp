#pragma once

#include "tools/bench/harness/report.hpp"
#include "tools/bench/harness/settings.hpp"

namespace weft::bench::gpu {

Report jacobi7(const Settings& settings);
Report jacobi7_f32(const Settings& settings);
Report wave25(const Settings& settings);
Report lbm19(const Settings& settings);
Report lbm19_f16(const Settings& settings);
Report hdiff(const Settings& settings);

Report jacobi7_steps(const Settings& settings);
Report jacobi7_periodic_steps(const Settings& settings);
Report wave25_steps(const Settings& settings);
Report wave25_source_steps(const Settings& settings);
Report lbm19_steps(const Settings& settings);

}  // namespace weft::bench::gpu
