#include "tools/weft/execute/records.hpp"

#include <algorithm>

#include "tools/weft/execute/plot.hpp"
#include "tools/weft/modules/modules.hpp"
#include "tools/weft/outputs.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::tool {

Box whole_elements(Job& job, const Field& field) {
  Box elements = detail::storage_of(job.array(field)).layout().interior();
  if (const Simulation* simulation = job.simulation(); simulation != nullptr && !has_rows(field)) {
    const Box& cells = simulation->plan().fields[simulation->plan().number_of(field)].interior;
    std::ranges::copy(cells.lower, elements.lower.begin());
    std::ranges::copy(cells.upper, elements.upper.begin());
  }
  return elements;
}

Records::Records(Job& job, const Request& request) : job_(job), request_(request), simulation_(job.simulation()) {
  for (const std::string& setting : request.saves) {
    const auto [name, path] = split_setting(setting, "NAME=FILE.npy after --save");
    saves_.emplace_back(field_named(name), path);
    if (job.array(saves_.back().first).dtype() == bf16)
      fail("NumPy has no 'bf16', so ", quote(name), " cannot be saved");
  }
  for (const std::string& setting : request.series) {
    const auto [names, path] = split_series(setting);
    std::vector<Field>& fields = series_.emplace_back(std::vector<Field>(), path).first;
    for (const std::string& name : names) fields.push_back(field_named(name));
  }
  for (const std::string& setting : request.pictures) add_picture(setting);
  for (const std::string& wish : request.plots) {
    if (is_shared()) fail("--plot needs the whole field in one process; under 'mpirun', use --picture");
    const PlotRequest wanted(wish);
    const Field field = field_named(wanted.name);
    static_cast<void>(wanted.slice_of(whole_elements(job, field), field.rank()));
  }
  for (const auto& [is_wanted, flag] : {std::pair{!series_.empty(), "--series"},
                                        {!pictures_.empty(), "--picture"},
                                        {!request.checkpoint.empty(), "--checkpoint"},
                                        {!saves_.empty() && is_shared(), "--save among ranks"}}) {
    if (is_wanted) files_for(flag);
  }
  if (request.every && series_.empty() && pictures_.empty() && request.checkpoint.empty())
    fail("--every says how often --series, --picture and --checkpoint write, but none of them is given");
}

Field Records::field_named(const std::string& name) const {
  std::vector<std::string> names;
  for (const auto& [field, written] : job_.fields()) {
    if (field.name() == name) return field;
    names.push_back(field.name());
  }
  fail("there is no array for ", detail::text::excerpt(name), detail::text::choices(name, names));
}

void Records::add_picture(const std::string& setting) {
  const auto [wish, path] = split_setting(setting, "NAME=FILE.png or 'NAME[SLICE]=FILE.png' after --picture");
  const PlotRequest wanted(wish);
  const Field field = field_named(wanted.name);
  const Box slice = wanted.slice_of(whole_elements(job_, field), field.rank());
  const std::vector<int> along = wanted.free_dimensions();
  if (along.size() != 2 || along[1] >= field.rank())
    fail("a picture runs along two axes of a field, but ", quote(wish), " does not; --plot also draws a line");
  io::PictureOptions options{.across = along[0], .up = along[1]};
  for (int d = 0; d < slice.rank(); ++d) {
    if (d < field.rank() && d != along[0] && d != along[1]) options.at.push_back(slice.lower[d]);
    if (d >= field.rank() && !wanted.subscripts.empty()) options.component.push_back(slice.lower[d]);
  }
  pictures_.push_back({field, path, options});
}

void Records::save_frames(bool with_pictures) {
  const bool is_new = simulation_ == nullptr || std::exchange(framed_step_, simulation_->step()) != simulation_->step();
  if (is_new) {
    for (const auto& [fields, path] : series_) files_for("--series").save_frame(path, *simulation_, fields);
  }
  if (!with_pictures || (!is_new && request_.every)) return;
  for (const auto& [field, path, options] : pictures_) {
    if (simulation_ == nullptr) {
      files_for("--picture").save_png(path, job_.array(field), options);
    } else {
      files_for("--picture")
          .save_png(request_.every ? path_at_step(path, simulation_->step()) : path, *simulation_, field, options);
    }
  }
}

void Records::at_start() {
  if (simulation_ != nullptr && simulation_->step() == 0) save_frames(request_.every.has_value());
}

void Records::on_the_way() {
  if (!request_.checkpoint.empty() && std::exchange(saved_step_, simulation_->step()) != simulation_->step())
    files_for("--checkpoint").save_checkpoint(request_.checkpoint, *simulation_);
  save_frames(true);
}

std::string Records::at_end() {
  for (const auto& [field, path] : saves_) {
    if (is_shared()) {
      files_for("--save").save_npy(path, *simulation_, field);
    } else {
      save_npy(path, job_.array(field));
    }
  }
  on_the_way();
  std::string plots;
  for (const std::string& wish : request_.plots) {
    const PlotRequest wanted(wish);
    const Array array = job_.array(field_named(wanted.name));
    const detail::Hold hold = detail::hold_of(array, detail::Intent::read);
    const Buffer buffer = hold.view().buffer();
    plots += plot(wanted.name, buffer, wanted.slice_of(buffer.interior(), array.rank()));
  }
  return plots;
}

}  // namespace weft::tool
