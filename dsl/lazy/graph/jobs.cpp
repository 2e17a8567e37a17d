#include "weft/dsl/lazy/graph/jobs.hpp"

#include <algorithm>

namespace weft::detail::graph {
namespace {

constexpr std::int64_t most_roots = 32;
constexpr std::int64_t fewest_spread_terms = 1024;

Box box_of(const Index& shape) { return {Index::filled(shape.size(), 0), shape}; }

Job reducing_job(const Vertex& node, int id) {
  const Index& lengths = node.as<Contract>()->lengths;
  Job job{Job::Kind::reduce, id, box_of(lengths)};
  for (std::int64_t position = 0; position < node.shape.product(); ++position) {
    Site site;
    for (const std::int64_t index : element_at(node.shape, position)) site.push_back({index});
    std::ranges::copy(cell_site(lengths.size()), std::back_inserter(site));
    job.roots.push_back({{id, site}});
  }
  return job;
}

/// Pieces of one shape are computed together, so that they share their work.
std::vector<Job> jobs_for_pieces(const Graph& graph, int id) {
  const Vertex& node = graph[id];
  std::vector<Job> jobs;
  for (std::size_t operand = 0; operand < node.operands.size(); ++operand) {
    const Index& shape = graph[node.operands[operand]].shape;
    const Index& starts = node.as<Assemble>()->pieces[operand].starts;
    if (jobs.empty() || jobs.back().cells.shape() != shape || std::ssize(jobs.back().roots) == most_roots) {
      Box cells{starts, starts};
      for (int axis = 0; axis < node.rank(); ++axis) cells.upper[axis] += shape[axis];
      jobs.push_back({Job::Kind::store, id, cells});
    }
    Job& job = jobs.back();
    Root root{{id, cell_site(node.rank())}};
    for (int axis = 0; axis < node.rank(); ++axis) {
      root.offset.push_back(starts[axis] - job.cells.lower[axis]);
      root.read.site[axis].offset = root.offset[axis];
    }
    job.roots.push_back(std::move(root));
  }
  return jobs;
}

}  // namespace

bool spreads_its_terms(const Vertex& node) {
  const auto* contract = node.as<Contract>();
  return contract != nullptr && node.shape.product() <= most_roots && contract->lengths.size() <= limits::axes &&
         contract->lengths.product() >= fewest_spread_terms;
}

std::vector<Job> storing_jobs(const Graph& graph, int id) {
  const Vertex& node = graph[id];
  if (spreads_its_terms(node)) return {reducing_job(node, id)};
  if (const auto* assemble = node.as<Assemble>(); assemble != nullptr && assemble->disjoint)
    return jobs_for_pieces(graph, id);
  return {{Job::Kind::store, id, box_of(node.shape), {{{id, cell_site(node.rank())}, Index::filled(node.rank(), 0)}}}};
}

Job checking_job(const Graph& graph, int id) {
  const Vertex& node = graph[id];
  return {Job::Kind::check, id, box_of(node.shape), {{{node.operands[0], cell_site(node.rank())}}}};
}

}  // namespace weft::detail::graph
