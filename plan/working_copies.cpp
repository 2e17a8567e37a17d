#include "weft/plan/working_copies.hpp"

#include <cmath>

#include "weft/plan/accesses.hpp"

namespace weft::detail {
namespace {

/// Of the time of a step, by the weakest tiles that are chosen.
constexpr double share_saved = 0.125;

double copied_bytes(const Plan& plan, const WorkingCopies& copies) {
  double bytes = 0;
  for (const int number : copies.fields) {
    const FieldPlan& field = plan.fields[number];
    // Each way reads one array and writes another. Weft's own arrays in an alias set need no copy.
    const int passes = field.strides.empty() ? 0 : field.written ? 4 : 2;
    bytes += field.bytes() * passes;
  }
  return bytes;
}

}  // namespace

void price_working_copies(Plan& plan) {
  for_each_task<TiledTask>(plan.step, [&](TiledTask& tiled) {
    if (tiled.copies.fields.empty()) return;
    double step_bytes = 1;
    for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) { step_bytes += bytes_moved(plan, task); });
    tiled.copies.least_steps = std::llround(std::ceil(copied_bytes(plan, tiled.copies) / (share_saved * step_bytes)));
  });
}

}  // namespace weft::detail
