// What a KernelFunction tells about itself.
#include <sstream>

#include "tests/support/kernels.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(kernel_inspection)

BOOST_AUTO_TEST_CASE(parameters_tags_and_text) {
  const Field u("u", 2), next("next", 2, {.dtype = f16});
  const Symbol alpha("alpha");
  const KernelFunction function =
      create_kernel((next() = alpha * sin(u(1, 0)).tagged({"role", "source"})).tagged({"stage", "one"}),
                    {.function_name = "update", .default_dtype = f32});
  std::vector<Parameter> parameters = function.parameters();
  std::ranges::sort(parameters, {}, &Parameter::name);
  BOOST_REQUIRE(parameters.size() == 3);
  WEFT_CHECK(parameters[0].name == "alpha" && parameters[0].dtype == f32 && parameters[2].dtype == f32);
  WEFT_CHECK(parameters[1].dtype == f16 && parameters[1].written && !parameters[2].written);
  WEFT_CHECK(function.tags() == TagSet{{"role", "source"}, {"stage", "one"}});
  WEFT_CHECK(function.jit() == default_jit(Target::Cpu));
  WEFT_CHECK(!function.constraints().empty() && !function.required_headers().empty());
  std::ostringstream text;
  text << function;
  for (const char* part : {"update", "alpha", "sin(u(1, 0))"}) {
    BOOST_CHECK_MESSAGE(text.str().find(part) != std::string::npos, part << " is not in " << text.str());
  }
}

BOOST_AUTO_TEST_CASE(footprints_tell_reads_from_possible_and_certain_writes) {
  const Field u("u", 1), v("v", 1, {.components = {3}});
  const auto footprints =
      create_kernel(in_order({v()[0] = where(u() > 0, u(2), u(-1)), when(u() > 1, v()[2] = v()[0])})).footprints();
  const Footprint& read = *std::ranges::find(footprints, u, &Footprint::field);
  const Footprint& written = *std::ranges::find(footprints, v, &Footprint::field);
  WEFT_CHECK(read.reads.size() == 3 && read.may_write.empty() && reach_of(read.reads, 1) == Box{{-1}, {3}});
  WEFT_CHECK(written.reads.empty() && written.may_write.size() == 2);
  WEFT_CHECK(written.must_write == std::vector{CellAccess{Index{0}, Index{0}}});
}

BOOST_AUTO_TEST_CASE(code_depends_on_the_formulas_alone) {
  const auto code = [] {
    const Field u("u", 2), v("v", 2), next("next", 2);
    return compile(create_kernel(next() = u(1, 0) * Symbol("a") + v(0, 1) / Symbol("b"))).code(Code::Source);
  };
  WEFT_CHECK(code() == code());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
