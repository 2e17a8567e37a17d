// The run to differentiate, as the reference plan spells it out: each boundary and each periodic copy is a kernel with
// a box. It is lowered for the whole grid, so its adjoint is the same on any number of ranks.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/dsl/adjoint/regions.hpp"
#include "weft/plan/plan.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail::adjoint {

/// `sample` and `inject` are sums of weights times a formula of a cell and a point. This is that formula, as a kernel
/// over the cells that have weights.
struct PointFormula {
  FlatKernel kernel;
  std::vector<PointAxis> axes;
  InjectionLists by_cell;
  SampleLists by_point;
  int point = 0;  ///< a field beside `by_cell.cells` that stands for `point_number()`, and has no array
  bool samples = false;
};

class ForwardRun {
 public:
  ForwardRun(Simulation& simulation, std::span<const Expr> objectives);
  ForwardRun(const ForwardRun&) = delete;
  ForwardRun& operator=(const ForwardRun&) = delete;
  ~ForwardRun() = default;

  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// The boundaries that give the first step its ghosts, if the Program fills them last.
  [[nodiscard]] const Block& opening() const { return blocks_[0]; }
  [[nodiscard]] const Block& step() const { return blocks_[1]; }

  /// The sum of each objective, into one of the `results`.
  [[nodiscard]] const Block& objective() const { return blocks_[2]; }
  [[nodiscard]] const std::vector<Symbol>& results() const { return results_; }

  /// Null unless the task is a kernel or a scalar statement.
  [[nodiscard]] const FlatKernel* kernel_of(const Task& task) const;
  [[nodiscard]] const PointFormula* point_formula_of(const FlatKernel& kernel) const;
  [[nodiscard]] const std::vector<const FlatKernel*>& kernels() const { return in_order_; }
  [[nodiscard]] const std::vector<const CallTask*>& calls() const { return calls_; }

  /// What stands for each of the plan's fields in other Programs: it has the same cells, but no boundary or stagger.
  [[nodiscard]] const std::vector<Field>& mirrors() const { return mirrors_; }

  /// Another field with the cells of a mirror.
  [[nodiscard]] Field field_like(int field, std::string name, DType dtype, bool is_temporary = false) const;

  /// The lists that those Programs are given, and the ghost layers that they cannot infer.
  [[nodiscard]] std::vector<std::pair<Field, Array>> lists() const;
  [[nodiscard]] bool is_given(int field) const { return lists_.contains(field); }
  [[nodiscard]] const Index& least_ghost() const { return least_ghost_; }

  /// Takes the Simulation's present points into the lists. Returns false if that needs another ForwardRun.
  [[nodiscard]] bool follow(Simulation& simulation);

  /// Throws if the steps since then have changed a list or moved points.
  void check_lists_stay(Simulation& simulation) const;

  /// Whether a step may change it.
  [[nodiscard]] bool changes(const Element& element) const;
  [[nodiscard]] bool changes(const Symbol& symbol) const;

  /// The interior, and the ghosts that the Program stores into.
  [[nodiscard]] const Box& variable_cells(int field) const { return variable_cells_[plan_.fields[field].alias_set]; }

  /// The fields whose values a step takes over from the one before.
  [[nodiscard]] const std::vector<int>& state() const { return state_; }

  /// Whether a step may read what the kernel gives.
  [[nodiscard]] bool is_read(const FlatKernel& kernel) const { return read_kernels_.contains(&kernel); }

 private:
  void lower(Simulation& simulation, std::span<const Expr> objectives);
  void declare_point_formulas(const Program& program, std::size_t& next);
  [[nodiscard]] std::map<int, Array> arrays_of_lists(Simulation& simulation) const;
  void watch_lists(Simulation& simulation);
  void make_mirrors();
  void flatten();
  void note_ghosts(const FlatKernel& kernel);
  void note_stores(const Block& block, bool is_step, bool in_loop);
  void step_back(const Block& block, Regions& live);
  void find_state();

  Plan plan_;
  std::vector<Symbol> results_;
  std::array<Block, 3> blocks_;
  std::vector<Field> mirrors_;
  std::map<int, Array> lists_;
  std::map<int, std::uint64_t> stamps_;
  std::vector<std::pair<Points, std::shared_ptr<const Positions>>> positions_;

  struct DeclaredPoints {
    Field forward_list;
    Assignment formula;
    std::vector<PointAxis> axes;
    InjectionLists by_cell;
    SampleLists by_point;
    int point;
  };
  std::vector<DeclaredPoints> declared_points_;

  std::unordered_map<const Task*, FlatKernel> kernels_;
  std::unordered_map<const FlatKernel*, PointFormula> point_formulas_;
  std::vector<const FlatKernel*> in_order_;
  std::vector<const CallTask*> calls_;
  Index least_ghost_ = Index::filled(limits::axes, 0);
  Regions written_;  // by a step, under the first field of each alias set
  std::set<const void*> written_symbols_;
  std::vector<Box> variable_cells_;
  std::vector<int> state_;
  std::set<const FlatKernel*> read_kernels_;
};

}  // namespace weft::detail::adjoint
