#include "tools/weft/subject/subject.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "weft/dsl/text/grid_size.hpp"
#include "weft/plan/make_plan.hpp"
#include "weft/runtime/machine.hpp"

namespace weft::tool {
namespace {

std::optional<Target> target_of_architecture(const std::string& architecture) {
  if (architecture.empty()) return std::nullopt;
  if (architecture.starts_with("gfx")) return Target::Hip;
  return architecture.starts_with("sm_") || architecture.starts_with("compute_") ? Target::Cuda : Target::Cpu;
}

/// Loops with a condition count as one pass, and both sides of a branch count.
void collect_parts(const detail::Block& block, double passes, std::vector<Part>& parts) {
  for (const detail::Task& task : block) {
    if (const auto* kernel = task.as<detail::KernelTask>()) {
      auto cells = static_cast<double>(kernel->box.cells());
      for (const detail::AxisRange& range : kernel->function.body().ranges) cells /= static_cast<double>(range.step);
      if (kernel->function.body().index_list) cells = 0;
      parts.push_back({kernel->function, kernel->label, passes * cells});
    } else if (const auto* tiled = task.as<detail::TiledTask>()) {
      collect_parts(tiled->opening, passes, parts);
      collect_parts(tiled->body, passes, parts);
    } else {
      const auto* loop = task.as<detail::LoopTask>();
      const double inner = loop != nullptr && !loop->until ? passes * static_cast<double>(loop->count) : passes;
      detail::for_each_block(task, [&](const detail::Block& body) { collect_parts(body, inner, parts); });
    }
  }
}

}  // namespace

Subject::Subject(const Request& request, const Source& source, std::optional<Target> target)
    : document_(std::make_unique<detail::text::Document>()), size_(request.size) {
  document_->read(source);
  for (const std::string& setting : request.options) {
    const auto [name, value] = split_setting(setting, "an option as NAME=VALUE");
    document_->read({"", concat("option ", name, " = ", value)});
    if (name == "target") document_->retarget(detail::text::as<Target>(document_->evaluate({"", value})));
  }
  const std::optional<Device> named =
      request.device.empty() ? std::nullopt : std::optional(Device::parse(request.device));
  for (const auto implied : {target_of_architecture(request.architecture), named ? named->target() : target}) {
    if (target && implied && *target != *implied) {
      fail("the architecture ", quote(request.architecture), " is not one for the target ", *target);
    }
    if (implied) target = implied;
  }
  if (target) document_->retarget(*target);
  script_ = document_->build();
  device_ = named.value_or(detail::text::usual_device(script_));
}

const KernelFunction& Subject::kernel(std::string_view command) const {
  if (!script_.kernel) fail(quote(command), " takes a kernel, but this is a Program; give it one stage at a time");
  return *script_.kernel;
}

detail::text::Value Subject::evaluate(const std::string& origin, const std::string& formula) const {
  return document_->evaluate({origin, formula});
}

int Subject::rank() const { return detail::text::grid_rank(script_); }

std::optional<Index> Subject::given_size() const {
  if (size_.empty()) return std::nullopt;
  Index size;
  for (std::size_t start = 0; start <= size_.size();) {
    const std::size_t stop = std::min(size_.find_first_of(",x", start), size_.size());
    const char* first = size_.data() + std::min(size_.find_first_not_of(' ', start), stop);
    std::int64_t extent = -1;
    if (std::from_chars(first, size_.data() + stop, extent).ptr != size_.data() + stop || extent < 0) {
      fail("--size takes whole numbers such as 64 or 512,512,80, but was given ", quote(size_));
    }
    size.push_back(extent);
    start = stop + 1;
  }
  if (rank() == 0) fail("every field has a fixed shape, so there is nothing for --size to set");
  if (size.size() == 1) return Index::filled(rank(), size[0]);
  if (size.size() != rank()) fail("the fields have ", rank(), " axes, but --size gives ", size.size());
  return size;
}

Index Subject::size() const {
  if (const std::optional<Index> given = given_size()) return *given;
  if (rank() == 0) return {};
  double cell_bytes = 0;
  for (const Field& field : script_.fields) {
    if (field.rank() != rank() || !detail::text::is_on_grid(field)) continue;
    cell_bytes +=
        static_cast<double>(size_of(field.options().dtype.value_or(f64)) * field.options().components.product());
  }
  const double bytes = device_.is_host() ? std::clamp(8.0 * detail::host_cpu().whole_l3_bytes, 0x1p28, 0x1p31) : 0x1p31;
  const std::int64_t side = std::lround(std::pow(bytes / std::max(cell_bytes, 1.0), 1.0 / rank()));
  constexpr std::int64_t round = 16;
  Index size = Index::filled(rank(), side > round ? side / round * round : side);
  for (int axis = 0; axis < std::min<int>(rank(), std::ssize(script_.grid.faces)); ++axis) {
    if (!script_.grid.faces[axis].empty()) size[axis] = std::ssize(script_.grid.faces[axis]) - 1;
  }
  return size;
}

Program Subject::program() const {
  if (script_.program) return *script_.program;
  const CreateKernelConfig& config = script_.kernel->config();
  const Statement only = stage(script_.kernel->assignments(), {.name = config.function_name,
                                                               .iteration_slice = config.iteration_slice,
                                                               .index_field = config.index_field,
                                                               .sweep = config.sweep,
                                                               .assume_independent = config.assume_independent});
  return {std::vector{only},
          {config.default_dtype, config.index_dtype, config.math, config.flush_denormals, config.checked}};
}

Simulation Subject::simulation(const Index& size, const SimulationOptions& options) const {
  std::optional<Simulation> made;
  document_->with_lines(
      program(), [&](const Program& statements) { made.emplace(statements, Grid(size, script_.grid), options); });
  return std::move(made.value());
}

detail::Plan Subject::plan(const Index& size) const {
  PlanOptions options = script_.plan;
  options.tile &= !script_.kernel;  // a kernel is called once, so it has no steps to tile
  if (device_.is_host()) return simulation(size, {.plan = options}).plan();
  // A Simulation would ask for the card.
  std::optional<detail::Plan> made;
  document_->with_lines(program(), [&](const Program& statements) {
    made = detail::make_plan({.program = statements,
                              .grid = Grid(size, script_.grid),
                              .options = options,
                              .machine = {.target = script_.target},
                              .jit = default_jit(script_.target),
                              .runs_own_code = true});
  });
  return std::move(made.value());
}

std::vector<Part> Subject::parts(const Index& size, bool as_written) const {
  if (script_.kernel) return {{.function = *script_.kernel, .size = given_size().value_or(Index{})}};
  const detail::Plan planned = plan(size);
  const std::int64_t cells = grid_cells(planned);
  std::vector<Part> parts;
  collect_parts(as_written ? planned.reference : planned.step, 1 / std::max(static_cast<double>(cells), 1.0), parts);
  return parts;
}

std::int64_t grid_cells(const detail::Plan& plan) {
  if (plan.grid.rank() > 0) return plan.grid.whole().cells();
  std::int64_t most = 1;
  for (const detail::FieldPlan& field : plan.fields) most = std::max(most, field.interior.cells());
  return most;
}

std::pair<std::string, std::string> split_setting(const std::string& setting, std::string_view expected) {
  const std::size_t mark = setting.find('=');
  if (mark == 0 || mark == std::string::npos || mark + 1 == setting.size()) {
    fail("expected ", expected, ", but found ", detail::text::excerpt(setting));
  }
  return {setting.substr(0, mark), setting.substr(mark + 1)};
}

std::string size_text(const Index& size) { return size.empty() ? "1" : fmt::to_string(fmt::join(size, " x ")); }

}  // namespace weft::tool
