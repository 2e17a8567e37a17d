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

}  // namespace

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
  return dumped(json);
}

std::string json_of(const BenchReport& report) {
  Json json = timing_of(report.timing);
  json["roofline"] = {{"bytes_per_second", report.roof.bytes_per_second},
                      {"flops_per_second", report.roof.flops_per_second},
                      {"dtype", concat(report.roof.dtype)},
                      {"bound", report.memory_bound() ? "memory" : "compute"},
                      {"fraction", report.fraction()}};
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
  return dumped(json);
}

}  // namespace weft::tool
