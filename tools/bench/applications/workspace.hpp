// A plain rival's arrays, on the host or on a GPU.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/bench/applications/launcher.hpp"
#include "tools/bench/applications/problem.hpp"

namespace weft::bench::applications {

/// A plain rival: it takes the step of that number.
using Stepper = std::function<void(int step)>;

/// An array is the address of its cell (0, 0, 0), and lives as long as the workspace.
template <typename T>
class Workspace {
 public:
  /// Without a launcher it is on the host.
  Workspace(const Problem<T>& problem, std::optional<Launcher> launcher);

  const Problem<T>& problem() const { return problem_; }
  bool on_host() const { return !launcher_; }
  Launcher& launcher() { return *launcher_; }

  /// Rows are unpadded on the host, and aligned on a GPU.
  Mesh mesh(const Extents& shape, int ghost) const;

  T* zeros(const Mesh& mesh, int components = 1);
  T* zeros(std::size_t count);
  /// A copy of one of the problem's arrays, with zeros in the ghosts that it lacks.
  T* load(const std::string& name, const Mesh& mesh);
  /// The same for a table, which stays unpadded.
  T* load(const std::string& name);

  template <typename Entry>
  Entry* list(const std::vector<Entry>& entries) {
    const auto write = [&](void* host) { std::ranges::copy(entries, static_cast<Entry*>(host)); };
    return static_cast<Entry*>(allocate(entries.size() * sizeof(Entry), write));
  }

  /// Swaps two arrays of one geometry, and their names with them.
  void swap(T*& a, T*& b);
  /// Copies a loaded array out, as it is now.
  void read(const std::string& name, Dense<T>& into) const;

 private:
  struct Loaded {
    T* array;
    Mesh mesh;
  };

  /// `write` gets zeroed memory on the host.
  void* allocate(std::size_t bytes, const std::function<void(void*)>& write = {});

  const Problem<T>& problem_;
  std::optional<Launcher> launcher_;
  std::vector<std::shared_ptr<void>> memory_;
  std::map<std::string, Loaded> loaded_;
};

}  // namespace weft::bench::applications
