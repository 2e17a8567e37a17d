// The functions of weft.h: they check what C cannot, and turn exceptions into a status.
#include "weft/weft.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "weft/bindings/c/descriptors.hpp"
#include "weft/bindings/c/handles.hpp"
#include "weft/dsl/text/grid_size.hpp"
#include "weft/dsl/text/remedies.hpp"
#include "weft/ir/core/float_mode.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"

namespace weft::detail::c_api {
namespace {

thread_local std::string last_message;
thread_local const char* last_error = "";

void note_failure(const char* message) noexcept {
  try {
    last_error = (last_message = text::in_the_bindings_words(message)).c_str();
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
  }
}

template <class Work>
int status_of(const Work& work) noexcept {
  // Fortran codes often trap on overflow and NaN, which a compiler meets in its daily work.
  const FloatModeScope without_traps(false);
  try {
    work();
    return WEFT_OK;
  } catch (const std::bad_alloc&) {
    note_failure("out of memory");
  } catch (const std::exception& exception) {
    note_failure(exception.what());
  } catch (...) {
    note_failure("something that is no std::exception was thrown");
  }
  return WEFT_FAILED;
}

template <class Work>
int with_instance(weft_simulation simulation, const Work& work) noexcept {
  return status_of([&] { work(*InstanceInUse(simulation.id)); });
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail("the argument ", quote(name), " is a null pointer");
  return pointer;
}

std::string_view text_or_none(const char* text) { return text != nullptr ? text : ""; }

template <class Read>
int load_with(weft_simulation* simulation, const weft_load_options* options, const Read& read) noexcept {
  return status_of([&] {
    *required(simulation, "simulation") = {};
    const weft_load_options how = options != nullptr ? *options : weft_load_options{};
    simulation->id = new_handle(load_instance(read(), text_or_none(how.extra), text_or_none(how.device), how.stream));
  });
}

Index index_from(const std::int64_t* entries, int count) {
  Index index;
  for (int axis = 0; axis < count; ++axis) index.push_back(entries[axis]);
  return index;
}

Device device_of_memory(const Instance& instance, const Field& field, int flags, int allowed) {
  if ((flags & ~allowed) != 0)
    fail("the 'flags' for ", quote(field.name()), " are ", flags, ", which has no meaning here");
  if ((flags & WEFT_ON_GPU) == 0) return Device::host();
  if (instance.device().is_host()) {
    fail("the memory for ", quote(field.name()),
         " is to be on a GPU, but the simulation runs on the CPU; load it with that GPU as its 'device'");
  }
  return instance.device();
}

void check_count(std::string_view what, std::int64_t count) {
  if (count < 0 || count > limits::coordinate)
    fail(quote(what), " must be from 0 to ", limits::coordinate, ", but is ", count);
}

int set_symbol(weft_simulation simulation, const char* symbol, Scalar value) noexcept {
  return with_instance(simulation, [&](Instance& instance) {
    instance.set(instance.script().symbol(required(symbol, "symbol")), value);
  });
}

template <class T>
int get_symbol(weft_simulation simulation, const char* name, T* result) noexcept {
  return with_instance(simulation, [&](const Instance& instance) {
    const Symbol symbol = instance.script().symbol(required(name, "symbol"));
    const std::optional<Scalar> value = instance.get(symbol);
    if (!value) refuse_without_value(symbol);
    const std::optional<Scalar> fitted = value->fitted(dtype_of<T>);
    if (!fitted) fail("symbol ", quote(symbol.name()), " is ", *value, ", which ", dtype_of<T>, " cannot hold");
    *required(result, "value") = fitted->template as<T>();
  });
}

weft_declaration declaration_of(const Instance& instance, const Field& field) {
  const FieldOptions& options = field.options();
  const bool is_list = field.kind() == FieldKind::index_list || field.kind() == FieldKind::per_index;
  const Grid* grid = text::is_on_grid(field) ? instance.grid() : nullptr;
  weft_declaration result{.kind = is_list ? WEFT_LIST : WEFT_FIELD,
                          .dtype = dtype_code(instance.type_of(field)),
                          .axes = field.rank(),
                          .is_sized = grid != nullptr || !options.shape.empty()};
  std::ranges::copy(options.origin, result.origin);
  for (int dimension = 0; grid != nullptr && dimension < field.rank(); ++dimension) {
    const int axis = kernel_axis(field, dimension);
    if (axis < grid->rank()) result.origin[dimension] = grid->part().lower[axis];
  }
  return result;
}

weft_declaration declaration_of(const Instance& instance, std::string_view name) {
  std::vector<std::string> names;
  for (const Field& field : instance.script().fields) {
    if (names.emplace_back(field.name()) == name) return declaration_of(instance, field);
  }
  for (const Symbol& symbol : instance.script().symbols) {
    if (names.emplace_back(symbol.name()) != name) continue;
    // A logical reduction makes an untyped symbol boolean.
    const std::optional<Scalar> value = instance.get(symbol);
    return {.kind = WEFT_SYMBOL, .dtype = dtype_code(value ? value->dtype() : instance.type_of(symbol))};
  }
  for (const Points& points : instance.script().point_sets) {
    if (names.emplace_back(points.name()) == name)
      return {.kind = WEFT_POINTS, .dtype = WEFT_F64, .axes = points.rank()};
  }
  fail("the text declares no ", text::excerpt(name), text::choices(name, names));
}

}  // namespace

extern "C" {

const char* weft_error() { return last_error; }

int weft_load(weft_simulation* simulation, const char* path, const weft_load_options* options) {
  return load_with(simulation, options, [&] { return text::read_source(required(path, "path")); });
}

int weft_parse(weft_simulation* simulation, const char* text, const weft_load_options* options) {
  return load_with(simulation, options,
                   [&] { return text::Source{"text", {text, strnlen(required(text, "text"), text::most_bytes + 1)}}; });
}

int weft_free(weft_simulation simulation) {
  return status_of([&] {
    if (simulation.id != 0) free_handle(simulation.id);
  });
}

int weft_set_grid(weft_simulation simulation, int axes, const int64_t* cells, const double* spacing,
                  const double* origin) {
  return with_instance(simulation, [&](Instance& instance) {
    if (axes < 1 || axes > limits::axes) fail("a grid has from 1 to ", limits::axes, " axes, but was given ", axes);
    GridOptions options = instance.script().grid;
    if (spacing != nullptr) options.spacing.assign(spacing, spacing + axes);
    if (origin != nullptr) options.origin.assign(origin, origin + axes);
    instance.set_grid(index_from(required(cells, "cells"), axes), options);
  });
}

int weft_distribute(weft_simulation simulation, int communicator, const weft_box* part) {
  return with_instance(simulation, [&](Instance& instance) {
    const int axes = instance.grid() != nullptr ? instance.grid()->rank() : 0;
    std::optional<Box> cells;
    if (part != nullptr) cells = Box{index_from(part->lower, axes), index_from(part->upper, axes)};
    instance.distribute(communicator, cells);
  });
}

int weft_bind(weft_simulation simulation, const char* field, const weft_array* array, int flags) {
  return with_instance(simulation, [&](Instance& instance) {
    const Field target = instance.script().field(required(field, "field"));
    const DType dtype = instance.type_of(target);
    const Device device = device_of_memory(instance, target, flags, WEFT_ON_GPU | WEFT_READ_ONLY);
    instance.bind(target, view_from(*required(array, "array"), target, dtype, device, (flags & WEFT_READ_ONLY) != 0));
  });
}

int weft_acquire(weft_simulation simulation, const char* field, weft_array* array, int flags) {
  return with_instance(simulation, [&](Instance& instance) {
    const Field source = instance.script().field(required(field, "field"));
    weft_array& result = *required(array, "array");
    result = descriptor_of(instance.acquire(source, device_of_memory(instance, source, flags, WEFT_ON_GPU)));
  });
}

int weft_release(weft_simulation simulation, const char* field) {
  return with_instance(
      simulation, [&](Instance& instance) { instance.release(instance.script().field(required(field, "field"))); });
}

int weft_set_points(weft_simulation simulation, const char* points, int64_t count, int axes, const double* positions) {
  return with_instance(simulation, [&](Instance& instance) {
    const Points target = instance.script().points(required(points, "points"));
    if (axes != target.rank())
      fail("the points ", quote(target.name()), " have ", target.rank(), " axes, but their positions have ", axes);
    check_count("count", count);
    Positions rows(count);
    for (std::vector<double>& row : rows) {
      row.assign(positions, required(positions, "positions") + axes);
      positions += axes;
    }
    instance.place(target, std::move(rows));
  });
}

int weft_set_f64(weft_simulation simulation, const char* symbol, double value) {
  return set_symbol(simulation, symbol, value);
}
int weft_set_i64(weft_simulation simulation, const char* symbol, int64_t value) {
  return set_symbol(simulation, symbol, value);
}
int weft_set_u64(weft_simulation simulation, const char* symbol, uint64_t value) {
  return set_symbol(simulation, symbol, value);
}
int weft_get_f64(weft_simulation simulation, const char* symbol, double* value) {
  return get_symbol(simulation, symbol, value);
}
int weft_get_i64(weft_simulation simulation, const char* symbol, int64_t* value) {
  return get_symbol(simulation, symbol, value);
}
int weft_get_u64(weft_simulation simulation, const char* symbol, uint64_t* value) {
  return get_symbol(simulation, symbol, value);
}

int weft_run(weft_simulation simulation, int64_t steps, const weft_run_options* options) {
  return with_instance(simulation, [&](Instance& instance) {
    const weft_run_options how = options != nullptr ? *options : weft_run_options{};
    check_count("steps", steps);
    if (!(how.seconds >= 0)) fail("'seconds' must be positive, or 0 for no limit, but is ", how.seconds);
    instance.run(steps, {text_or_none(how.until), how.seconds, how.check_finite != 0});
  });
}

int weft_set_step(weft_simulation simulation, int64_t step) {
  return with_instance(simulation, [&](Instance& instance) {
    check_count("step", step);
    instance.set_step(step);
  });
}

int weft_inquire(weft_simulation simulation, weft_state* state) {
  return with_instance(simulation, [&](const Instance& instance) {
    *required(state, "state") = {.step = instance.step()};
    concat(instance.device()).copy(state->device, sizeof(state->device) - 1);
    if (const Grid* grid = instance.grid()) {
      state->axes = grid->rank();
      std::ranges::copy(grid->part().lower, state->part.lower);
      std::ranges::copy(grid->part().upper, state->part.upper);
    }
  });
}

int weft_describe(weft_simulation simulation, const char* name, weft_declaration* declaration) {
  return with_instance(simulation, [&](const Instance& instance) {
    *required(declaration, "declaration") = declaration_of(instance, required(name, "name"));
  });
}

}  // extern "C"
}  // namespace weft::detail::c_api
