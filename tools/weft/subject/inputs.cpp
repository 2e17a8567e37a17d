#include "tools/weft/subject/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "tools/weft/subject/integer_division.hpp"
#include "tools/weft/subject/table_file.hpp"
#include "weft/dsl/text/grid_size.hpp"
#include "weft/ir/core/float_range.hpp"
#include "weft/ir/formula/expr_node.hpp"
#include "weft/ir/program/statement_node.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::tool {
namespace {

bool names_a_file(const std::string& value) {
  std::error_code ignored;
  const bool like_a_path = value.starts_with('/') || value.starts_with("./") || value.starts_with("../");
  const std::string ending = std::filesystem::path(value).extension();
  const bool has_ending = ending.size() > 1 && std::isalpha(static_cast<unsigned char>(ending[1])) != 0;
  // Formulas such as `1.e3` and `Random(2, 1).uniform()` have endings too.
  const bool like_a_name =
      has_ending && value.find('(') == std::string::npos && std::isalpha(static_cast<unsigned char>(value[0])) != 0;
  return like_a_path || like_a_name || ending == ".npy" || ending == ".npz" || is_table_file(value) ||
         (has_ending && std::filesystem::exists(value, ignored));
}

/// The library lets a symbol's value fade to 0, as data does, but the tool's values are typed in.
void check_literal(const Symbol& symbol, DType dtype, Scalar value) {
  if (!detail::is_lost_in(dtype, value)) return;
  fail("symbol ", quote(symbol.name()), " is of type ", dtype, ", in which ", value, " would become ",
       value.cast(dtype), "; give the symbol a wider type, or scale the problem");
}

/// The names that a table's heading may give the axes.
std::vector<std::vector<std::string>> axis_columns(std::int64_t rank) {
  std::vector<std::vector<std::string>> columns{{"x", "i", "ix"}, {"y", "j", "iy"}, {"z", "k", "iz"}};
  columns.resize(rank);
  return columns;
}

Array rows_in_table(const std::string& path, const Field& field, DType dtype) {
  const Index& components = field.options().components;
  std::vector<std::vector<std::string>> columns(components.product());
  if (components.empty()) columns[0] = {field.name()};
  if (field.kind() == FieldKind::index_list) columns = axis_columns(components.product());
  const std::vector<std::vector<double>> rows = read_table(path, columns);

  const Array array({std::ssize(rows)}, {dtype, components});
  const detail::Hold hold = detail::hold_of(array, detail::Intent::overwrite);
  const Buffer buffer = hold.view().buffer();
  const std::vector<Index> places = detail::components_of(field);
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    for (std::size_t column = 0; column < places.size(); ++column) {
      const Scalar number = rows[row][column];
      const std::optional<Scalar> value = number.fitted(dtype);
      constexpr double largest_exact = 0x1p53;
      if (!value || detail::is_lost_in(dtype, number) ||
          (!is_float(dtype) && std::abs(rows[row][column]) >= largest_exact))
        fail("row ", row + 1, " of its numbers has ", number, ", which cannot be read as ", dtype);
      Index element{row};
      for (const std::int64_t index : places[column]) element.push_back(index);
      const std::uint64_t bits = value->bits();
      std::memcpy(buffer.address(element), &bits, size_of(dtype));
    }
  }
  return array;
}

Positions positions_in(const DataFile& file, const Points& points) {
  const std::string& name = points.name();
  std::optional<Array> array;
  try {
    if (is_table_file(file.path)) return read_table(file.path, axis_columns(points.rank()));
    detail::NpyReader reader(file.path, {file.array.empty() ? name : file.array, !file.array.empty()});
    array = detail::read_array(reader, {.dtype = f64});
  } catch (const Error& error) {
    fail("cannot read ", quote(file.path), " into the points ", quote(name), ": ", error.what());
  }
  if (array->rank() != 2)
    fail("the points ", quote(name), " need a row for each position, but ", quote(file.path), " has the shape ",
         array->shape());
  const auto elements = array->read<double>();
  Positions positions(array->shape()[0]);
  for (std::int64_t row = 0; row < std::ssize(positions); ++row) {
    for (int axis = 0; axis < array->shape()[1]; ++axis) positions[row].push_back(elements(row, axis));
  }
  return positions;
}

}  // namespace

std::optional<DataFile> data_file_in(const std::string& value) {
  constexpr std::string_view mark = ".npz:";
  std::error_code ignored;
  if (const std::size_t at = value.find(mark); at != std::string::npos && !std::filesystem::exists(value, ignored)) {
    return DataFile{value.substr(0, at + mark.size() - 1), value.substr(at + mark.size())};
  }
  return names_a_file(value) ? std::optional(DataFile{value}) : std::nullopt;
}

Inputs::File Inputs::open(const Field& field, const DataFile& given, const Script& script) {
  if (is_table_file(given.path)) {
    if (has_rows(field)) return {field, given, {}, nullptr};
    fail("a table of text such as ", quote(given.path), " is for points and lists; give field ", quote(field.name()),
         " a .npy file");
  }
  detail::NpzChoice choice{given.array.empty() ? field.name() : given.array, !given.array.empty()};
  for (const Field& other : script.fields) choice.others.push_back(other.name());
  std::shared_ptr<detail::NpyReader> reader;
  try {
    reader = std::make_shared<detail::NpyReader>(given.path, choice);
  } catch (const Error& error) {
    fail("cannot read ", quote(given.path), ": ", error.what());
  }
  const Index& extents = reader->header().extents;
  const Index& components = field.options().components;
  Index shape;
  for (int axis = 0; axis < std::min(field.rank(), extents.size()); ++axis) shape.push_back(extents[axis]);
  if (shape.size() != field.rank() ||
      !std::equal(extents.begin() + field.rank(), extents.end(), components.begin(), components.end())) {
    fail("field ", quote(field.name()), " has ", field.rank(), " axes",
         components.empty() ? "" : concat(" and then the components ", components), ", but ", quote(given.path),
         " has the shape ", extents);
  }
  return {field, given, shape, reader};
}

Inputs::Inputs(const Subject& subject, const std::vector<std::string>& settings, std::int64_t ghost) : ghost_(ghost) {
  const Script& script = subject.script();
  std::vector<std::string> declared;
  declared.reserve(script.fields.size() + script.symbols.size() + script.point_sets.size());
  for (const Field& field : script.fields) declared.push_back(field.name());
  for (const Symbol& symbol : script.symbols) declared.push_back(symbol.name());
  for (const Points& points : script.point_sets) declared.push_back(points.name());

  for (const std::string& setting : settings) {
    const auto [name, given] = split_setting(setting, "NAME=FILE.npy, NAME=NUMBER or NAME=FORMULA");
    if (std::ranges::count(declared, name) == 0) {
      fail("there is no field or symbol ", detail::text::excerpt(name), detail::text::choices(name, declared));
    }
    if (std::ranges::count(names_, name) > 0) fail(quote(name), " is given twice");
    names_.push_back(name);
    const auto field = std::ranges::find(script.fields, name, &Field::name);
    const std::optional<DataFile> file = data_file_in(given);
    if (std::ranges::count(script.point_sets, name, &Points::name) > 0) {
      positions_.emplace_back(script.points(name), file ? positions_in(*file, script.points(name))
                                                        : detail::text::as<Positions>(subject.evaluate(name, given)));
    } else if (field == script.fields.end()) {
      if (file) fail(quote(name), " is a symbol, so it takes a number, not the file ", quote(given));
      values_.emplace_back(script.symbol(name), detail::text::as<Scalar>(subject.evaluate(name, given)));
    } else if (file) {
      files_.push_back(open(*field, *file, script));
    } else if (field->kind() == FieldKind::index_list) {
      fail("the index list ", quote(name), " takes a .npy or .csv file with a row for each cell, not ",
           detail::text::excerpt(given));
    } else {
      formulas_.push_back({*field, detail::text::as<Expr>(subject.evaluate(name, given)), given});
    }
  }
  for (const auto& preset : script.values) {
    if (std::ranges::count(names_, preset.first.name()) == 0) values_.push_back(preset);
  }
  for (const auto& preset : script.positions) {
    if (std::ranges::count(names_, preset.first.name()) == 0) positions_.push_back(preset);
  }
  for (const auto& [symbol, number] : values_) check_literal(symbol, symbol.dtype().value_or(f64), number);
}

std::optional<Array> Inputs::array(const Field& field, DType dtype) const {
  const auto file = std::ranges::find(files_, field, &File::field);
  if (file == files_.end()) return std::nullopt;
  if (file->array) return file->array;
  try {
    const Index& origin = field.options().origin;
    const NpyOptions options{.component_axes = field.options().components.size(),
                             .ghost = field.kind() == FieldKind::plain ? ghost_ : 0,
                             .origin = origin.empty() ? PerAxis() : PerAxis(origin),
                             .dtype = dtype};
    file->array =
        file->reader ? detail::read_array(*file->reader, options) : rows_in_table(file->name.path, field, dtype);
  } catch (const Error& error) {
    fail("cannot read ", quote(file->name.path), " into field ", quote(field.name()), ": ", error.what());
  }
  return file->array;
}

Lists Inputs::lists(DType usual_type) const {
  Lists found;
  for (const File& file : files_) {
    if (has_rows(file.field))
      found.emplace_back(file.field, *array(file.field, file.field.options().dtype.value_or(usual_type)));
  }
  return found;
}

std::optional<DataFile> Inputs::file(const Field& field) const {
  const auto found = std::ranges::find(files_, field, &File::field);
  return found == files_.end() ? std::nullopt : std::optional(found->name);
}

std::optional<Expr> Inputs::formula(const Field& field, DType dtype) const {
  const auto found = std::ranges::find(formulas_, field, &Formula::field);
  if (found == formulas_.end()) return std::nullopt;
  if (integer_division_ends_in_float(found->value, dtype)) {
    fail("the value ", detail::text::excerpt(found->text), " of ", quote(field.name()),
         " divides integers, which drops the fraction, and makes a float of the result; for a fraction, give one side ",
         "of the '/' a decimal point or a cast(f64, ...), and to round down, write floor_div(a, b)");
  }
  return found->value;
}

std::optional<Scalar> Inputs::value(const Symbol& symbol, DType dtype) const {
  const auto found = std::ranges::find_if(values_, [&](const auto& entry) { return entry.first.same_as(symbol); });
  if (found == values_.end()) return std::nullopt;
  check_literal(symbol, dtype, found->second);
  return found->second;
}

std::optional<Index> Inputs::size(const Subject& subject) const {
  // What a kernel uses only by `at` may have any shape, so it has a say only where nothing else does.
  std::vector<File> by_offset = files_;
  if (const std::optional<KernelFunction>& kernel = subject.script().kernel) {
    for (const detail::FieldUse& use : kernel->body().fields) {
      if (!use.by_offset) std::erase_if(by_offset, [&](const File& file) { return file.field == use.field; });
    }
  }
  const std::optional<Index> size = size_among(subject, by_offset);
  return size ? size : size_among(subject, files_);
}

std::optional<Index> Inputs::size_among(const Subject& subject, const std::vector<File>& files) {
  std::vector<detail::text::KnownShape> shapes;
  shapes.reserve(files.size());
  for (const File& file : files) shapes.push_back({file.field, file.shape, quote(file.name.path)});
  return detail::text::grid_size(subject.script(), shapes, subject.given_size(), "--size");
}

void Inputs::check_used(std::vector<std::string> names) const {
  for (const auto& [field, formula, text] : formulas_) {
    for (const Expr& part : detail::post_order({&formula, 1})) {
      if (const auto* symbol = std::get_if<Symbol>(&part.node().payload)) names.push_back(symbol->name());
    }
  }
  for (const std::string& name : names_) {
    if (std::ranges::count(names, name) == 0)
      fail(quote(name), " is declared, but it is no input, so it takes no value");
  }
}

}  // namespace weft::tool
