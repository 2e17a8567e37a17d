#include "weft/sim/engine/ranks.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <sstream>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/ranks/shares.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/sim/engine/wall_check.hpp"
#include "weft/sim/executors/ranks/kernel_share.hpp"

namespace weft::detail {
namespace {

/// Whatever processes are about to do, they first tell each other in this one form, so that a mix-up is found.
struct Intention {
  std::array<char, 32> call{};  // a name, or empty for what runs a plan
  std::uint64_t arguments = 0;  // a hash of those of a named call
  std::uint64_t plan = 0;
  std::uint64_t formulas = 0;
  std::uint64_t symbols = 0;  // a hash of their values
  std::int64_t steps = 0;
  std::int64_t step = 0;
  std::int64_t own_number = 0;  // which may differ
};

std::vector<Intention> compare_intentions(const Grid& grid, const Intention& own) {
  std::vector<Intention> all = peers_of(grid).gather(own);
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    const auto differ = [&](const char* what, std::int64_t first, std::int64_t other) {
      if (first != other)
        fail(what, " is ", first, " on rank 0, but ", other, " on rank ", rank, "; all ranks must make the same calls");
    };
    if (all[rank].call != all[0].call) {
      const auto [named, other] =
          all[0].call[0] != 0 ? std::pair(std::size_t{0}, rank) : std::pair(rank, std::size_t{0});
      fail("rank ", named, " has reached ", all[named].call.data(), ", but rank ", other,
           " is in another call; all ranks must make the same calls");
    }
    if (all[rank].arguments != all[0].arguments) {
      fail("ranks 0 and ", rank, " give different fields or options to ", all[0].call.data(),
           "; all ranks must make the same calls");
    }
    if (all[rank].plan != all[0].plan) {
      fail("ranks 0 and ", rank,
           " are about to run different plans; all ranks must make the same calls, with the same ",
           "Program, options, ghost layers and kind of device");
    }
    differ("the count of steps to run", all[0].steps, all[rank].steps);
    differ("the step", all[0].step, all[rank].step);
  }
  return all;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream in(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

/// The processes whose text is not that of the first name the line.
void refuse_other_formulas(const Grid& grid, const std::string& own) {
  Peers& peers = peers_of(grid);
  std::string first = own;
  peers.broadcast_list(first);
  const std::vector<std::string> theirs = lines_of(first);
  const std::vector<std::string> ours = lines_of(own);
  const auto [their_line, our_line] = std::ranges::mismatch(theirs, ours);
  const auto text_of = [](auto line, auto end) {
    constexpr std::size_t longest = 200;
    return quote(line == end ? "" : line->substr(std::min(line->find_first_not_of(' '), line->size()), longest));
  };
  peers.together([&] {
    if (first == own) return;
    const auto is_heading = [](const std::string& line) { return !line.starts_with(' '); };
    const auto heading = std::find_if(std::reverse_iterator(our_line), ours.rend(), is_heading);
    fail("ranks 0 and ", peers.number(), " differ in a formula", heading != ours.rend() ? " of " + *heading : "", ": ",
         text_of(their_line, theirs.end()), " against ", text_of(our_line, ours.end()),
         "; all ranks must give the same numbers");
  });
}

std::vector<std::optional<Scalar>> values_of(const Plan& plan, const SymbolValues& symbols, bool only_inputs) {
  std::vector<std::optional<Scalar>> values;
  for (const SymbolPlan& entry : plan.symbols) {
    const std::optional<Scalar> value = entry.is_input || !only_inputs ? symbols.find(entry.symbol) : std::nullopt;
    values.push_back(value ? std::optional(value->cast(entry.dtype)) : std::nullopt);
  }
  return values;
}

void compare_symbols(const Plan& plan, const std::vector<std::optional<Scalar>>& own) {
  if (own.empty()) return;
  const auto all = peers_of(plan.grid).gather_each(std::span(own));
  const auto text_of = [](const std::optional<Scalar>& value) { return value ? concat(*value) : "unset"; };
  for (std::size_t k = own.size(); k < all.size(); ++k) {
    const std::size_t position = k % own.size();
    if (all[k] == all[position]) continue;
    fail("symbol ", quote(plan.symbols[position].symbol.name()), " is ", text_of(all[position]), " on rank 0, but ",
         text_of(all[k]), " on rank ", k / own.size(), "; set it to one value on all ranks");
  }
}

bool reads_field(const Plan& plan, int alias_set) {
  bool found = false;
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) {
    for (const FieldAccess& access : task.accesses)
      found = found || (!access.writes() && plan.fields[access.field].alias_set == alias_set);
  });
  return found;
}

}  // namespace

Device device_among_ranks(const Grid& grid, Device wanted) {
  if (grid.sharing() == nullptr || wanted.is_host()) return wanted;
  const int count = Gpu::count(wanted.target());
  return wanted.number() < count ? Device(wanted.target(), (wanted.number() + grid.sharing()->gpu_offset) % count)
                                 : wanted;
}

CpuProperties cpu_of_first(const Grid& grid, CpuProperties own) {
  own.l3_bytes = share_of_last_cache(grid, own.l3_bytes);
  peers_of(grid).broadcast(std::span(&own, 1));
  return own;
}

GpuProperties gpu_of_first(const Grid& grid, GpuProperties own) {
  Peers& peers = peers_of(grid);
  peers.broadcast_list(own.architecture);
  const auto broadcast = [&](auto&... numbers) { (peers.broadcast(std::span(&numbers, 1)), ...); };
  broadcast(own.wavefront, own.multiprocessors, own.threads_per_block, own.threads_per_multiprocessor,
            own.registers_per_block, own.block_limit, own.grid_limit, own.shared_bytes_per_block,
            own.shared_bytes_per_multiprocessor, own.l2_bytes, own.memory_bytes);
  return own;
}

int local_count_of_first(const Grid& grid) {
  int count = peers_of(grid).local_count();
  peers_of(grid).broadcast(std::span(&count, 1));
  return count;
}

Index axis_order_of_first(const Grid& grid, Index own) {
  peers_of(grid).broadcast(std::span(&own, 1));
  return own;
}

std::int64_t shortest_stretch(const Grid& grid, std::int64_t wanted, std::int64_t left) {
  const std::vector<Intention> all = compare_intentions(grid, {.steps = left, .own_number = wanted});
  return std::ranges::min(all, {}, &Intention::own_number).own_number;
}

std::int64_t largest_among_ranks(const Grid& grid, std::int64_t own) {
  return std::ranges::max(compare_intentions(grid, {.own_number = own}), {}, &Intention::own_number).own_number;
}

void check_ranks_are_at(const Grid& grid, std::string_view place, std::string_view arguments) {
  if (grid.sharing() == nullptr) return;
  Intention own{.arguments = std::hash<std::string_view>()(arguments)};
  place.copy(own.call.data(), own.call.size() - 1);
  compare_intentions(grid, own);
}

void throw_first_not_finite(const Grid& grid, const std::optional<NotFinite>& own) {
  Peers& peers = peers_of(grid);
  peers.together([&] {
    const NotFinite::Order never{std::numeric_limits<std::int64_t>::max()};
    const std::vector<NotFinite::Order> all = peers.gather(own ? own->order() : never);
    if (own && std::ranges::min_element(all) - all.begin() == peers.number()) throw NotFinite(*own);
  });
}

std::string formulas_in(const Plan& plan) {
  std::ostringstream out;
  const auto add = [&](const std::string& label, const KernelFunction& function) {
    out << label << '\n';
    for (const std::string& line : lines_of(concat(function.body()))) out << ' ' << line << '\n';
    for (const auto& [name, values] : function.body().tables) {
      for (std::size_t k = 0; k < values.size(); ++k) out << ' ' << name << '[' << k << "] = " << values[k] << '\n';
    }
    for (const FieldUse& use : function.body().fields) {
      const std::optional<int> number = plan.find(use.field);
      if (!number || !plan.fields[*number].contents) continue;
      for (const std::int64_t coordinate : *plan.fields[*number].contents) out << " a point at " << coordinate << '\n';
    }
  };
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) { add(task.label, task.function); });
  for_each_task<ScalarTask>(plan.reference, [&](const ScalarTask& task) {
    add(is_own_symbol(task.symbol) ? "a condition" : "the scalar " + quote(task.symbol.name()), task.function);
  });
  return out.str();
}

void check_ranks_agree(const Plan& plan, const std::string& formulas, const SymbolValues& symbols, std::int64_t steps) {
  const std::vector<std::optional<Scalar>> values = values_of(plan, symbols, true);
  std::string bits;
  for (const std::optional<Scalar>& value : values) bits += std::to_string(value.value_or(0).bits()) + ' ';
  const Intention own{.plan = plan.fingerprint,
                      .formulas = std::hash<std::string>()(formulas),
                      .symbols = std::hash<std::string>()(bits),
                      .steps = steps,
                      .step = symbols.step()};
  const std::vector<Intention> all = compare_intentions(plan.grid, own);
  if (std::ranges::count(all, own.formulas, &Intention::formulas) < std::ssize(all))
    refuse_other_formulas(plan.grid, formulas);
  if (std::ranges::count(all, own.symbols, &Intention::symbols) < std::ssize(all)) compare_symbols(plan, values);
}

void check_symbols_agree(const Plan& plan, const SymbolValues& symbols) {
  compare_symbols(plan, values_of(plan, symbols, false));
}

void check_copies_agree(Runner& runner, const GhostState& ghosts, Fields which, std::set<int>& fields) {
  const Plan& plan = runner.plan();
  const Sharing* sharing = plan.grid.sharing();
  for (const int number : std::set(fields)) {
    const FieldPlan& field = plan.fields[number];
    const Shares shares(plan);
    const Varies listed =
        with_axis(field.own_rows ? field.field.list().value_or(field.field).options().components[0] : 0) - 1;
    const std::vector<int> owners = field.copy_of
                                        ? std::vector<int>()
                                        : shares.in_line_with(sharing->process, ~(shares.split_axes(number) | listed));
    if (owners.size() <= 1) {
      fields.erase(number);
      continue;
    }
    if (which == Fields::read && !(runner.arrays().is_used(number) && reads_field(plan, field.alias_set))) continue;
    std::vector<Box> elements;
    const Box cells = field.part;
    for (int component = 0; component < field.components(); ++component) {
      elements.push_back(with_component(cells, field.field, component));
      if (ghosts[number].empty()) continue;
      for (const auto& [walls, kind] : ghosts[number][component].zones()) {
        if (kind == Ghosts::fixed)
          elements.push_back(with_component(shares.held(sharing->process, number, walls), field.field, component));
      }
    }
    const auto all = peers_of(plan.grid).gather(hash_of_elements(runner.arrays().array(number), elements));
    peers_of(plan.grid).together([&] {
      if (all[sharing->process] == all[owners.front()]) return;
      fail("ranks ", owners.front(), " and ", sharing->process, " both hold ", cells, " of field ",
           quote(field.field.name()), ", but with different values; give it the same values on all ranks");
    });
    fields.erase(number);
  }
}

}  // namespace weft::detail
