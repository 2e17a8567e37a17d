// The vendors' real compilers, which need no card.
#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "tests/jit/gpu/scoped_variable.hpp"
#include "tests/runtime/helpers.hpp"
#include "tests/support/occurrences.hpp"
#include "tools/bench/formulas.hpp"
#include "weft/jit/gpu/compile/amd_code_object.hpp"
#include "weft/jit/gpu/compile/compiler.hpp"
#include "weft/targets/gpu/print/scalars.hpp"
#include "weft/targets/gpu/print/shared_launches.hpp"

namespace weft::test {
namespace {

template <Target Vendor>
boost::test_tools::assertion_result has_compiler(boost::unit_test::test_unit_id /*unit*/) {
  boost::test_tools::assertion_result result(true);
  try {
    detail::gpu_compiler(Vendor, "sm_90");
  } catch (const Error& error) {
    result = false;
    result.message() << error.what();
  }
  return result;
}

boost::test_tools::assertion_result has_record(boost::unit_test::test_unit_id /*unit*/) {
  boost::test_tools::assertion_result result(std::getenv("WEFT_RECORDED_KERNELS") != nullptr);
  result.message() << "WEFT_RECORDED_KERNELS names no record of the stand-in";
  return result;
}

std::set<std::string> recorded_sources() {
  std::ifstream record(std::getenv("WEFT_RECORDED_KERNELS"));
  std::set<std::string> sources;
  for (std::string source; std::getline(record, source, '\0');) sources.insert(source);
  return sources;
}

// Both wavefront sizes, unless a newer ROCm is to be tried on newer cards.
std::vector<std::string> amd_test_architectures() {
  const char* given = std::getenv("WEFT_TEST_ARCHITECTURES");
  std::istringstream words(given != nullptr ? given : "gfx90a gfx1030");
  std::vector<std::string> architectures;
  for (std::string word; words >> word;) architectures.push_back(word);
  return architectures;
}

// As one program, since hipRTC spends longer on its own headers than on most kernels.
detail::GpuBinary compile_together(const std::set<std::string>& sources, const std::string& architecture) {
  std::string program;
  for (std::string source : sources) {
    constexpr std::string_view linkage = "extern \"C\" ";
    for (std::size_t at = 0; (at = source.find(linkage, at)) != std::string::npos;) source.erase(at, linkage.size());
    program += "namespace kernel" + std::to_string(program.size()) + " {\n" + source + "}\n";
  }
  return detail::hiprtc_compiler().compile({.source = program, .architecture = architecture});
}

// As a program that links LLVM itself would have it.
void* load_shared_llvm() { return dlopen("libLLVM.so.19.1", RTLD_NOW | RTLD_GLOBAL); }

boost::test_tools::assertion_result has_shared_llvm(boost::unit_test::test_unit_id /*unit*/) {
  boost::test_tools::assertion_result result(load_shared_llvm() != nullptr);
  result.message() << "LLVM 19 is not installed as a shared library";
  return result;
}

// Every helper of the printer, for every type that it takes.
std::vector<Assignment> all_operations() {
  std::vector<Assignment> all;
  const auto put = [&](DType type, const Expr& value) {
    all.push_back(Field("out" + std::to_string(all.size()), 1, {.dtype = type})() = value);
  };
  const Field real("real", 1, {.components = {2}});
  for (const DType type : {i8, u16, i32, u64}) {
    const Field n("n" + std::string(name_of(type)), 1, {.dtype = type});
    const Expr a = n(), b = cast(type, real()[0]);
    put(type, (a / b + a % b - floor_div(a, b) * floor_mod(a, b)) ^ (a << b) ^ (~a >> b) ^ min(abs(a), max(-a, b)));
    all.push_back(add_into(Field("sum" + n.name(), 1, {.dtype = type}).at(0), a));
  }
  for (const DType type : {f32, f64}) {
    const Expr a = cast(type, real()[0]), b = cast(type, real()[1]);
    Expr sum = min(a, b) / max(floor(a), ceil(b)) + sqrt(trunc(a)) + copysign(round(a), rint(b)) + abs(a);
#define WEFT_ADD_UNARY(name, accuracy) sum += name(a);
#define WEFT_ADD_BINARY(name, accuracy) sum += name(a, b);
    WEFT_UNARY_MATH(WEFT_ADD_UNARY)
    WEFT_BINARY_MATH(WEFT_ADD_BINARY)
#undef WEFT_ADD_UNARY
#undef WEFT_ADD_BINARY
    sum += pow(a, 2.4);
    for (const DType stored : {type, f16, bf16}) put(stored, sum);
    put(boolean, a < b || !(a == sum));
  }
  for (const DType type : {f32, f64}) {
    all.push_back(add_into(Field("total" + std::string(name_of(type)), 1, {.dtype = type}).at(0), real()[0]));
  }
  all.push_back(set_sum(Symbol("sum"), real()[0]));
  all.push_back(set_any(Symbol("any"), real()[1] > 0));
  return all;
}

void check_workloads(Target target, const std::string& architecture) {
  for (const bench::Formula& formula :
       {bench::jacobi7(), bench::jacobi7(f32), bench::wave25(), bench::lbm19(f32), bench::hdiff()}) {
    const GpuCode code = compile_for(create_kernel(formula.assignments, {.target = target}), architecture);
    BOOST_TEST_MESSAGE(architecture << ": " << code.registers << " registers");
    BOOST_TEST(code.registers > 8);
    BOOST_TEST(code.spilled_bytes == 0);
  }
}

void check_language(Target target, const std::string& architecture) {
  BOOST_TEST(!compile_for(create_kernel(all_operations(), {.target = target}), architecture).binary.empty());

  const Field f("a */ \"b", 2), g("threadIdx", 2, {.dtype = f16});
  const Symbol k("int", i64);
  const Table weights("weights", {1.0, 0.5, -0.0});
  const KernelFunction sweep =
      create_kernel({f() = f(0, 1) + sum_over(k, 0, 3, weights[k] * cast(f64, g.at(k, coord(1))))},
                    {.target = target,
                     .function_name = "main",
                     .iteration_slice = {{.start = coord(1) % 2, .step = 2}},
                     .sweep = Sweep{.axis = 1, .backward = true},
                     .flush_denormals = true});
  BOOST_TEST(!compile_for(sweep, architecture).binary.empty());
}

GpuCode squeezed_lbm(Target target, const std::string& architecture) {
  const GpuOptimConfig options{.block = {1024}, .cells_per_thread = {2, 1, 2}, .min_blocks = 2};
  return compile_for(create_kernel(bench::lbm19().assignments, {.target = target, .gpu_optim = options}), architecture);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(hiprtc, *boost::unit_test::precondition(has_compiler<Target::Hip>))

BOOST_AUTO_TEST_CASE(the_language_compiles_and_the_workloads_spill_nothing) {
  for (const char* architecture : {"gfx90a", "gfx1030"}) {
    check_language(Target::Hip, architecture);
    check_workloads(Target::Hip, architecture);
  }
}

BOOST_AUTO_TEST_CASE(spills_are_reported) { BOOST_TEST(squeezed_lbm(Target::Hip, "gfx90a").spilled_bytes > 0); }

BOOST_AUTO_TEST_CASE(the_machine_code_rounds_as_the_cpu_does) {
  const Field x("x", 1, {.dtype = f32}), root("root", 1, {.dtype = f32}), half("half", 1, {.dtype = f16});
  const Field y("y", 1, {.dtype = f32});
  const std::string code = compile_for(create_kernel({root() = sqrt(x()), half() = x() * x(), y() = y() * x() + 3},
                                                     {.target = Target::Hip, .math = Math::Strict}),
                                       "gfx90a")
                               .assembly;
  BOOST_TEST((mentions(code, "v_rsq_f64") && !mentions(code, "v_sqrt_f32") && !mentions(code, "v_sqrt_f64")));
  BOOST_TEST((mentions(code, "v_cvt_f16_f32") && !mentions(code, "v_fma_mix")));
  for (const char* fused : {"fma_f32", "fmac_f32", "mad_f32", "mac_f32"}) BOOST_TEST(!mentions(code, fused), fused);
  BOOST_TEST(mentions(code, "global_load_dwordx4"));
}

BOOST_AUTO_TEST_CASE(it_shares_a_process_with_two_other_llvms, *boost::unit_test::precondition(has_shared_llvm)) {
  void* own = load_shared_llvm();
  void* context = reinterpret_cast<void* (*)()>(dlsym(own, "LLVMContextCreate"))();
  const ScopedVariable no_cache("WEFT_CACHE_MB", "0");
  const Field f("f", 1);
  BOOST_TEST(compile_for(create_kernel({f() = 3}, {.target = Target::Hip}), "gfx90a").registers > 0);
  const Array array({5});
  compile(create_kernel({f() = 3}))({{f, array}});
  BOOST_TEST(array.read<double>()(4) == 3);
  reinterpret_cast<void (*)(void*)>(dlsym(own, "LLVMContextDispose"))(context);
}

BOOST_AUTO_TEST_CASE(a_target_id_sets_the_features) {
  const Field f("f", 1);
  const KernelFunction function = create_kernel({f() = 1}, {.target = Target::Hip});
  const GpuCode code = compile_for(function, "gfx90a:sramecc+:xnack-");
  BOOST_TEST((mentions(code.binary, "gfx90a:sramecc+:xnack-") && mentions(code.assembly, "s_endpgm")));
  for (const char* target : {"gfx90a:", "gfx90a:xnack", "gfx90a:xnack+:xnack-", "gfx90a:turbo+", "gfx1030:xnack+"})
    CHECK_REFUSED(std::string("'") + target + "'", compile_for(function, target));
}

BOOST_AUTO_TEST_CASE(an_unusable_toolchain_is_named) {
  const Field f("f", 1);
  const KernelFunction function = create_kernel({f() = 1}, {.target = Target::Hip});
  for (const char* architecture : {"gfx999", "sm_90", "", "gfx90a -O0"}) {
    CHECK_REFUSED(std::string("'") + architecture + "'", compile_for(function, architecture));
  }
  CHECK_REFUSED("Target::Hip", compile_for(create_kernel({f() = 1}), "gfx90a"));
  const ScopedVariable no_cache("WEFT_CACHE_MB", "0");
  const ScopedVariable folder("TMPDIR", "/no/such/folder");
  CHECK_REFUSED("'/no/such/folder'", compile_for(function, "gfx90a"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(recorded_kernels, *boost::unit_test::precondition(has_record) *
                                            boost::unit_test::precondition(has_compiler<Target::Hip>))

BOOST_AUTO_TEST_CASE(compile_for_both_wavefront_sizes) {
  const std::set<std::string> sources = recorded_sources();
  BOOST_REQUIRE(sources.size() > 100U);
  for (const std::string& architecture : amd_test_architectures())
    BOOST_TEST(compile_together(sources, architecture).registers > 0);
}

BOOST_AUTO_TEST_SUITE_END()

// The tests in tools/bench ask for this suite by name, each with a record of its own.
BOOST_AUTO_TEST_SUITE(recorded_steps, *boost::unit_test::disabled() * boost::unit_test::precondition(has_record) *
                                          boost::unit_test::precondition(has_compiler<Target::Hip>))

BOOST_AUTO_TEST_CASE(spill_nothing) {
  const std::set<std::string> sources = recorded_sources();
  BOOST_REQUIRE(sources.size() > 1U);
  for (const std::string& architecture : amd_test_architectures()) {
    const detail::GpuBinary binary = compile_together(sources, architecture);
    const int scratch_bytes = detail::largest_metadata_value(binary.image, ".private_segment_fixed_size");
    BOOST_TEST_MESSAGE(architecture << ": " << sources.size() << " modules, up to " << binary.registers
                                    << " registers");
    BOOST_TEST_CONTEXT(architecture) {
      BOOST_TEST(binary.registers > 0);
      BOOST_TEST(binary.spilled_bytes == 0);
      BOOST_TEST(scratch_bytes == 0);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(nvrtc, *boost::unit_test::precondition(has_compiler<Target::Cuda>))

BOOST_AUTO_TEST_CASE(the_language_compiles_and_the_workloads_spill_nothing) {
  check_language(Target::Cuda, "sm_80");
  check_workloads(Target::Cuda, "sm_90");
}

BOOST_AUTO_TEST_CASE(spills_are_reported) { BOOST_TEST(squeezed_lbm(Target::Cuda, "sm_80").spilled_bytes > 0); }

BOOST_AUTO_TEST_CASE(only_fast_math_contracts) {
  const Field x("x", 1);
  const auto fuses = [&](Math math) {
    const KernelFunction function = create_kernel({x() = x() * x() + 3 * x()}, {.target = Target::Cuda, .math = math});
    return mentions(compile_for(function, "sm_80").assembly, "fma.rn");
  };
  BOOST_TEST(!fuses(Math::Default));
  BOOST_TEST(fuses(Math::Fast));
}

// The stand-in and hipRTC see these only as HIP.
BOOST_AUTO_TEST_CASE(shared_launches_and_staged_values_need_no_local_memory) {
  const Field u("u", 2, {.dtype = f16, .components = {2}}), index("index", 2, {.dtype = i32}), log("log", 1);
  const KernelFunction fill = create_kernel({u()[1] = u(-1, 0)[0] + Symbol("heat", f32)}, {.target = Target::Cuda});
  const KernelFunction source = create_kernel({add_into(log.at(index()), 1)}, {.target = Target::Cuda});
  const std::vector<detail::SharingKernel> kernels{{&fill, {0}, {0, 1}}, {&source, {}, {1, 0}}};
  const std::vector<std::vector<int>> launches{{0, 1, 0}};
  for (const std::string& text : {detail::print_shared_launches(kernels, launches), detail::print_word_setter()}) {
    const std::string ptx = detail::nvrtc_compiler("sm_90").compile({.source = text, .architecture = "sm_90"}).listing;
    BOOST_TEST((mentions(ptx, "st.global") && !mentions(ptx, ".local")));
  }
}

BOOST_AUTO_TEST_CASE(a_card_newer_than_the_toolkit_gets_ptx) {
  const detail::GpuCompilation job{.source = R"(extern "C" __global__ void idle() {})", .architecture = "sm_990"};
  BOOST_TEST(mentions(detail::nvrtc_compiler(job.architecture, 99'000).compile(job).image, ".entry idle"));
  CHECK_REFUSED("the driver, which is for CUDA 10.2", detail::nvrtc_compiler("sm_80", 10'020));
}

BOOST_AUTO_TEST_CASE(an_unknown_architecture_is_named) {
  const Field f("f", 1);
  CHECK_REFUSED("'sm_1'", compile_for(create_kernel({f() = 1}, {.target = Target::Cuda}), "sm_1"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
