#include "tools/weft/execute/run.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include "tools/weft/execute/program_job.hpp"
#include "tools/weft/execute/progress_line.hpp"
#include "tools/weft/execute/records.hpp"
#include "tools/weft/json.hpp"
#include "weft/ir/formula/expr_node.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/ir/program/statement_node.hpp"
#include "weft/runtime/array_storage.hpp"
#include "weft/runtime/peers/peers.hpp"

namespace weft::tool {
namespace {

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

FieldSummary summary_over_ranks(Job& job, const Field& field) {
  FieldSummary summary = summary_of(field.name(), job.array(field));
  summary.shape = whole_elements(job, field).shape();
  if (job.simulation() == nullptr) return summary;
  detail::Peers& peers = detail::peers_of(job.simulation()->grid());
  peers.together([&] {
    const auto join = [&](Scalar& own, double sign) {
      for (const Scalar other : peers.gather(own)) {
        if (std::isnan(other.as<double>()) || sign * other.as<double>() > sign * own.as<double>()) own = other;
      }
    };
    join(summary.lowest, -1);
    join(summary.highest, 1);
  });
  return summary;
}

bool varies_by_cell(const Expr& formula) {
  return std::ranges::any_of(detail::post_order({&formula, 1}), [](const Expr& expr) {
    const detail::ExprNode& node = expr.node();
    return node.op == detail::Op::coord || std::holds_alternative<detail::Physical>(node.payload) ||
           (node.op == detail::Op::load && !node.as<detail::LoadOf>().absolute);
  });
}

std::string name_in(const std::string& setting) { return setting.substr(0, setting.find('=')); }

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

Run::Run(const Request& request, const Source& source)
    : origin_(request),
      text_(source.text),
      subject_(std::make_unique<Subject>(request, source)),
      job_(Job::make(*subject_, request, Job::Purpose::results)) {}

std::string Run::advance(const Request& request, const volatile std::sig_atomic_t* interrupt) {
  Records records(*job_, request);
  auto* program = dynamic_cast<ProgramJob*>(job_.get());
  if (program != nullptr && request.until.empty()) program->check_room_for(request.steps.value_or(1));
  records.at_start();
  RunReport report;
  if (program != nullptr) {
    Simulation& simulation = *program->simulation();
    RunOptions options = program->run_options(request);
    options.every = request.every.value_or(1);
    if (request.every) options.callback = [&](Simulation& /*now*/) { records.on_the_way(); };
    try {
      ProgressLine progress(request.progress, interrupt);
      options.progress = progress.stream();
      simulation.run(request.steps.value_or(1), options);
    } catch (const Interrupted&) {
      std::cerr << "\ninterrupted after step " << simulation.step() << "; ':step' goes on\n";
      return "";
    }
    report.step = simulation.step();
  } else {
    job_->start();
  }
  if (job_->cells() == 0) std::cerr << "note: no cell is computed at the size " << size_text(size()) << '\n';
  const std::string plots = records.at_end();
  report.results = job_->results();
  for (const auto& [field, written] : job_->fields()) {
    if (written) report.fields.push_back(summary_over_ranks(*job_, field));
  }
  if (request.json) return json_of(report);
  const bool goes_on = request.command == "step" || !request.restart.empty();
  return (goes_on ? concat("after step ", *report.step, '\n') : "") + report_text(report) + plots;
}

void Run::follow(const Source& source, const Request& changes) {
  std::vector<std::string> inputs = origin_.inputs;
  std::erase_if(inputs,
                [&](const std::string& old) { return std::ranges::count(changes.inputs, name_in(old), name_in) > 0; });
  if (source.text != text_) rebuild(source, inputs, changes.inputs);
  dynamic_cast<ProgramJob&>(*job_).assign(changes);
  inputs.insert(inputs.end(), changes.inputs.begin(), changes.inputs.end());
  origin_.inputs = std::move(inputs);
}

void Run::rebuild(const Source& source, std::vector<std::string> old_inputs,
                  const std::vector<std::string>& new_inputs) {
  Request request{.options = origin_.options, .device = origin_.device};
  auto subject = std::make_unique<Subject>(request, source);
  const Script& script = subject->script();
  if (!script.program || subject->rank() != size().size())
    fail("the text is no longer a Program on the Simulation's grid; use ':undo', or start anew with ':run'");
  // The fields have moved on from their files. Their formulas are given again for the ghosts that they fix.
  std::erase_if(old_inputs, [&](const std::string& setting) {
    const std::string name = name_in(setting);
    if (std::ranges::count(script.fields, name, &Field::name) > 0)
      return data_file_in(setting.substr(name.size() + 1)).has_value();
    return std::ranges::count(script.symbols, name, &Symbol::name) +
               std::ranges::count(script.point_sets, name, &Points::name) ==
           0;
  });
  request.inputs = std::move(old_inputs);
  request.inputs.insert(request.inputs.end(), new_inputs.begin(), new_inputs.end());
  job_ = std::make_unique<ProgramJob>(*subject, request, Job::Purpose::results, &dynamic_cast<ProgramJob&>(*job_));
  subject_ = std::move(subject);
  text_ = source.text;
}

std::string Run::describe(const std::string& formula) {
  auto& program = dynamic_cast<ProgramJob&>(*job_);
  Simulation& simulation = *program.simulation();
  const auto value = detail::text::as<Expr>(subject_->evaluate("", formula));
  for (const Expr& expr : detail::post_order({&value, 1})) {
    if (expr.node().op != detail::Op::load) continue;
    if (const Field& field = expr.node().as<detail::LoadOf>().field; field.kind() == FieldKind::temporary)
      fail(quote(field.name()), " is a temporary, which has no values between steps; declare it with 'field'");
  }
  program.complete_symbols(value);
  if (varies_by_cell(value)) {
    const double lowest = simulation.min(value), highest = simulation.max(value);
    return concat("from ", Scalar(lowest), " to ", Scalar(highest), ", sum ", Scalar(simulation.sum(value)));
  }
  if (value.node().op == detail::Op::input) return concat("= ", simulation.scalar(value.node().as<Symbol>()));
  static const Symbol result(detail::own_symbol_name("formula"), f64);
  simulation.apply(Program{set_scalar(result, value)});
  return concat("= ", simulation.scalar(result));
}

std::string run(const Request& request, const Source& source) { return Run(request, source).advance(request); }

}  // namespace weft::tool
