#include "weft/dsl/lazy/graph/call_statement.hpp"

#include "weft/dsl/lazy/graph/elements.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail::graph {
namespace {

/// The fields that the graph reads the call's results from, by the results' positions.
std::map<int, Field> wanted_results(const Graph& graph, int call, Formulas& formulas) {
  std::map<int, Field> results;
  for (int id = call + 1; id < graph.size(); ++id) {
    const auto* result = graph[id].as<KernelResult>();
    if (result != nullptr && graph[id].operands[0] == call) results.emplace(result->position, formulas.field(id));
  }
  return results;
}

}  // namespace

std::vector<Statement> call_statements(const Graph& graph, int id, Formulas& formulas, std::optional<void*> stream) {
  const Kernel& kernel = graph[id].as<KernelCall>()->kernel;
  const std::vector<Parameter> parameters = kernel.function().parameters();
  std::map<int, Field> results = wanted_results(graph, id, formulas);
  std::vector<Statement> statements;
  std::vector<Field> arguments;
  CallEffects effects;
  for (int position = 0; position < std::ssize(parameters); ++position) {
    Field field = formulas.field(graph[id].operands[position]);
    if (parameters[position].written) {
      const FieldOptions options{.dtype = field.options().dtype, .shape = field.options().shape};
      const auto wanted = results.extract(position);
      const Field copy =
          wanted ? wanted.mapped() : Field::temporary(formulas.unused_name("unused"), field.rank(), options);
      statements.push_back(
          stage(copy() = field(), {.name = copy.name(), .box = Box{Index::filled(field.rank(), 0), options.shape}}));
      field = copy;
      effects.writes.push_back(field);
    }
    arguments.push_back(field);
    effects.reads.push_back(field);
  }
  for (const auto& [position, field] : results) effects.writes.push_back(field);

  const auto run = [=](Simulation& simulation) {
    std::vector<Argument> given;
    for (std::size_t position = 0; position < parameters.size(); ++position) {
      const Array array = simulation.array(arguments[position]);
      const auto* field = std::get_if<Field>(&parameters[position].handle);
      given.push_back(field != nullptr
                          ? Argument(*field, array)
                          : Argument(std::get<Symbol>(parameters[position].handle), single_element(array)));
    }
    const Results reduced = kernel(given, {.stream = stream, .device = simulation.device()});
    for (const auto& [position, field] : results) {
      const Symbol& symbol = *kernel.function().body().reductions[position - parameters.size()].symbol;
      set_single_element(simulation.array(field), reduced.scalar(symbol));
    }
  };
  statements.push_back(call(kernel.function().name(), run, std::move(effects)));
  return statements;
}

}  // namespace weft::detail::graph
