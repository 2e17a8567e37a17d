#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/weft/execute/job.hpp"
#include "weft/sim/io/files.hpp"

namespace weft::tool {

/// What a run leaves behind: its arrays, series, pictures, checkpoint and plots.
class Records {
 public:
  /// Throws for a slip in them, before a long run and not after it. The job and the request must outlive this.
  Records(Job& job, const Request& request);

  /// The series and pictures start with step 0. A later start has been saved by the run that reached it.
  void at_start();

  /// Every so many steps.
  void on_the_way();

  /// Returns the plots.
  std::string at_end();

 private:
  struct Picture {
    Field field;
    std::string path;
    io::PictureOptions options;
  };

  [[nodiscard]] Field field_named(const std::string& name) const;
  void add_picture(const std::string& setting);
  void save_frames(bool with_pictures);

  Job& job_;
  const Request& request_;
  Simulation* simulation_;
  std::vector<std::pair<Field, std::string>> saves_;
  std::vector<std::pair<std::vector<Field>, std::string>> series_;
  std::vector<Picture> pictures_;
  std::optional<std::int64_t> framed_step_;
  std::optional<std::int64_t> saved_step_;
};

/// The interior over all ranks, and then the components.
Box whole_elements(Job& job, const Field& field);

}  // namespace weft::tool
