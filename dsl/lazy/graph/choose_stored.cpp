// From the outputs back to the inputs, so that each node is weighed at all the sites at which it ends up being read.
#include "weft/dsl/lazy/graph/choose_stored.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "weft/dsl/lazy/graph/jobs.hpp"
#include "weft/ir/core/storage_tags.hpp"
#include "weft/ir/cost/operation_cost.hpp"

namespace weft::detail::graph {
namespace {

// Costs are in additions.
constexpr double load_cost = 0.25;      // from a cache or a register
constexpr double pass_cost = 24;        // of an element, to or from memory
constexpr double statement_cost = 1e3;  // of starting one

/// Compilers take more than linear time, so formulas are cut at about this many operations.
constexpr double largest_formula = 2000;
constexpr double largest_formula_on_request = 20'000;
constexpr double most_repeated_operations = 512;
constexpr int most_nested_loops = limits::bound_indices;

bool is_leaf(const Vertex& node) { return node.operands.empty(); }

/// Such a node costs nothing, and leaves the choice to its operand.
bool only_moves_elements(const Vertex& node) { return node.as<Window>() != nullptr || node.as<Extend>() != nullptr; }

double own_cost(const Vertex& node) {
  if (const auto* apply = node.as<Apply>()) return operation_cost(apply->op).cpu_time;
  if (node.as<Gather>() != nullptr || node.as<Reshape>() != nullptr) return 4;
  return only_moves_elements(node) ? 0 : static_cast<double>(node.operands.size());
}

bool asks_for_array(const Vertex& node) {
  const auto is_name = [](const Tag& tag) { return tag.kind == tags::named("").kind; };
  return node.tags.contains(tags::stored) || std::ranges::any_of(node.tags, is_name);
}

class StorageChoice {
 public:
  explicit StorageChoice(const Graph& graph) : graph_(graph), stored_(graph.size()), facts_(graph.size()) {}

  std::vector<bool> run() {
    for (const int id : graph_.outputs) stored_[id] = true;
    for (int id = 0; id < graph_.size(); ++id) note_demands(id);
    for (int id = 0; id < graph_.size(); ++id) estimate_work(id);
    for (int id = graph_.size() - 1; id >= 0; --id) decide(id);
    return std::move(stored_);
  }

 private:
  struct Formula {
    Subscripts subscripts;
    double size = 0;
  };

  struct Facts {
    int users = 0;
    double work = 0;  ///< for one element, with all that only this node needs
    bool keep_inline = false;
    int loops_around = 0;
    std::set<std::pair<int, Site>> sites{};  ///< with the formula that reads there
  };

  void note_demands(int id) {
    const Vertex& node = graph_[id];
    facts_[id].keep_inline = node.tags.contains(tags::inlined);
    stored_[id] =
        stored_[id] || node.as<Given>() != nullptr || node.as<KernelResult>() != nullptr || asks_for_array(node);
    for (const int operand : std::set(node.operands.begin(), node.operands.end())) {
      ++facts_[operand].users;
      if (node.as<KernelCall>() != nullptr) stored_[operand] = true;
    }
  }

  void estimate_work(int id) {
    const Vertex& node = graph_[id];
    double work = own_cost(node);
    for (const int operand : std::set(node.operands.begin(), node.operands.end())) {
      const Vertex& source = graph_[operand];
      const bool is_own = facts_[operand].users == 1 && !stored_[operand] && !spreads_its_terms(source) &&
                          source.shape.product() >= node.shape.product();
      work += std::max(is_own ? facts_[operand].work : 0, load_cost);
    }
    if (const auto* contract = node.as<Contract>()) work *= static_cast<double>(contract->lengths.product());
    facts_[id].work = work;
  }

  void decide(int id) {
    const Vertex& node = graph_[id];
    Facts& facts = facts_[id];
    if (node.as<Bounded>() != nullptr && !is_checked_ahead(graph_, id)) start(checking_job(graph_, id));
    if (!stored_[id] && !is_leaf(node) && !facts.sites.empty()) stored_[id] = must_store(id) || pays_to_store(id);
    const std::set<std::pair<int, Site>> sites = std::exchange(facts.sites, {});
    if (is_leaf(node) || node.as<KernelCall>() != nullptr || node.as<KernelResult>() != nullptr) {
      // A GPU's kernels have little room for parameters.
      for (const auto& [formula, site] : sites) formulas_[formula].size += node.as<Number>() != nullptr ? 8 : 1;
    } else if (stored_[id]) {
      facts.loops_around = 0;
      facts.keep_inline = false;
      for (const Job& job : storing_jobs(graph_, id)) start(job);
    } else {
      for (const auto& [formula, site] : sites) expand(formula, {id, site});
    }
  }

  [[nodiscard]] bool must_store(int id) const {
    const Vertex& node = graph_[id];
    const Facts& facts = facts_[id];
    if (node.as<Window>() != nullptr || node.as<Bounded>() != nullptr) return false;
    const auto* contract = node.as<Contract>();
    if (contract != nullptr && facts.loops_around + contract->lengths.size() > most_nested_loops) return true;
    const double largest =
        facts.keep_inline && node.as<Apply>() != nullptr ? largest_formula_on_request : largest_formula;
    return std::ranges::any_of(facts.sites, [&](const auto& use) { return formulas_[use.first].size > largest; });
  }

  bool pays_to_store(int id) {
    const Vertex& node = graph_[id];
    const Facts& facts = facts_[id];
    if (facts.keep_inline || only_moves_elements(node) || node.as<Bounded>() != nullptr) return false;
    // What is the same in every cell is computed once in each statement.
    if (node.rank() == 0 && node.as<Apply>() != nullptr) return false;
    if (spreads_its_terms(node) || is_read_across_pieces(id)) return true;
    if (static_cast<double>(facts.sites.size() - 1) * facts.work > most_repeated_operations) return true;

    double evaluations = 0;
    std::set<int> readers;
    for (const auto& [formula, site] : facts.sites) {
      const Subscripts& subscripts = formulas_[formula].subscripts;
      evaluations += static_cast<double>(subscripts.cells().cells()) * subscripts.passes(site);
      readers.insert(formula);
    }
    const auto cells = static_cast<double>(node.shape.product());
    const double traffic = cells * pass_cost * static_cast<double>(1 + readers.size());
    return (evaluations - cells) * facts.work > traffic + evaluations * load_cost + statement_cost;
  }

  /// A reader of a concatenation would have to evaluate every piece that its site may fall in.
  bool is_read_across_pieces(int id) {
    const auto* assemble = graph_[id].as<Assemble>();
    return assemble != nullptr && assemble->disjoint && std::ranges::any_of(facts_[id].sites, [&](const auto& use) {
             return reads_of(graph_, {id, use.second}, formulas_[use.first].subscripts).operands.size() > 1;
           });
  }

  void start(const Job& job) {
    const int formula = static_cast<int>(formulas_.size());
    formulas_.push_back({Subscripts(job.cells)});
    for (const Root& root : job.roots) {
      if (job.kind == Job::Kind::check) {
        facts_[root.read.node].sites.emplace(formula, root.read.site);
      } else {
        expand(formula, root.read);
      }
    }
  }

  void expand(int formula, const Read& read) {
    const Facts& own = facts_[read.node];
    Reads reads = reads_of(graph_, read, formulas_[formula].subscripts);
    if (graph_[read.node].as<Window>() == nullptr)
      formulas_[formula].size += std::max(1.0, static_cast<double>(reads.operands.size()) / 2);
    for (Read& operand : reads.operands) {
      Facts& facts = facts_[operand.node];
      facts.sites.emplace(formula, std::move(operand.site));
      facts.loops_around = std::max(facts.loops_around, own.loops_around + static_cast<int>(reads.loops.size()));
      facts.keep_inline = facts.keep_inline || (own.keep_inline && facts.users == 1);
    }
  }

  const Graph& graph_;
  std::vector<bool> stored_;
  std::vector<Facts> facts_;
  std::deque<Formula> formulas_;
};

}  // namespace

std::vector<bool> choose_stored(const Graph& graph) { return StorageChoice(graph).run(); }

bool is_checked_ahead(const Graph& graph, int id) {
  const Vertex& operand = graph[graph[id].operands[0]];
  return operand.as<Given>() != nullptr || operand.as<Number>() != nullptr;
}

}  // namespace weft::detail::graph
