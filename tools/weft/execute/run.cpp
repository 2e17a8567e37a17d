#include <algorithm>
#include <filesystem>
#include <iostream>

#include "tools/weft/execute/job.hpp"
#include "tools/weft/execute/plot.hpp"
#include "tools/weft/json.hpp"
#include "weft/ir/program/statement_node.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::tool {
namespace {

Field field_of_job(const Job& job, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& [field, written] : job.fields()) {
    if (field.name() == name) return field;
    names.push_back(field.name());
  }
  fail("there is no array for ", detail::text::excerpt(name), detail::text::choices(name, names));
}

FieldSummary summary_of(const std::string& name, const Array& array) {
  const detail::Hold hold = detail::hold_of(array, detail::Intent::read);
  const Buffer buffer = hold.view().buffer();
  // With the components as axes, one small kernel serves however many there are.
  const bool as_axes = buffer.dimensions() <= limits::axes;
  const Field field("values", as_axes ? buffer.dimensions() : array.rank(),
                    {.dtype = array.dtype(), .components = as_axes ? Index{} : array.components()});
  const DType type = array.dtype() == boolean ? u8 : detail::loaded_type(array.dtype());
  const Symbol lowest("lowest", type), highest("highest", type);
  std::optional<Expr> least, most;
  for (const Index& component : detail::components_of(field)) {
    const Expr value = cast(type, detail::element_of(field, Index::filled(field.rank(), 0), component));
    least = min(least.value_or(value), value);
    most = max(most.value_or(value), value);
  }
  const Results found =
      compile(create_kernel({set_min(lowest, *least), set_max(highest, *most)}))({{field, View(buffer, field.rank())}});
  return {name, array.dtype(), buffer.interior().shape(), found.scalar(lowest), found.scalar(highest)};
}

std::string report_text(const RunReport& report) {
  std::string text;
  for (const FieldSummary& field : report.fields) {
    text += concat(field.name, ": ", field.dtype, ' ', field.shape);
    text += field.shape.product() == 0 ? "\n" : concat(", from ", field.lowest, " to ", field.highest, '\n');
  }
  for (const auto& [name, value] : report.results) text += concat(name, " = ", value, '\n');
  return text;
}

}  // namespace

std::string run(const Request& request, const Source& source) {
  if (request.json && !request.plots.empty()) fail("--plot prints a picture, so it does not go with --json");
  const Subject subject(request, source);
  const std::unique_ptr<Job> job = Job::make(subject, request, Job::Purpose::results);

  // A slip in what is to be kept shows before a long run, not after it.
  std::vector<std::pair<Field, std::string>> saves;
  for (const std::string& setting : request.saves) {
    const auto [name, path] = split_setting(setting, "NAME=FILE.npy after --save");
    if (const std::string ending = std::filesystem::path(path).extension(); !ending.empty() && ending != ".npy") {
      fail("--save writes NumPy's format, so the name must end in .npy, but is ", quote(path));
    }
    saves.emplace_back(field_of_job(*job, name), path);
    if (job->array(saves.back().first).dtype() == bf16)
      fail("NumPy has no 'bf16', so ", quote(name), " cannot be saved");
  }
  const auto plots = [&](bool drawn) {
    std::string text;
    for (const std::string& wish : request.plots) {
      const PlotRequest wanted(wish);
      const Array array = job->array(field_of_job(*job, wanted.name));
      const detail::Hold hold = detail::hold_of(array, detail::Intent::read);
      const Box slice = wanted.slice_of(hold.view().buffer(), array.rank());
      if (drawn) text += plot(wanted.name, hold.view().buffer(), slice);
    }
    return text;
  };
  plots(false);

  job->start();
  if (job->cells() == 0) std::cerr << "note: no cell is computed at the size " << size_text(job->size()) << '\n';
  for (const auto& [field, path] : saves) save_npy(path, job->array(field));
  RunReport report{job->results(), {}};
  for (const auto& [field, written] : job->fields()) {
    if (written) report.fields.push_back(summary_of(field.name(), job->array(field)));
  }
  return request.json ? json_of(report) : report_text(report) + plots(true);
}

}  // namespace weft::tool
