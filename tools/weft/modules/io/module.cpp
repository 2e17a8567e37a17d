#include "tools/weft/modules/modules.hpp"

namespace weft::tool {
namespace {

class ComponentFiles final : public Files {
 public:
  void save_checkpoint(const std::string& path, Simulation& simulation) const override {
    io::save_checkpoint(path, simulation);
  }
  void load_checkpoint(const std::string& path, Simulation& simulation, const io::LoadOptions& options) const override {
    io::load_checkpoint(path, simulation, options);
  }
  void save_npy(const std::string& path, Simulation& simulation, const Field& field) const override {
    io::save_npy(path, simulation, field);
  }
  void load_npy(const std::string& path, Simulation& simulation, const Field& field) const override {
    io::load_npy(path, simulation, field);
  }
  void save_frame(const std::string& path, Simulation& simulation, const std::vector<Field>& fields) const override {
    io::save_frame(path, simulation, fields);
  }
  void save_png(const std::string& path, Simulation& simulation, const Field& field,
                const io::PictureOptions& options) const override {
    io::save_png(path, simulation, field, options);
  }
  void save_png(const std::string& path, const Array& array, const io::PictureOptions& options) const override {
    io::save_png(path, array, options);
  }
};

}  // namespace
}  // namespace weft::tool

const weft::tool::Files* weft_tool_io() {
  static const weft::tool::ComponentFiles files;
  return &files;
}
