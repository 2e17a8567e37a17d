#include "weft/jit/binding.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "weft/ir/call/reports.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/arithmetic.hpp"
#include "weft/runtime/memory/contents_hash.hpp"
#include "weft/runtime/report_log.hpp"

namespace weft::detail {
namespace {

bool is_handle_of(const Parameter& parameter, const std::variant<Field, Symbol>& handle) {
  const auto identity = [](const auto& of) { return of.identity(); };
  return std::visit(identity, parameter.handle) == std::visit(identity, handle);
}

std::size_t position_among(const std::vector<Parameter>& parameters, const std::variant<Field, Symbol>& handle,
                           const KernelFunction& function) {
  const auto found =
      std::ranges::find_if(parameters, [&](const Parameter& parameter) { return is_handle_of(parameter, handle); });
  if (found != parameters.end()) return found - parameters.begin();
  const std::string name = std::visit([](const auto& of) { return of.name(); }, handle);
  const bool has_namesake = std::ranges::count(parameters, name, &Parameter::name) > 0;
  fail("kernel ", quote(function.name()), " has no parameter ", quote(name),
       has_namesake ? ", but another of that name; pass the handle that its formulas use" : "; leave it out");
}

/// Tells an array of a Simulation which of its elements the call is sure to set.
void note_stores(const Body& body, const Invocation& invocation, int field, ArrayStorage& storage) {
  for (const Store& store : body.stores) {
    const Place& place = body.places[store.place];
    const std::optional<Index> offset = fixed_offset(body, place);
    const std::optional<Index> component = fixed_component(body, place);
    if (place.field != field || !offset || !component || store.condition != no_node || body.index_list) continue;
    Box elements;
    bool is_dense = !body.has_dependent_range();
    for (int dimension = 0; dimension < offset->size(); ++dimension) {
      const int axis = kernel_axis(body.fields[field].field, dimension);
      elements.lower.push_back(invocation.cells.lower[axis] + (*offset)[dimension]);
      elements.upper.push_back(invocation.cells.upper[axis] + (*offset)[dimension]);
      is_dense = is_dense && body.ranges[axis].step == 1;
    }
    for (const std::int64_t index : *component) {
      elements.lower.push_back(index);
      elements.upper.push_back(index + 1);
    }
    if (is_dense) storage.note_written(elements);
  }
}

std::string describe_stray(const KernelFunction& function, const Box& cells, std::int64_t report) {
  return concat("in kernel ", quote(function.name()), ", ", describe_report(function.body(), cells, report));
}

}  // namespace

Binding::Binding(Kernel kernel, const std::vector<Argument>& arguments, const CallOptions& options, Calls calls)
    : kernel_(std::move(kernel)), body_(kernel_.function().body()), options_(options), calls_(calls) {
  const KernelFunction& function = kernel_.function();
  if (options.stream && function.target() == Target::Cpu) {
    fail("kernel ", quote(function.name()), " runs on the CPU, so it takes no 'stream'");
  }
  if (options.device && options.device->target() != function.target()) {
    fail("kernel ", quote(function.name()), " has the target ", function.target(), ", but its 'device' is ",
         *options.device);
  }
  const std::vector<Parameter> parameters = function.parameters();
  std::vector<const Argument*> given(parameters.size());
  for (const Argument& argument : arguments) {
    const std::size_t position = position_among(parameters, argument.parameter, function);
    if (std::exchange(given[position], &argument) != nullptr) {
      fail("parameter ", quote(parameters[position].name), " is given twice; pass it once");
    }
  }
  std::vector<Scalar> symbols;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] == nullptr) {
      fail("kernel ", quote(function.name()), " needs ", quote(parameters[i].name),
           ", but it was not given; add it to the call");
    }
    i < body_.fields.size() ? fields_.push_back(given[i]->value) : symbols.push_back(std::get<Scalar>(given[i]->value));
  }
  if (function.target() != Target::Cpu) gpu_.emplace(function, fields_, options);
  check(std::move(symbols));
}

Binding::Binding(const Binding& other)
    : kernel_(other.kernel_),
      body_(other.body_),
      options_(other.options_),
      calls_(other.calls_),
      fields_(other.fields_),
      gpu_(other.gpu_) {
  check(other.symbols_);
}

/// Changes nothing if it throws.
void Binding::check(std::vector<Scalar> symbols) {
  CallArguments arguments{.symbols = symbols, .box = options_.box};
  std::vector<HeldArray> arrays;
  std::vector<ListedView> views;
  bool may_change_unseen = false;
  const std::vector<bool> read_by_checks =
      body_.index_list ? structural_fields(body_) : std::vector<bool>(fields_.size());
  for (int field = 0; field < std::ssize(fields_); ++field) {
    const std::string& name = body_.fields[field].field.name();
    if (const auto* view = std::get_if<View>(&fields_[field])) {
      if (view->device() != device()) {
        fail("the view for ", quote(name), " is on ", view->device(),
             ", but the kernel runs on the CPU; copy it to an Array");
      }
      if (read_by_checks[field]) views.push_back({field, hash_of_view(field)});
      may_change_unseen = may_change_unseen || read_by_checks[field];
      arguments.buffers.push_back(view->buffer());
      continue;
    }
    ArrayStorage& storage = storage_of(std::get<Array>(fields_[field]));
    HeldArray& held = arrays.emplace_back(
        HeldArray{&storage, body_.fields[field].written ? Intent::read_write : Intent::read, field});
    if (read_by_checks[field]) {
      storage.notice_outside_writes();
      storage.acquire(Device::host(), Intent::read, name);
      held.stamp = storage.stamp();
      may_change_unseen = may_change_unseen || storage.is_exposed();
    }
    arguments.buffers.push_back(storage.buffer(device()));
  }
  std::vector<Array> downloads;
  if (gpu_) {
    arguments.on_host = [&](int field) {
      const auto* view = std::get_if<View>(&fields_[field]);
      const Array& array =
          view != nullptr ? downloads.emplace_back(gpu_->download(*view)) : std::get<Array>(fields_[field]);
      return storage_of(array).buffer(Device::host());
    };
  }
  if (body_.index_list) {
    arguments.version_of = [&](int field) {
      const auto* array = std::get_if<Array>(&fields_[field]);
      if (array == nullptr) return std::ranges::find(views, field, &ListedView::field)->hash;
      ArrayStorage& storage = storage_of(*array);
      return contents_hash({storage.buffer(Device::host()), storage.rank()}, !storage.foreign_memory());
    };
  }
  const LoadedKernel* row_checking =
      may_change_unseen && calls_ == Calls::many ? kernel_.cache_->row_checking(kernel_.function()) : nullptr;
  const KernelFunction& function = row_checking != nullptr ? row_checking->function : kernel_.function();
  const Executable& executable = row_checking != nullptr ? *row_checking->executable : kernel_.executable();
  CheckedCall call = check_call(function, std::move(arguments));
  call.invocation.device = device().number();
  std::shared_ptr<void> report = call.empty ? nullptr : watch(function, call.invocation);
  launch_ = call.empty ? nullptr : executable.prepare(call.invocation);
  row_checking_ = row_checking;
  invocation_ = std::move(call.invocation);
  arrays_ = std::move(arrays);
  views_ = std::move(views);
  report_ = std::move(report);
  symbols_ = std::move(symbols);
}

std::shared_ptr<void> Binding::watch(const KernelFunction& function, Invocation& invocation) const {
  const Body& body = function.body();
  if (body.complaints.empty()) return nullptr;
  const auto describe = [function, cells = invocation.cells](std::int64_t report) {
    return describe_stray(function, cells, report);
  };
  std::shared_ptr<void> report = gpu_ ? ReportLog::of_gpu_calls().open(body, invocation.cells, device(), describe)
                                      : std::make_shared<std::int64_t>(no_report);
  watch_cells(body, invocation.cells, report.get(), invocation);
  return report;
}

std::uint64_t Binding::hash_of_view(int field) const {
  if (gpu_) gpu_->wait();
  return contents_hash(std::get<View>(fields_[field]));
}

/// A kernel never runs on a list that has not been checked, unless it checks the rows itself. A list that is filled
/// between `bind` and the first call is still refused before anything is written.
void Binding::follow_lists() {
  const bool checks_itself = row_checking_ != nullptr && has_run_;
  for (const HeldArray& held : arrays_) {
    if (held.stamp) held.storage->notice_outside_writes(checks_itself ? std::optional(device()) : std::nullopt);
  }
  const auto has_changed = [&](const ListedView& view) { return hash_of_view(view.field) != view.hash; };
  if (!checks_itself && std::ranges::any_of(views_, has_changed)) check(symbols_);
}

void Binding::set(const Symbol& symbol, Scalar value) {
  const auto input = std::ranges::find_if(
      body_.inputs, [&](const Input& known) { return known.symbol && known.symbol->same_as(symbol); });
  if (input == body_.inputs.end()) position_among(kernel_.function().parameters(), symbol, kernel_.function());
  const auto position = static_cast<int>(input - body_.inputs.begin());
  const Scalar typed = symbol_value(symbol, input->type, value);
  if (structural_.empty()) structural_ = structural_inputs(body_);
  if (structural_[position]) {
    std::vector<Scalar> symbols = symbols_;
    symbols[position] = typed;
    check(std::move(symbols));
    return;
  }
  symbols_[position] = typed;
  if (launch_) launch_->set_scalar(position, typed);
}

void Binding::acquire_arrays() {
  const auto changed = [](const HeldArray& held) { return held.stamp && held.storage->written_since(*held.stamp); };
  if (std::ranges::any_of(arrays_, changed)) check(symbols_);
  for (const HeldArray& held : arrays_) held.storage->check(held.intent, body_.fields[held.field].field.name());
  const std::optional<void*> stream = gpu_ ? std::optional(gpu_->stream()) : std::nullopt;
  bool has_moved = false;
  for (const HeldArray& held : arrays_) {
    const Buffer memory = held.storage->acquire(device(), held.intent, body_.fields[held.field].field.name(), stream);
    if (held.intent != Intent::read && held.storage->watches_ghosts() && launch_)
      note_stores(body_, invocation_, held.field, *held.storage);
    has_moved = has_moved || memory.data != invocation_.buffers[held.field].data;
  }
  if (has_moved) check(symbols_);
}

void Binding::launch(std::span<Scalar> results, void* stream) const {
  launch_ ? launch_->run(results, stream) : set_identities(body_, results);
}

void Binding::launch_on_gpu(std::span<Scalar> results) {
  gpu_->run([this, &results] {
    acquire_arrays();
    launch(results, gpu_->stream());
    for (const HeldArray& held : arrays_) held.storage->finish(device(), held.intent, gpu_->stream());
  });
  // Borrowed memory gets its values when the last handle goes, and nothing can be thrown there.
  const auto is_returned_unseen = [](const HeldArray& held) {
    return held.intent != Intent::read && held.storage->is_borrowed();
  };
  if (std::ranges::any_of(arrays_, is_returned_unseen)) ReportLog::of_gpu_calls().wait_and_throw(gpu_->stream());
}

Results Binding::run() {
  const auto is_ready = [](const HeldArray& held) {
    return held.storage->ready_on_host(held.intent) && !(held.stamp && held.storage->written_since(*held.stamp));
  };
  if (body_.index_list && calls_ == Calls::many) follow_lists();
  Results results;
  const std::span<Scalar> raw = body_.reductions.empty() ? std::span<Scalar>() : results.receive(kernel_.function());
  if (gpu_) {
    launch_on_gpu(raw);
  } else {
    if (!std::ranges::all_of(arrays_, is_ready)) acquire_arrays();
    launch(raw, nullptr);
  }
  has_run_ = true;
  if (gpu_ && !raw.empty()) ReportLog::of_gpu_calls().throw_reported();
  if (!gpu_ && report_) {
    const std::int64_t report = std::atomic_ref(*static_cast<std::int64_t*>(report_.get())).exchange(no_report);
    if (report != no_report) fail(describe_stray(running(), invocation_.cells, report));
  }
  return results;
}

}  // namespace weft::detail
