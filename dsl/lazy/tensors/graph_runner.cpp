#include "weft/dsl/lazy/tensors/graph_runner.hpp"

#include <algorithm>
#include <map>

#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/access/boxes.hpp"
#include "weft/sim/engine/engine.hpp"
#include "weft/sim/engine/ranks.hpp"
#include "weft/sim/engine/run_then.hpp"

namespace weft::detail {
namespace {

/// All fields have their own shapes. The grid only says which axes a `tile_shape` has.
Grid grid_of(const graph::Graph& graph) {
  Index largest;
  for (const int id : graph.outputs) {
    if (graph[id].shape.product() > largest.product()) largest = graph[id].shape;
  }
  return largest.empty() ? Grid() : Grid(largest);
}

}  // namespace

GraphInputs GraphInputs::of(std::span<const Tensor> arrays, std::span<const Tensor> numbers) {
  GraphInputs inputs;
  for (const Tensor& array : arrays) inputs.arrays.push_back(array.node().value);
  for (const Tensor& number : numbers) inputs.numbers.push_back(number.node().number);
  return inputs;
}

GraphRunner::GraphRunner(graph::LoweredGraph lowered, const Grid& grid, const SimulationOptions& options)
    : lowered_(std::move(lowered)),
      written_(graph::write_program(lowered_, {}, options.stream)),
      simulation_(written_.program, grid.sharing() != nullptr ? grid : grid_of(lowered_.graph), options),
      needs_bare_arrays_(graph::needs_bare_arrays(lowered_.graph)) {
  int number = 0;
  for (const FieldPlan& field : plan().fields) {
    const bool has_own_array = field.owner == number++ && field.is_temporary() && field.storage == Storage::array;
    if (has_own_array) temporary_bytes_ += field.part.cells() * size_of(field.dtype);
  }
  for (const auto& [id, field] : written_.fields) {
    // An input may have dropped out, as the subscripts for an axis of size 1 do.
    const std::optional<int> found = plan().find(field);
    if (found && field.kind() == FieldKind::plain && lowered_.homes[id] == id)
      loans_.push_back({id, &plan().fields[*found]});
  }
}

const graph::Given* GraphRunner::given_for(const Loan& loan) const {
  return lowered_.graph[loan.id].as<graph::Given>();
}

bool GraphRunner::is_overwritten(const Loan& loan) const {
  return given_for(loan) == nullptr || written_.overwritten.contains(loan.id);
}

std::vector<std::shared_ptr<TensorValue>> GraphRunner::values_to_lend(GraphInputs& inputs,
                                                                      const std::shared_ptr<ArrayPool>& pool) {
  // The deep halos of a time block are too wide to give to every tensor of the shape.
  const bool is_loop = !lowered_.graph.carried.empty();
  for (const Loan& loan : is_loop ? std::span<Loan>() : loans_)
    pool->usual_halo(lowered_.graph[loan.id].shape, loan.field->halo);
  std::vector<std::shared_ptr<TensorValue>> values;
  std::map<const TensorValue*, bool> uses_halo;
  for (const Loan& loan : loans_) {
    const graph::Vertex& node = lowered_.graph[loan.id];
    const Index& least = loan.field->halo;
    const bool is_exact = loan.field->rotated || needs_bare_arrays_;
    Index halo = is_exact ? least : pool->usual_halo(node.shape);
    std::ranges::transform(halo, least, halo.begin(), std::ranges::max);
    if (given_for(loan) == nullptr) {
      values.push_back(std::make_shared<TensorValue>(pool, node.shape, loan.field->part, node.dtype, halo));
      continue;
    }
    std::shared_ptr<TensorValue>& value = inputs.arrays[given_for(loan)->position];
    const Index own = value->array().ghost();
    const bool fits = is_exact ? own == least : std::ranges::equal(own, least, std::greater_equal());
    const auto [use, is_first] = uses_halo.try_emplace(value.get(), !is_zero(least));
    const bool is_shared = is_overwritten(loan) ? value.use_count() > 1 : !is_first && (use->second || !is_zero(least));
    if (is_shared || (is_exact && !fits)) {
      value = value->copy_with(pool, halo);
    } else if (!fits) {
      value->widen(pool, halo);
    }
    values.push_back(value);
  }
  return values;
}

void GraphRunner::run_on(const std::vector<std::shared_ptr<TensorValue>>& values, const Drive& drive) {
  Engine& engine = engine_of(simulation_);
  for (std::size_t k = 0; k < loans_.size(); ++k) {
    ArraySlot slot = values[k]->slot();
    engine.trade(loans_[k].field->field, slot);
  }
  const auto take_back = [&] {
    for (std::size_t k = 0; k < loans_.size(); ++k) {
      ArraySlot slot;
      engine.trade(loans_[k].field->field, slot);
      if (is_overwritten(loans_[k])) values[k]->refill(std::move(slot));
    }
  };
  const auto run = [&] {
    if (!written_.opening.statements().empty()) simulation_.apply(written_.opening);
    drive(simulation_);
  };
  run_then(run, take_back);
}

std::vector<std::shared_ptr<TensorValue>> GraphRunner::run(GraphInputs& inputs, const std::shared_ptr<ArrayPool>& pool,
                                                           const Drive& drive) {
  const graph::Graph& graph = lowered_.graph;
  together(simulation_.grid(), [&] { check_ahead(graph, written_, inputs); });
  for (const auto& [id, symbol] : written_.symbols) {
    if (const auto* number = graph[id].as<graph::Number>()) simulation_.set(symbol, inputs.numbers[number->position]);
  }
  if (written_.is_over) simulation_.set(*written_.is_over, false);
  const std::vector<std::shared_ptr<TensorValue>> values = values_to_lend(inputs, pool);
  run_on(values, drive);

  for (const auto& [from, to] : graph.carried) {
    const auto* number = graph[to].as<graph::Number>();
    if (number != nullptr && from != to)
      inputs.numbers[number->position] = simulation_.scalar(written_.symbols.at(to)).cast(graph[to].dtype);
  }
  std::vector<std::shared_ptr<TensorValue>> results;
  for (const int id : graph.carried.empty() ? graph.outputs : std::vector<int>()) {
    const int home = lowered_.homes[id];
    const auto* given = graph[home].as<graph::Given>();
    results.push_back(given != nullptr ? inputs.arrays[given->position]
                                       : values[std::ranges::find(loans_, home, &Loan::id) - loans_.begin()]);
  }
  return results;
}

void GraphRunner::free_temporaries() {
  for (const FieldPlan& entry : plan().fields) {
    if (entry.field.kind() == FieldKind::temporary) simulation_.release(entry.field);
  }
}

void check_ahead(const graph::Graph& graph, const graph::WrittenProgram& written, const GraphInputs& inputs) {
  for (const int id : written.checked_ahead) {
    const graph::Vertex& operand = graph[graph[id].operands[0]];
    const auto check = [&](const std::pair<Scalar, Scalar>& range) {
      graph::check_range(*graph[id].as<graph::Bounded>(), graph[id].dtype, range.first, range.second);
    };
    if (const auto* number = operand.as<graph::Number>()) {
      check({inputs.numbers[number->position], inputs.numbers[number->position]});
    } else if (TensorValue& value = *inputs.arrays[operand.as<graph::Given>()->position];
               value.array().shape().product() > 0) {
      check(value.range());
    }
  }
}

}  // namespace weft::detail
