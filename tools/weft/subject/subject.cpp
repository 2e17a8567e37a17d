#include "tools/weft/subject/subject.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "weft/dsl/text/grid_size.hpp"
#include "weft/plan/make_plan.hpp"
#include "weft/runtime/array_storage.hpp"
#include "weft/runtime/machine.hpp"

namespace weft::tool {
namespace {

std::optional<Target> target_of_architecture(const std::string& architecture) {
  if (architecture.empty()) return std::nullopt;
  if (architecture.starts_with("gfx")) return Target::Hip;
  return architecture.starts_with("sm_") || architecture.starts_with("compute_") ? Target::Cuda : Target::Cpu;
}

}  // namespace

Subject::Subject(const Request& request, const Source& source, std::optional<Target> target)
    : document_(std::make_unique<detail::text::Document>()),
      size_(request.size),
      usual_size_(request.usual_size),
      architecture_(request.architecture) {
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
  if (rank() == usual_size_.size()) return usual_size_;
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

detail::GpuProperties Subject::card() const {
  if (architecture_.empty() && is_present(device_)) return detail::machine_of(device_).gpu;
  return detail::usual_gpu_properties(architecture_.empty() ? detail::usual_architecture(script_.target)
                                                            : architecture_);
}

Program Subject::program() const { return script_.program ? *script_.program : program_of(*script_.kernel); }

OffloadPlan Subject::uses() const {
  OffloadPlan found;
  document_->with_lines(program(), [&](const Program& statements) { found = find_offload_variables(statements); });
  return found;
}

Lists Subject::with_all_lists(Lists lists) const {
  const auto entry_of = [&](const Field& field) { return std::ranges::find(lists, field, &Lists::value_type::first); };
  for (const Field& field : script_.fields) {
    if (!has_rows(field) || entry_of(field) != lists.end()) continue;
    const auto list = entry_of(field.list().value_or(field));
    const DType type = field.options().dtype.value_or(program().config().default_dtype.value_or(f64));
    const Array zeros(list != lists.end() ? list->second.shape() : Index{1}, {type, field.options().components});
    lists.emplace_back(field, zeros);
  }
  return lists;
}

Simulation Subject::simulation(const Grid& grid, const SimulationOptions& options) const {
  std::optional<Simulation> made;
  document_->with_lines(program(), [&](const Program& statements) { made.emplace(statements, grid, options); });
  return std::move(made.value());
}

detail::Plan Subject::plan(const Index& size, const Lists& lists) const {
  PlanOptions options = script_.plan;
  options.tile &= !script_.kernel;  // a kernel is called once, so it has no steps to tile
  const Grid grid(size, script_.grid);
  if (device_.is_host()) return simulation(grid, {.arrays = with_all_lists(lists), .plan = options}).plan();
  // A Simulation would ask for the card.
  detail::PlanRequest request{.program = program(),
                              .grid = grid,
                              .options = options,
                              .machine = {.target = script_.target, .gpu = card()},
                              .jit = default_jit(script_.target),
                              .runs_own_code = true};
  for (const auto& [field, rows] : with_all_lists(lists)) {
    request.arrays.push_back(
        {field, rows.dtype(), rows.box(), rows.ghost(), rows.components(), detail::storage_of(rows).layout().strides});
  }
  std::optional<detail::Plan> made;
  document_->with_lines(program(), [&](const Program& statements) {
    request.program = statements;
    made = detail::make_plan(request);
  });
  return std::move(made.value());
}

Program program_of(const KernelFunction& function) {
  const CreateKernelConfig& config = function.config();
  const Statement only = stage(function.assignments(), {.name = config.function_name,
                                                        .iteration_slice = config.iteration_slice,
                                                        .index_field = config.index_field,
                                                        .sweep = config.sweep,
                                                        .assume_independent = config.assume_independent});
  return {std::vector{only},
          {config.default_dtype, config.index_dtype, config.math, config.flush_denormals, config.checked}};
}

bool is_present(Device device) { return device.is_host() || std::ranges::count(available_devices(), device) > 0; }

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

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == '\\'; }, '?');
  return text;
}

std::string size_text(const Index& size) { return size.empty() ? "1" : fmt::to_string(fmt::join(size, " x ")); }

}  // namespace weft::tool
