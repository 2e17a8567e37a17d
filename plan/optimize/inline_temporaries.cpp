// Weighs each temporary: its readers compute it for themselves if the arithmetic that this adds costs less than the
// bytes that it saves. It goes from the last to the first, so that each is weighed at all the places at which it ends
// up being read.
#include <algorithm>
#include <cmath>
#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/ir/core/storage_tags.hpp"
#include "weft/plan/graph/step_graph.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"
#include "weft/plan/optimize/value_numbers.hpp"

namespace weft::detail {
namespace {

/// Neither a tag nor a chain of cheap temporaries makes a kernel larger.
constexpr std::size_t most_inlined_nodes = 20'000;

/// A GPU's kernels have little room for parameters.
constexpr std::size_t most_inlined_names = 256;

/// What a group computes in each cell.
struct CellWork {
  std::set<ValueAt> values{};
  double operations = 0;
  CoreWork on_core{};  ///< the same, as windows count it
};

/// In additions of f64.
struct KernelTimes {
  double byte_time = 0;
  bool overlaps = true;
  double operations = 0;
  double bytes = 0;
  double time = 0;

  void add(const KernelGroup& group, double operations_per_cell, double moving) {
    constexpr double launch_time = 20'000;
    const double computing = operations_per_cell * static_cast<double>(group.kernel()->box.cells());
    operations += computing;
    bytes += moving;
    time += launch_time + (overlaps ? overlapped(computing, byte_time * moving) : computing + byte_time * moving);
  }
};

/// What inlining would do to one reader.
struct ReaderChange {
  int position = 0;
  CellWork added{};        ///< its operations are less the loads that go
  bool moves = false;      ///< the formula goes to places that are not fixed offsets
  bool contracts = false;  ///< each cell along some axis computes the same elements again
  std::map<Variable, VariableUse> uses{};
  std::map<Variable, Box> elements{};  ///< around those that the new loads read
  double bytes = 0;                    ///< of the whole group, afterwards
};

class Inliner {
 public:
  Inliner(Plan& plan, const std::set<Version>& escaping, InliningCosts& costs, std::vector<KernelGroup>& groups)
      : plan_(plan), escaping_(escaping), costs_(costs), groups_(groups), numbers_(plan) {
    for (int position = 0; position < std::ssize(groups); ++position) {
      for (const auto& [variable, use] : groups[position].uses) {
        if (use.output) writers_[variable].insert(position);
        if (use.input && groups[position].kernel() != nullptr) readers_[*use.input].insert(position);
      }
    }
  }

  /// Returns whether the writer is no longer needed.
  bool try_inlining(int position) {
    KernelGroup& writer = groups_[position];
    if (writer.verdict && readers_of(writer).size() != 1) return false;
    std::vector<ReaderChange> changes;
    std::optional<Refusal> refusal = refusal_by_writer(writer);
    for (const int reader : readers_of(writer)) {
      if (!refusal) refusal = refusal_by_reader(position, reader);
      if (!refusal) refusal = find_change(writer, changes.emplace_back(reader));
    }
    if (writer.verdict) {
      if (refusal) return false;
      plan_.reasons[*writer.verdict] = names_of(writer) + " is inlined: one kernel reads it, in the cell itself";
    } else {
      writer.verdict = plan_.reasons.size();
      if (refusal) plan_.reasons.push_back(concat(names_of(writer), " is stored: ", refusal->text()));
      if (refusal || !pays(position, changes)) return false;
    }
    for (const auto& [variable, use] : writer.uses) {
      if (use.output) writers_[variable].erase(position);
      if (use.input) readers_[*use.input].erase(position);
    }
    for (ReaderChange& change : changes) apply(writer, std::move(change));
    work_.erase(position);
    sites_.erase(position);
    return true;
  }

 private:
  [[nodiscard]] std::string name_of(Variable variable) const {
    return variable.is_field() ? quote(plan_.fields[variable.field].field.name()) : "a symbol";
  }

  static std::string names_of(const KernelGroup& writer) {
    std::string result;
    for (const FieldUse& use : writer.kernel()->function.body().fields) {
      if (use.written) result += (result.empty() ? "" : " with ") + quote(use.field.name());
    }
    return result;
  }

  std::set<int> readers_of(const KernelGroup& writer) {
    std::set<int> readers;
    for (const auto& [variable, use] : writer.uses) {
      if (use.output) readers.insert(readers_[*use.output].begin(), readers_[*use.output].end());
    }
    return readers;
  }

  /// The reader's use of what the writer stores into the variable, if it has one.
  static const VariableUse* taken(const KernelGroup& reader, Variable variable, const VariableUse& stored) {
    const auto use = reader.uses.find(variable);
    return stored.output && use != reader.uses.end() && use->second.input == stored.output ? &use->second : nullptr;
  }

  [[nodiscard]] std::optional<Refusal> refusal_by_writer(const KernelGroup& writer) const {
    if (writes_tagged(*writer.kernel(), tags::stored))
      return Refusal{"it is tagged as stored", "leave out 'tags::stored'"};
    if (writer.kernel()->function.config().assume_independent)
      return Refusal{"its cells are only assumed to be independent", "leave out 'assume_independent'"};
    if (writer.kernel()->reach || !writer.fields_at_run_time_offsets.empty())
      return Refusal{"it reads at offsets that are known only at run time", "use 'at' for those"};
    if (writer.has_order || !has_plain_formulas(*writer.kernel()))
      return Refusal{"its stage is more than plain formulas for all axes",
                     "assign it with no 'let', 'when' or '.axes'"};
    for (const auto& [variable, use] : writer.uses) {
      if (use.output && escaping_.contains(*use.output))
        return Refusal{"a call, or a loop or branch that it is not written in, uses it",
                       "compute it beside its readers"};
    }
    return std::nullopt;
  }

  /// Whether the reader takes some of the writer's values at other places than fixed offsets.
  static bool moves_formula(const KernelGroup& writer, const KernelGroup& reader) {
    return std::ranges::any_of(writer.uses, [&](const auto& entry) {
      const VariableUse* read = taken(reader, entry.first, entry.second);
      return read != nullptr &&
             (read->reads.contains(any_offset) || reader.fields_read_at.contains(entry.first.field) ||
              reader.kernel()->box.rank() != writer.kernel()->box.rank());
    });
  }

  std::optional<Refusal> refusal_by_reader(int from, int to) {
    const KernelGroup& writer = groups_[from];
    const KernelGroup& reader = groups_[to];
    const std::string label = reader.label();
    for (const auto& [variable, use] : writer.uses) {
      const auto changer = writers_[variable].upper_bound(from);
      if (use.input && changer != writers_[variable].end() && *changer < to) {
        return Refusal{concat(groups_[*changer].label(), " may change ", name_of(variable),
                              ", which it is computed from, before ", label, " reads it"),
                       "move that behind the reader"};
      }
      const bool is_list = variable.is_field() && plan_.fields[variable.field].is_list();
      const VariableUse* read = taken(reader, variable, use);

      if ((read != nullptr && reader.fields_not_plainly_read.contains(variable.field)) ||
          (is_list && reader.kernel()->function.body().index_list))
        return Refusal{label + " reads it at computed or absolute places", "read it at fixed offsets"};
      if (read != nullptr && read->output && !overwritten_by(reader, *use.output))
        return Refusal{label + " changes a part of it", "use 'where' for that part"};
    }
    if (moves_formula(writer, reader) && !(writer.in_interiors && reader.in_interiors))
      return Refusal{label + " reads it at computed or absolute places, among fields with ghosts or unproved indices",
                     "read it at fixed offsets"};
    if (reader.loop_depth + writer.loop_depth > limits::bound_indices)
      return Refusal{label + " has too many loops to take its formula", "write the formula there"};
    const auto is_new = [&](const auto& name) { return !reader.names.contains(name.first); };
    if (const auto added = std::ranges::count_if(writer.names, is_new);
        added > 1 && reader.names.size() + added > most_inlined_names)
      return Refusal{label + " would have too many parameters", "write the formula there"};
    return reader.clash_with(plan_, writer);
  }

  /// Whether the first of the group's stages to write the version's variable leaves nothing of it.
  [[nodiscard]] bool overwritten_by(const KernelGroup& reader, Version version) const {
    const Variable variable = plan_.versions[version].variable;
    for (const Task* task : reader.tasks) {
      const KernelTask& kernel = *task->as<KernelTask>();
      for (const FieldAccess& store : kernel.accesses) {
        if (store.writes() && store.field == variable.field && store.first_component <= variable.component &&
            variable.component < store.end_component)
          return overwrites(plan_, kernel, store);
      }
    }
    return false;
  }

  Sites& sites_of(int position) {
    return sites_.try_emplace(position, Sites{Subscripts(groups_[position].kernel()->box)}).first->second;
  }

  /// With a `sign` of -1, it takes the value's cost away.
  void add_cost(const ValueAt& at, int position, CellWork& work, double sign = 1) {
    const ValueNumbers::Value& value = numbers_[at.value];
    const double additions = sign * value.cost * value.passes * sites_of(position).passes(at);
    work.operations += additions;
    work.on_core += costs_.windows.work_of(value.op, additions);
  }

  static bool is_contracted(const KernelGroup& writer, const ValueAt& load, const Sites& sites) {
    const Box& cells = writer.kernel()->box;
    for (int axis = 0; axis < cells.rank(); ++axis) {
      if (cells.extent(axis) > 1 && sites.coordinate(load, axis).terms.empty()) return true;
    }
    return sites.passes(load) > 1;
  }

  /// The loads of a version that the group makes.
  std::set<ValueAt> loads_of(int position, Variable variable, const VariableUse& read) {
    const std::set<ValueAt>& values = work_of(position).values;
    const int element = numbers_.element(*read.input, variable);
    std::set<ValueAt> loads(values.lower_bound({element, any_offset}), values.lower_bound({element + 1, any_offset}));
    for (const Offset& offset : read.reads) {
      if (offset != any_offset) loads.insert({element, offset});
    }
    return loads;
  }

  CellWork& work_of(int position) {
    const auto [entry, is_new] = work_.try_emplace(position);
    CellWork& work = entry->second;
    if (!is_new) return work;
    for (const Task* task : groups_[position].tasks)
      numbers_.collect(numbers_.of(*task).all, {}, work.values, sites_of(position),
                       std::numeric_limits<std::size_t>::max());
    for (const ValueAt& at : work.values) add_cost(at, position, work);
    return work;
  }

  std::optional<Refusal> find_change(const KernelGroup& writer, ReaderChange& change) {
    const KernelGroup& reader = groups_[change.position];
    const Task& stage = *writer.tasks.front();
    const std::size_t total = writes_tagged(*writer.kernel(), tags::inlined)
                                  ? most_inlined_nodes
                                  : std::clamp(reader.nodes + writer.nodes, most_planned_nodes, most_inlined_nodes);
    const std::size_t most = total - std::min(total, reader.nodes);
    change.moves = moves_formula(writer, reader);
    change.bytes = reader.bytes();
    for (const auto& [variable, use] : writer.uses) {
      const VariableUse* read = taken(reader, variable, use);
      if (read == nullptr) continue;
      for (const ValueAt& load : loads_of(change.position, variable, *read)) {
        std::vector<ValueAt> roots = numbers_.of(stage).stored.at(variable);
        for (ValueAt& root : roots) root = numbers_.moved_to(root, load);
        numbers_.collect(std::move(roots), work_of(change.position).values, change.added.values,
                         sites_of(change.position), most);
        add_cost(load, change.position, change.added, -1);
        change.contracts = change.contracts || is_contracted(writer, load, sites_of(change.position));
      }
      change.bytes -= read->bytes_read;
    }
    if (change.added.values.size() > most)
      return Refusal{"its formula is too large to repeat", "split it into cheaper temporaries"};
    for (const ValueAt& at : change.added.values) {
      add_cost(at, change.position, change.added);
      add_load(at, change);
    }
    for (const auto& [variable, use] : writer.uses) {
      const bool is_loose = !use.reads.empty() && (change.moves || use.reads.contains(any_offset));
      if (is_loose && (change.uses.contains(variable) || reader.uses.contains(variable)))
        change.uses[variable].reads.insert(any_offset);
    }
    for (const auto& [variable, added] : change.uses) {
      const auto found = reader.uses.find(variable);
      const VariableUse none;
      const VariableUse& use = found != reader.uses.end() ? found->second : none;
      if (use.bytes_read == 0 || taken(reader, variable, writer.uses.at(variable)) != nullptr)
        change.bytes += added.bytes_read;
      if (!use.writes.empty() && (reader.has_order || !meet_within_cell(added.reads, use.writes)))
        return changes_input(reader, variable);
    }
    // A load that the reader has made already may lie behind its own store.
    for (const auto& [variable, use] : writer.uses) {
      const auto own = reader.uses.find(variable);
      if (use.input && own != reader.uses.end() && !own->second.writes.empty() &&
          (reader.has_order || !meet_within_cell(own->second.reads, own->second.writes)))
        return changes_input(reader, variable);
    }
    return std::nullopt;
  }

  [[nodiscard]] Refusal changes_input(const KernelGroup& reader, Variable variable) const {
    return {concat(reader.label(), " changes ", name_of(variable), ", which it is computed from"),
            "store the result in a second field"};
  }

  void add_load(const ValueAt& at, ReaderChange& change) {
    if (const FieldAccess* load = numbers_[at.value].loose) {
      for (int component = load->first_component; component < load->end_component; ++component) {
        change.uses[{load->field, component}] = {
            .reads = {any_offset},
            .bytes_read = static_cast<double>(load->cells.cells()) * size_of(plan_.fields[load->field].dtype)};
      }
    }
    const Variable variable = numbers_[at.value].variable;
    if (!variable.is_field()) return;
    const FieldPlan& field = plan_.fields[variable.field];
    const Sites& sites = sites_of(change.position);
    Box elements;
    for (int k = 0; k < field.rank(); ++k) {
      const auto [lowest, highest] = sites.subscripts.range(sites.coordinate(at, kernel_axis(field.field, k)));
      elements.lower.push_back(lowest);
      elements.upper.push_back(highest + 1);
    }
    elements = intersection(elements, grown(field.interior, field.ghost));
    // Reads at offsets find each other's elements in the caches. Those of a contraction each bring their own.
    Box& around = change.elements.try_emplace(variable, elements).first->second;
    around = hull(around, elements);
    const auto cells = static_cast<double>((change.contracts ? around : elements).cells());
    VariableUse& use = change.uses[variable];
    use.reads.insert(at.base == ValueAt().base ? at.offset : any_offset);
    use.bytes_read = std::max(use.bytes_read, cells * size_of(field.dtype));
  }

  /// The run whose tiles would keep the temporary to themselves, if there is one.
  WindowedRun* run_with_window(const KernelGroup& writer, const std::vector<ReaderChange>& changes) {
    const auto last_of = [](const WindowedRun& run) -> const Task* { return &run.tasks.back(); };
    const auto run = std::ranges::lower_bound(costs_.runs, writer.tasks.front(), {}, last_of);
    if (run == costs_.runs.end() || writer.tasks.front() < run->tasks.data()) return nullptr;
    const auto follows_tiles = [&](const ReaderChange& change) {
      return !change.moves && groups_[change.position].tasks.front() <= last_of(*run);
    };
    return std::ranges::all_of(changes, follows_tiles) ? &*run : nullptr;
  }

  static bool is_read_in_place(const KernelGroup& writer, const KernelGroup& reader) {
    return writer.kernel()->box == reader.kernel()->box && std::ranges::all_of(writer.uses, [&](const auto& entry) {
             const VariableUse* read = taken(reader, entry.first, entry.second);
             return read == nullptr || read->reads == std::set{Offset{}};
           });
  }

  static double bytes_stored_by(const KernelGroup& writer) {
    double bytes = 0;
    for (const auto& [variable, use] : writer.uses) bytes += use.bytes_written;
    return bytes;
  }

  bool pays(int position, const std::vector<ReaderChange>& changes) {
    const KernelGroup& writer = groups_[position];
    if (writes_tagged(*writer.kernel(), tags::inlined)) {
      plan_.reasons.push_back(names_of(writer) + " is inlined: it is tagged so");
      return true;
    }
    WindowedRun* const run = run_with_window(writer, changes);
    const double byte_time = run != nullptr                              ? byte_time_in_window
                             : 2 * writer.bytes() <= costs_.cached_bytes ? 1.2
                                                                         : byte_time_from_memory;
    // A contraction is bound by its own loads, so memory hides none of what it repeats. Nor does a core's own cache.
    const bool overlaps = run == nullptr && std::ranges::none_of(changes, &ReaderChange::contracts);
    const auto time_of = [&](const CellWork& work, const CellWork& added = {}) {
      return run != nullptr ? (CoreWork(work.on_core) += added.on_core).time() : work.operations + added.operations;
    };
    KernelTimes stored{byte_time, overlaps};
    KernelTimes inlined{byte_time, overlaps};
    // Stored for the sake of later readers, it can still be one kernel with the first.
    const bool joins_first = changes.size() > 1 && is_read_in_place(writer, groups_[changes.front().position]);
    if (!joins_first) stored.add(writer, time_of(work_of(position)), writer.bytes());
    for (const ReaderChange& change : changes) {
      const KernelGroup& reader = groups_[change.position];
      const double with_formula = time_of(work_of(change.position), change.added);
      joins_first && &change == changes.data()
          ? stored.add(reader, with_formula, change.bytes + bytes_stored_by(writer))
          : stored.add(reader, time_of(work_of(change.position)), reader.bytes());
      inlined.add(reader, with_formula, change.bytes);
    }
    // Arithmetic is free while the run waits for memory.
    const bool pays = inlined.time <= stored.time + (run != nullptr ? std::max(run->idle_time, 0.0) : 0);
    if (pays && run != nullptr) run->idle_time -= inlined.time - stored.time;
    const double cells = std::max(1.0, static_cast<double>(writer.kernel()->box.cells()));
    const std::int64_t operations = std::llround(inlined.operations / cells);
    plan_.reasons.push_back(
        concat(names_of(writer), pays ? " is inlined: a cell costs " : " is stored: inlined, a cell would cost ",
               operations, operations == 1 ? " addition and " : " additions and ", std::llround(inlined.bytes / cells),
               " bytes in place of ", std::llround(stored.operations / cells), " and ",
               std::llround(stored.bytes / cells), run != nullptr ? ", with the bytes of tiles in the cache" : "",
               pays ? "" : "; tag it 'tags::inlined' to have it inlined anyway"));
    return pays;
  }

  void apply(const KernelGroup& writer, ReaderChange change) {
    KernelGroup& reader = groups_[change.position];
    reader.add_formulas_of(writer);
    for (const auto& [variable, use] : writer.uses) {
      if (taken(reader, variable, use) != nullptr) {
        VariableUse& own = reader.uses[variable];
        own = {.output = own.output, .writes = own.writes, .bytes_written = own.bytes_written};
        if (!own.output) reader.uses.erase(variable);
      }
      const auto added = change.uses.find(variable);
      const auto known = reader.uses.find(variable);
      if (!use.input || (variable.is_field() && added == change.uses.end() && known == reader.uses.end())) continue;
      VariableUse& own = reader.uses[variable];
      own.input = use.input;
      readers_[*use.input].insert(change.position);
      if (added == change.uses.end()) continue;
      own.reads.merge(added->second.reads);
      if (own.bytes_read == 0) own.bytes_read = added->second.bytes_read;
    }
    for (const FieldUse& use : writer.kernel()->function.body().fields) {
      const int field = plan_.number_of(use.field);
      if (reader.uses.lower_bound({field, 0}) == reader.uses.lower_bound({field + 1, 0}))
        reader.names.erase(use.field.name());
    }
    reader.inlined.push_back(writer.tasks.front());
    reader.nodes += change.added.values.size();
    reader.loop_depth += writer.loop_depth;
    CellWork& work = work_of(change.position);
    work.operations += change.added.operations;
    work.on_core += change.added.on_core;
    work.values.merge(change.added.values);
  }

  Plan& plan_;
  const std::set<Version>& escaping_;
  InliningCosts& costs_;
  std::vector<KernelGroup>& groups_;
  ValueNumbers numbers_;
  std::map<Variable, std::set<int>> writers_;  // positions
  std::map<Version, std::set<int>> readers_;   // of kernels
  std::map<int, CellWork> work_;
  std::map<int, Sites> sites_;
};

}  // namespace

std::vector<const Task*> inline_temporaries(Plan& plan, const std::set<Version>& escaping, InliningCosts& costs,
                                            std::vector<KernelGroup>& groups) {
  Inliner inliner(plan, escaping, costs, groups);
  std::vector<const Task*> inlined;
  std::set<const Task*> gone;
  for (int position = static_cast<int>(groups.size()); position-- > 0;) {
    if (!std::exchange(groups[position].waits, false) || !inliner.try_inlining(position)) continue;
    inlined.push_back(groups[position].tasks.front());
    gone.insert(inlined.back());
  }
  std::erase_if(groups, [&](const KernelGroup& group) { return gone.contains(group.tasks.front()); });
  return inlined;
}

}  // namespace weft::detail
