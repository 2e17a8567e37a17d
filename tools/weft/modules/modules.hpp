// What the tool takes from weft::io and weft::mpi. Each comes as a module that is loaded on first use, so that the tool
// starts quickly, and is installed without HDF5 and MPI.
#pragma once

#include <string>
#include <vector>

#include "weft/sim/io/files.hpp"

namespace weft::tool {

class Files {
 public:
  virtual ~Files() = default;
  virtual void save_checkpoint(const std::string& path, Simulation& simulation) const = 0;
  virtual void load_checkpoint(const std::string& path, Simulation& simulation,
                               const io::LoadOptions& options) const = 0;
  virtual void save_npy(const std::string& path, Simulation& simulation, const Field& field) const = 0;
  virtual void load_npy(const std::string& path, Simulation& simulation, const Field& field) const = 0;
  virtual void save_frame(const std::string& path, Simulation& simulation, const std::vector<Field>& fields) const = 0;
  virtual void save_png(const std::string& path, Simulation& simulation, const Field& field,
                        const io::PictureOptions& options) const = 0;
  virtual void save_png(const std::string& path, const Array& array, const io::PictureOptions& options) const = 0;
};

/// The processes that `mpirun` has started.
class Ranks {
 public:
  virtual ~Ranks() = default;
  [[nodiscard]] virtual int number() const = 0;
  [[nodiscard]] virtual int count() const = 0;
  [[nodiscard]] virtual Grid distribute(const Grid& grid) const = 0;

  /// Ends MPI. `message` is why this rank has failed, if it has and has not said so. It is printed unless the first
  /// rank has failed too. Ranks that still wait for this one are ended.
  virtual void leave(int status, const std::string& message) = 0;
};

/// `purpose` is what needs the module, for the Error if it is not installed.
const Files& files_for(const std::string& purpose);

/// Starts MPI if a launcher has started this process.
void join_ranks();

/// Null until then.
Ranks* ranks();
inline bool is_shared() { return ranks() != nullptr && ranks()->count() > 1; }

}  // namespace weft::tool

extern "C" {
const weft::tool::Files* weft_tool_io();
weft::tool::Ranks* weft_tool_mpi();
}
