#include "weft/dsl/adjoint/states.hpp"

#include <algorithm>

#include "weft/dsl/adjoint/flat_body.hpp"
#include "weft/plan/ranks/shares.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/runtime/memory/copy.hpp"
#include "weft/runtime/memory/layout.hpp"
#include "weft/sim/engine/engine.hpp"
#include "weft/sim/engine/ranks.hpp"

namespace weft::detail::adjoint {
namespace {

Box with_components(Box cells, const Index& components) {
  for (const std::int64_t count : components) {
    cells.lower.push_back(0);
    cells.upper.push_back(count);
  }
  return cells;
}

/// Two plans may cut a field with its own shape differently. Each rank then shows all the others its share.
void redistribute(const SharedArray& to, const SharedArray& from) {
  Peers& peers = peers_of(from.plan->grid);
  const Index components = from.array.components();
  std::vector<Box> shares;
  std::int64_t most = 0;
  for (int process = 0; process < peers.count(); ++process) {
    shares.push_back(Shares(*from.plan).held(process, from.field, extent_of(from.plan->fields[from.field])));
    most = std::max(most, with_components(shares.back(), components).cells() * size_of(from.array.dtype()));
  }
  const Hold source = hold_of(from.array, Intent::read);
  std::vector<std::byte> own = packed_elements(source.view(), with_components(shares[peers.number()], components));
  own.resize(most);
  std::vector<std::byte> all = peers.gather_bytes(own);
  const Hold target = hold_of(to.array, Intent::read_write);
  for (int process = 0; process < peers.count(); ++process) {
    const Box elements = with_components(shares[process], components);
    const Box wanted = with_components(intersection(shares[process], to.array.box()), components);
    if (wanted.empty()) continue;
    const View theirs(Buffer{&all[process * most], to.array.dtype(), elements,
                             dense_strides(elements.shape(), Order::Fortran), Index::filled(elements.rank(), 0)},
                      to.array.rank());
    copy_elements(part_of(target.view(), wanted), part_of(theirs, wanted));
  }
}

/// Between like arrays on a GPU it does not wait, so the host prepares the next run while the last one is at work.
void copy_array(const Array& to, const Array& from) {
  ArrayStorage& source = storage_of(from);
  ArrayStorage& target = storage_of(to);
  const Device device = source.fresh_device();
  const bool are_alike = !source.foreign_memory() && !target.foreign_memory() && to.dtype() == from.dtype() &&
                         source.layout().box == target.layout().box &&
                         source.layout().strides == target.layout().strides;
  if (device.is_host() || !are_alike || to == from) {
    to.copy_from(from);
    return;
  }
  const Gpu& gpu = Gpu::of(device);
  const Hold read = hold_of(from, Intent::read, device, gpu.stream());
  const Hold written = hold_of(to, Intent::overwrite, device, gpu.stream());
  gpu.copy({CopyKind::on_device, written.view().buffer().data, read.view().buffer().data,
            static_cast<std::size_t>(from.bytes())},
           gpu.stream());
}

std::vector<int> fields_where(const ForwardRun& run, bool must_change) {
  std::vector<int> numbers;
  for (int number = 0; number < std::ssize(run.plan().fields); ++number) {
    const FieldPlan& field = run.plan().fields[number];
    if (!field.is_temporary() && !field.contents && !run.is_given(number) &&
        (!must_change || field.written || field.called))
      numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

std::optional<SharedArray> array_in(Simulation& simulation, const Field& field) {
  const std::optional<int> number = simulation.plan().find(field);
  if (!number) return std::nullopt;
  return SharedArray{engine_of(simulation).own_array(*number), &simulation.plan(), *number};
}

void transfer(const SharedArray& to, const SharedArray& from) {
  const Grid& grid = from.plan->grid;
  const bool differ = to.array.shape() != from.array.shape() || to.array.origin() != from.array.origin();
  if (grid.sharing() != nullptr && largest_among_ranks(grid, differ ? 1 : 0) > 0) {
    redistribute(to, from);
  } else {
    copy_array(to.array, from.array);
  }
}

void trust_ghosts(Simulation& simulation, int field) {
  const FieldPlan& entry = simulation.plan().fields[field];
  FieldGhosts ghosts = undefined_ghosts(entry);
  for (GhostMap& map : ghosts) map.assign(extent_of(entry), Ghosts::stored);
  engine_of(simulation).note_loaded(field, std::move(ghosts));
}

State::State(Simulation& simulation, const ForwardRun& run, const std::vector<int>& fields)
    : step(simulation.step()),
      other_symbols(engine_of(simulation).symbols().others(run.plan().symbols)),
      ghosts(engine_of(simulation).ghosts()) {
  for (const int field : fields) arrays.emplace(field, *array_in(simulation, run.plan().fields[field].field));
  for (const SymbolPlan& entry : run.plan().symbols)
    symbols.emplace_back(entry.symbol, engine_of(simulation).symbols().find(entry.symbol));
}

State State::copy(const State* spare) const {
  State result = *this;
  for (auto& [field, shared] : result.arrays) {
    if (spare != nullptr) copy_array(spare->arrays.at(field).array, shared.array);
    shared.array = spare != nullptr ? spare->arrays.at(field).array : Array::copy_of(shared.array);
  }
  return result;
}

void State::restore(Simulation& simulation, const ForwardRun& run, bool is_final) const {
  Engine& engine = engine_of(simulation);
  for (const auto& [field, shared] : arrays) {
    const Array& own = engine.own_array(shared.field);
    copy_array(own, shared.array);
    if (storage_of(own).is_from_view()) own.flush();
  }
  for (const int field : is_final ? all_fields(run) : written_fields(run)) {
    const int number = engine.number_of(run.plan().fields[field].field);
    FieldGhosts own = ghosts[number];
    for (GhostMap& map : own) {
      if (!is_final) map.replace(extent_of(engine.plan().fields[number]), Ghosts::fixed, Ghosts::stored);
    }
    engine.note_loaded(number, std::move(own));
  }
  for (const auto& [symbol, value] : symbols) engine.symbols().slot(symbol).value = value;
  engine.symbols().set_others(run.plan().symbols, other_symbols);
  engine.symbols().set_step(step);
}

void State::load_into(Simulation& other, const ForwardRun& run) const {
  for (const auto& [field, shared] : arrays) {
    if (const std::optional<SharedArray> mirror = array_in(other, run.mirrors()[field])) transfer(*mirror, shared);
  }
  // The symbols of a Program with calls go on the tape even before they have a value.
  for (const auto& [symbol, value] : symbols) engine_of(other).symbols().slot(symbol).value = value.value_or(0);
  engine_of(other).symbols().set_step(step);
}

std::vector<int> all_fields(const ForwardRun& run) { return fields_where(run, false); }
std::vector<int> written_fields(const ForwardRun& run) { return fields_where(run, true); }

}  // namespace weft::detail::adjoint
