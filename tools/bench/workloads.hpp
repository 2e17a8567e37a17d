// A workload is a file in workloads/, a declaration here, and a row of the table in main.cpp.
#pragma once

#include "tools/bench/harness/report.hpp"
#include "tools/bench/harness/settings.hpp"

namespace weft::bench::workloads {

Report jacobi7(const Settings& settings);
Report jacobi7_compile(const Settings& settings);
Report wave25(const Settings& settings);
Report wave25_compile(const Settings& settings);
Report hdiff(const Settings& settings);
Report hdiff_compile(const Settings& settings);
Report lbm19(const Settings& settings);

Report jacobi7_steps(const Settings& settings);
Report jacobi7_periodic_steps(const Settings& settings);
Report wave25_steps(const Settings& settings);
Report wave25_source_steps(const Settings& settings);
Report wave25_survey(const Settings& settings);
Report wave25_energy(const Settings& settings);
Report wave25_gradient(const Settings& settings);
Report lbm19_steps(const Settings& settings);
Report tridiagonal(const Settings& settings);
Report cg(const Settings& settings);

Report jacobi7_tensors(const Settings& settings);
Report jacobi7_tensor_steps(const Settings& settings);
Report hdiff_tensors(const Settings& settings);
Report dg_tensors(const Settings& settings);

Report call(const Settings& settings);
Report dot(const Settings& settings);
Report red_black(const Settings& settings);
Report bounce_back(const Settings& settings);
Report d3q27_compile(const Settings& settings);
Report d3q27x10_compile(const Settings& settings);

// Each of these has a folder in applications/.
Report elastic4(const Settings& settings);
Report elastic8(const Settings& settings);
Report fdtd(const Settings& settings);
Report lbm_sphere(const Settings& settings);
Report weno_rk3(const Settings& settings);
Report weno_rk3_tensors(const Settings& settings);
Report shallow_water(const Settings& settings);
Report shallow_water_tensors(const Settings& settings);
Report cloverleaf(const Settings& settings);
Report multigrid(const Settings& settings);

}  // namespace weft::bench::workloads
