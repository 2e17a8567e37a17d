#include "tools/weft/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "weft/ir/core/message.hpp"

namespace weft::tool {
namespace {

using Json = nlohmann::ordered_json;
using detail::concat;

std::string dumped(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

Json sizes_of(const Index& index) { return std::vector(index.begin(), index.end()); }

/// JSON has no infinity or NaN, so those are strings.
Json number_of(Scalar value) {
  if (value.dtype() == boolean) return value.as<bool>();
  if (value.dtype() == u64) return value.bits();
  if (is_integer(value.dtype())) return value.as<std::int64_t>();
  const auto number = value.as<double>();
  return std::isfinite(number) ? Json(number) : Json(std::isnan(number) ? "nan" : concat(value));
}

Json timing_of(const Timing& timing) {
  return {{"device", concat(timing.device)},
          {"size", sizes_of(timing.size)},
          {"steps", timing.steps},
          {"cells", timing.cells},
          {"flops", timing.flops},
          {"bytes", timing.bytes},
          {"first_seconds", timing.first_seconds},
          {"seconds", timing.seconds()},
          {"rounds", timing.rounds},
          {"cells_per_second", timing.cells / timing.seconds()},
          {"flops_per_second", timing.flops / timing.seconds()},
          {"bytes_per_second", timing.bytes / timing.seconds()}};
}

Json roof_of(const Roof& roof) {
  return {{"bytes_per_second", roof.bytes_per_second},
          {"flops_per_second", roof.flops_per_second},
          {"dtype", concat(roof.dtype)}};
}

Json kernel_of(const KernelReport& kernel) {
  Json json{{"number", kernel.number}, {"name", kernel.name},   {"stages", kernel.stages},
            {"runs_on", kernel.use},   {"flops", kernel.flops}, {"bytes", kernel.bytes}};
  if (const auto& loops = kernel.loops) {
    json["loop"] = {{"cells", loops->cells},
                    {"instructions", loops->instructions},
                    {"spills", loops->spills},
                    {"reloads", loops->reloads},
                    {"processor", loops->processor},
                    {"cycles_per_cell", loops->cycles ? Json(*loops->cycles / loops->cells) : Json()},
                    {"partial", loops->is_partial}};
  }
  return json;
}

Json row_of(const ProfileRow& row, const Roof& roof) {
  return {{"name", row.name},
          {"seconds", row.seconds},
          {"flops", row.flops},
          {"bytes", row.bytes},
          {"bound", roof.bounds_by_memory(row.flops, row.bytes) ? "memory" : "compute"},
          {"fraction", row.fraction_of(roof)},
          {"in_tiles", row.in_tiles},
          {"estimated", row.estimated}};
}

Json trial_of(const Trial& trial) { return {{"options", trial.options}, {"speed", trial.speed}}; }

}  // namespace

std::string json_of(const ProfileReport& report) {
  Json json{{"device", concat(report.device)},  {"size", sizes_of(report.size)},
            {"roofline", roof_of(report.roof)}, {"total", row_of(report.total, report.roof)},
            {"kernels", Json::array()},         {"tags", Json::array()}};
  for (const ProfileRow& row : report.kernels) json["kernels"].push_back(row_of(row, report.roof));
  for (const ProfileRow& row : report.tags) json["tags"].push_back(row_of(row, report.roof));
  return dumped(json);
}

std::string json_of(const TuneReport& report) {
  Json json{{"size", sizes_of(report.size)},
            {"best", trial_of(report.best)},
            {"complete", report.is_complete},
            {"trials", Json::array()}};
  for (const Trial& trial : report.trials) json["trials"].push_back(trial_of(trial));
  return dumped(json);
}

std::string json_of(const std::vector<DeviceReport>& devices) {
  Json list = Json::array();
  for (const DeviceReport& found : devices) {
    list.push_back({{"device", concat(found.device)},
                    {"model", found.model},
                    {"architecture", found.architecture},
                    {"cores", found.cores},
                    {"cache_bytes", found.cache_bytes},
                    {"memory_bytes", found.memory_bytes}});
  }
  return dumped(list);
}

std::string json_of(const RunReport& report) {
  Json json{{"results", Json::object()}, {"fields", Json::object()}};
  for (const auto& [name, value] : report.results) json["results"][name] = number_of(value);
  for (const FieldSummary& field : report.fields) {
    json["fields"][field.name] = {{"dtype", concat(field.dtype)}, {"shape", sizes_of(field.shape)}};
    if (field.shape.product() == 0) continue;
    json["fields"][field.name].update({{"min", number_of(field.lowest)}, {"max", number_of(field.highest)}});
  }
  if (report.step) json["step"] = *report.step;
  return dumped(json);
}

std::string json_of(const BenchReport& report) {
  Json json = timing_of(report.timing);
  json["roofline"] = roof_of(report.roof);
  json["roofline"].update({{"bound", report.memory_bound() ? "memory" : "compute"}, {"fraction", report.fraction()}});
  return dumped(json);
}

std::string json_of(const CompareReport& report) {
  Json json{{"diff", report.diff}};
  for (std::size_t side = 0; side < report.timings.size(); ++side) {
    const std::optional<Timing>& timing = report.timings[side];
    json[side == 0 ? "before" : "after"] = timing ? timing_of(*timing) : Json();
  }
  return dumped(json);
}

std::string json_of(const CostSummary& cost) {
  Json json{{"flops", cost.flops}, {"bytes", cost.bytes}, {"tags", Json::array()}};
  for (const TagCost& row : cost.tags) {
    json["tags"].push_back({{"kind", row.tag.kind},
                            {"value", row.tag.value},
                            {"flops", row.flops},
                            {"bytes", row.bytes},
                            {"own_flops", row.own_flops},
                            {"own_bytes", row.own_bytes}});
  }
  return dumped(json);
}

std::string json_of(const ParameterReport& report) {
  Json json{{"parameters", Json::array()}, {"constraints", report.constraints}};
  for (const Parameter& parameter : report.parameters) {
    const auto* field = std::get_if<Field>(&parameter.handle);
    Json entry{{"name", parameter.name},
               {"kind", field != nullptr ? "field" : "symbol"},
               {"dtype", concat(parameter.dtype)},
               {"written", parameter.written}};
    if (field != nullptr)
      entry.update({{"rank", field->rank()}, {"components", sizes_of(field->options().components)}});
    json["parameters"].push_back(entry);
  }
  return dumped(json);
}

std::string json_of(const CodeReport& report) {
  Json json{{"text", report.text}};
  if (report.registers) json.update({{"registers", *report.registers}, {"spilled_bytes", report.spilled_bytes}});
  for (const KernelReport& kernel : report.kernels) json["kernels"].push_back(kernel_of(kernel));
  return dumped(json);
}

}  // namespace weft::tool
