#include <bit>

#include "tests/tools/weft/workshop.hpp"
#include "weft/jit/gpu/compile/compiler.hpp"

namespace weft::test {
namespace {

const std::string smoothing_program = R"(field u, next: f64[2D]
temporary t: f64[2D]
symbol peak
fill_ghosts(u, Periodic{})
t() = (u(1, 0) + u()).tagged({"part", "sum"})
next() = t() / 2
swap_buffers(u, next)
set_max(peak, u())
)";

/// A file of the numbers 10 * x + y, written here byte by byte as NumPy's format description has it.
std::string npy_bytes(int version, bool fortran_order, bool big_endian) {
  constexpr int nx = 4, ny = 3;
  std::string header = concat("{'descr': '", big_endian ? '>' : '<',
                              "f8', 'fortran_order': ", fortran_order ? "True" : "False", ", 'shape': (4, 3), }");
  const int length_bytes = version == 1 ? 2 : 4;
  header.resize(127 - 8 - length_bytes, ' ');
  std::string bytes = concat("\x93NUMPY", static_cast<char>(version), '\0', static_cast<char>(header.size() + 1),
                             std::string(length_bytes - 1, '\0'), header, '\n');
  for (int i = 0; i < nx * ny; ++i) {
    auto element =
        std::bit_cast<std::array<char, 8>>(fortran_order ? 10.0 * (i % nx) + int{i / nx} : 10.0 * int{i / ny} + i % ny);
    if (big_endian) std::ranges::reverse(element);
    bytes.append(element.data(), element.size());
  }
  return bytes;
}

template <Target Vendor>
Verdict can_compile_for(boost::unit_test::test_unit_id /*test*/) {
  Verdict verdict(!refused("", [] { detail::gpu_compiler(Vendor, "sm_90"); }));
  verdict.message() << "there is no run-time compiler for " << Vendor;
  return verdict;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tool_commands, *boost::unit_test::precondition(has_tool))

BOOST_AUTO_TEST_CASE(run_reads_every_kind_of_npy_with_numpys_axes) {
  const Workshop shop;
  shop.write("slope.weft", "field u, v: f64[2D]\nsymbol k = 1\nv() = k * (u(1, 0) - u()) + u()");
  for (const auto& [version, fortran_order, big_endian] :
       {std::tuple{1, false, false}, {2, true, false}, {3, false, true}, {1, true, true}}) {
    shop.write("u.npy", npy_bytes(version, fortran_order, big_endian));
    BOOST_TEST(shop.output_of("weft run slope.weft u=u.npy k=-0.5 --save v=v.npy") ==
               "v: f64 (4, 3), from 0.0 to 16.0\n");
    WEFT_CHECK(holds(load_npy(shop / "v.npy"), [](const Index& at) {
      return at[0] % 3 != 0 && at[1] == 1 ? 10.0 * static_cast<double>(at[0]) + 1 - 5 : 0;
    }));
  }
}

BOOST_AUTO_TEST_CASE(run_takes_programs_components_and_lists) {
  const Workshop shop;
  shop.write("u.npy", npy_bytes(1, false, false));
  shop.write("smooth.weft", smoothing_program);
  const std::string json = shop.output_of("weft run smooth.weft u=u.npy --steps 2 --save u=u.npy --json");
  BOOST_TEST(json_number(json, "peak") == 22);
  const std::array<double, 4> smoothed{10, 20, 20, 10};
  WEFT_CHECK(holds(load_npy(shop / "u.npy"),
                   [&](const Index& at) { return smoothed.at(at[0]) + static_cast<double>(at[1]); }));

  shop.write("f.npy", npy_bytes(1, false, false));
  save_npy(shop / "cells.npy", listed(i32, {3, 1}, 1));
  BOOST_TEST(shop.output_of("weft run - f=f.npy cells=cells.npy",
                            "field f: f64[1D][3]; index_list cells: i32[1D]\n"
                            "symbol s; option index_field = cells; set_sum(s, f()[2])") == "s = 44.0\n");
}

BOOST_AUTO_TEST_CASE(run_takes_a_model_in_physical_terms_and_stops_it) {
  const Workshop shop;
  shop.write("model.weft", R"(option spacing = 0.5
field p: f64[1D]; field v: f64[1D] {.stagger = {0}}; field traces: f64[9, 1]
points phones: [1D] {.interpolation = Interpolation::Linear} = {{1.0}}
symbol t = 0, last, end = 3
fill_ghosts(p, Extrapolate{2})
v() = partial(p(), 0) / (4 - t)
sample(traces, phones, v())
set_scalar(last, traces.at(time_step(), 0))
set_scalar(t, t + 1)
)");
  const std::string run = "weft run model.weft 'p=pow(position(0), 2)' traces=0 --size 8 --steps 9 ";
  BOOST_TEST(json_number(shop.output_of(run + "--until 't >= end' --json"), "last") == 1);
  BOOST_TEST(json_number(shop.output_of(run + "'phones={{2.25}}' end=4 --until 't >= end' --json"), "last") == 4.5);
  BOOST_CHECK(shop.refuses(run + "--check-finite", "in step 4, the stage for 'v'"));
}

BOOST_AUTO_TEST_CASE(run_reads_narrower_types_and_archives) {
  const Workshop shop;
  shop.write("twice.weft", "field u, v: f64[2D]\nv() = 2 * u()");
  for (const DType type : {f16, f32, i32, i64, u8, boolean}) {
    save_npy(shop / "u.npy", filled({4, 3}, {.dtype = type}, [](const Index& at) { return at[0] % 2; }));
    BOOST_TEST(shop.output_of("weft run twice.weft u=u.npy") == "v: f64 (4, 3), from 0.0 to 2.0\n");
  }
  for (const char* name : {"plain.npz", "compressed.npz", "unnamed.npz"}) {
    shop.write("a.npz", detail::read_file(source_path(concat("tests/runtime/", name))));
    for (const char* line : {"weft run twice.weft u=a.npz", "cat a.npz | weft run twice.weft u=/dev/stdin"}) {
      BOOST_TEST(shop.output_of(line) == "v: f64 (4, 3), from 0.0 to 64.0\n");
    }
  }
  shop.write("b.npz", detail::read_file(source_path("tests/runtime/plain.npz")));
  BOOST_TEST(shop.output_of("weft run twice.weft u=b.npz:n") == "v: f64 (4, 3), from -64.0 to 0.0\n");
  WEFT_CHECK(shop.refuses("weft run twice.weft u=1 v=b.npz", "no array called 'v', only 'u', 'n'"));
}

BOOST_AUTO_TEST_CASE(a_quotient_of_integers_becomes_no_float) {
  const Workshop shop;
  shop.write("k.weft", "field u, v: f64[1D]; field n: i32[1D]; symbol count: i32 = 8, a = 8\nv() = u() + n()");
  const std::string run = "weft run k.weft --size 8 ";
  for (const char* value :
       {"coord(0)/8", "1+2*(coord(0)/8)", "sin(coord(0)/8)", "coord(0)/count*0.5", "cast(f64,coord(0)/8)",
        "where(coord(0)/8<0.5,1,2)", "where(coord(0)>1,coord(0)/8,0)", "1/count"}) {
    WEFT_CHECK(shop.refuses(concat(run, "n=0 'u=", value, "'"), "divides integers"));
  }
  WEFT_CHECK(shop.refuses(run + "n=0 'u=coord(0)/count'", "'coord(0)/count' of 'u'"));
  WEFT_CHECK(shop.refuses(run + "u=0 n=0 'a=2*(1/8)'", "divides integers, and the result is not whole; write 1.0 / 8"));
  for (const auto& [values, highest] :
       std::vector<std::pair<std::string, std::string>>{{"n=0 'u=coord(0)/8.0'", "0.875"},
                                                        {"n=0 'u=coord(0)/a'", "0.875"},
                                                        {"n=0 'u=floor_div(coord(0),2)'", "3.0"},
                                                        {"u=0 'n=coord(0)/2'", "3.0"},
                                                        {"n=0 'u=(coord(0)/4+coord(0)/2)%2'", "1.0"},
                                                        {"n=0 'u=0.5*(coord(0)/2&1)'", "0.5"},
                                                        {"n=0 'u=where(coord(0)/4==1,0.5,0)'", "0.5"}}) {
    WEFT_CHECK(has_part(shop.output_of(run + values), "from 0.0 to " + highest));
  }
}

BOOST_AUTO_TEST_CASE(a_symbols_value_does_not_become_zero_or_infinity) {
  const Workshop shop;
  for (const char* rest : {"symbol a: f32 = 1e-50", "symbol a = 1e-50; option default_dtype = f32",
                           "symbol a = 1e-50; option default_dtype = f32; program"}) {
    shop.write("k.weft", concat("field u: f32[1D]\n", rest, "\nu() = a"));
    for (const char* value : {"", "a=1e-60", "a=1e60", "'a=1e-200*1e-200'"}) {
      WEFT_CHECK(shop.refuses(concat("weft run k.weft --size 2 ", value), "would become"));
    }
    WEFT_CHECK(has_part(shop.output_of("weft run k.weft --size 2 a=0.5"), "from 0.5"));
  }
}

BOOST_AUTO_TEST_CASE(an_output_replaces_only_an_earlier_output) {
  const Workshop shop;
  for (const char* name : {"a.ipp", "a.pyx", "a.go", "a.js", "a.tex", "a.md", "a.ll", "notes", "CMakeLists.txt"}) {
    shop.write(name, "mine");
    for (const char* flags : {"--as binary", "--as ir", "--json"}) {
      WEFT_CHECK(shop.refuses(concat("weft show heat.weft ", flags, " -o ", name), "without the comment"));
    }
    BOOST_TEST(shop.read(name) == "mine");
  }
  shop.write("report.txt", "old");
  for (const char* flags : {"-o report.txt", "-o a.ir", "--as llvm -o b.ll", "--as binary -o code", "--json -o data"}) {
    BOOST_TEST(shop.output_of(concat("for pass in 1 2; do weft show heat.weft ", flags, " || exit; done")).empty());
  }
  BOOST_TEST(shop.read("report.txt") == shop.output_of("weft show heat.weft"));
  BOOST_TEST(shop.read("b.ll").ends_with("\n; Generated by Weft.\n"));
}

BOOST_AUTO_TEST_CASE(no_output_replaces_an_input_a_source_or_another_output) {
  const Workshop shop;
  shop.write("u.npy", npy_bytes(1, false, false));
  const std::string checksums = "cksum heat.weft script u.npy solver.c";
  const std::string before = shop.output_of(
      "cp heat.weft script; echo mine > solver.c; ln -s solver.c link.o; ln u.npy hard.npy; ln -s new.npy ahead.npy;"
      "ln -s both.c both.h;" +
      checksums);
  for (const auto& [line, message] : std::vector<std::pair<std::string, std::string>>{
           {"show heat.weft --as binary -o ./heat.weft", "would replace the input"},
           {"show - -o script < script", "would replace the input"},
           {"bench script --size 16 --svg script", "would replace the input"},
           {"run script u=1 --size 4 --save next=script", "would replace the input"},
           {"run heat.weft u=u.npy --save next=hard.npy", "would replace the input"},
           {"bench heat.weft u=u.npy --svg u.npy", "would replace the input"},
           {"export heat.weft -o solver.c", "'solver.c', which Weft did not write"},
           {"export heat.weft -o link.o", "which Weft did not write"},
           {"show heat.weft --as c -o solver.c", "which Weft did not write"},
           {"show script -o heat.weft", "which Weft did not write"},
           {"run heat.weft u=1 --size 4 --save next=new.npy --save u=./new.npy", "saved to twice"},
           {"run heat.weft u=1 --size 4 --save next=new.npy --save u=ahead.npy", "saved to twice"},
           {"export heat.weft -o both.c", "saved to twice"}}) {
    WEFT_CHECK(shop.refuses("weft " + line, message));
  }
  const std::string errors =
      shop.shell("weft", ":load script\n:save solver.c\n:save heat.weft\n:show -o script").errors;
  BOOST_TEST(std::ranges::count(errors, '\n') == 3);
  BOOST_TEST(shop.output_of(checksums) == before);
  BOOST_TEST(shop.output_of("for pass in 1 2; do weft show heat.weft --as cuda -o heat.cu || exit; done").empty());
}

BOOST_AUTO_TEST_CASE(what_a_kernel_reads_by_coordinates_has_a_size_of_its_own) {
  const Workshop shop;
  shop.write("u.npy", npy_bytes(1, false, false));
  shop.write("pick.weft", "field fine, coarse: f64[2D]\ncoarse() = fine.at(2 * coord(0) + 1, 2)");
  BOOST_TEST(shop.output_of("weft run pick.weft fine=u.npy --size 2,1") == "coarse: f64 (2, 1), from 12.0 to 32.0\n");
}

BOOST_AUTO_TEST_CASE(fixed_ghosts_are_given_to_both_fields_of_a_swap) {
  const Workshop shop;
  shop.write("sum.weft", "field u, next: f64[1D]\nnext() = u(1) + 1\nswap_buffers(u, next)");
  WEFT_CHECK(shop.refuses("weft run sum.weft u=100 --size 20 --steps 2", "which are undefined"));
  WEFT_CHECK(has_part(shop.output_of("weft run sum.weft u=100 next=100 --size 20 --steps 010"),
                      "u: f64 (20), from 101.0 to 110.0"));
}

BOOST_AUTO_TEST_CASE(export_replaces_only_a_header_that_it_wrote) {
  const Workshop shop;
  shop.write("solver.h", "int solve(void);");
  WEFT_CHECK(shop.refuses("weft export heat.weft -o solver.c", "'solver.h', which Weft did not write"));
  BOOST_TEST(shop.read("solver.h") == "int solve(void);");
  WEFT_CHECK(has_part(shop.output_of("weft export heat.weft -o heat.c && weft export heat.weft -o heat.c --name again"),
                      "wrote"));
  WEFT_CHECK(has_part(shop.read("heat.h"), "int again("));
}

BOOST_AUTO_TEST_CASE(failures_go_to_standard_error_and_lose_nothing) {
  const Workshop shop;
  shop.write("u.npy", npy_bytes(1, false, false));
  shop.write("cut.npy", npy_bytes(1, false, false).substr(0, 150));
  shop.write("racy.weft", "field u: f64[1D]\nfill_ghosts(u, Periodic{})\nu() = u(1)\nu() += 1");
  shop.write("kept.npy", "precious");
  shop.write("single.weft", "field u: f32[2D]\nu() += 1");
  save_npy(shop / "wide.npy", Array({5, 3}));
  for (const auto& [line, message] : std::vector<std::pair<std::string, std::string>>{
           {"shwo heat.weft", "did you mean 'show'?"},
           {"show", "FILE is required"},
           {"show absent.weft", "cannot read 'absent.weft'"},
           {"show u.npy", "not UTF-8 text"},
           {"show heat.weft --as lvm", "did you mean 'llvm'?"},
           {"show heat.weft --as asm --arch gfx9999", "gfx"},
           {"show heat.weft --option cpu_optim.lanes=3", "'lanes'"},
           {"show racy.weft", "racy.weft:3:1: "},
           {"run racy.weft u=1 --size 4", "racy.weft:3:1: "},
           {"show heat.weft --as c --size 8", "leave out --size"},
           {"run heat.weft u=start.np", "cannot read 'start.np'"},
           {"show heat.weft > /dev/full", "could not be written"},
           {"run heat.weft --size 4", "'u' is read, but has no data"},
           {"run heat.weft u=u.npy alhpa=1", "did you mean 'alpha'?"},
           {"run heat.weft u=u.npy alpha=0,2", "found ','"},
           {"run heat.weft u=u.npy --sav next=kept.npy", "did you mean '--save'?"},
           {"run heat.weft u=cut.npy --save next=kept.npy", "'cut.npy'"},
           {"run single.weft u=u.npy", "'u.npy' into field 'u': it holds f64"},
           {"run heat.weft u=u.npy next=wide.npy", "give arrays of one size"},
           {"run heat.weft u=u.npy --save next=kept.npy --save u=absent/u.npy", "absent/u.npy"},
           {"run heat.weft u=1 --size 100000000", "weft: "},
           {"run heat.weft u=u.npy --steps 2", "--steps is for a Program"},
           {"run heat.weft u=u.npy --save next=next.png", "must end in .npy"},
           {"run heat.weft 'u=(coord(0) + 0.5) ^ 2' --size 4", "for a power, write pow(a, b)"},
           {"bench racy.weft --steps 0", "--steps"},
           {"bench heat.weft --size 0", "nothing to time"},
           {"export heat.weft -o heat.txt", "must end in .c"},
           {"export heat.weft -o heat.c --name 'a b'", "cannot be called 'a b'"}}) {
    WEFT_CHECK(shop.refuses("weft " + line, message));
  }
  BOOST_TEST(shop.read("kept.npy") == "precious");
}

BOOST_AUTO_TEST_CASE(show_prints_each_form_of_a_kernel_and_of_a_program) {
  const Workshop shop;
  shop.write("smooth.weft", smoothing_program);
  for (const auto& [flags, part] :
       std::vector<std::pair<std::string, std::string>>{{"", "next"},
                                                        {"--after parse", "weft 1\n"},
                                                        {"--after lower", "next"},
                                                        {"--after schedule", "lanes"},
                                                        {"--after unroll", "next"},
                                                        {"--after emit", "alloca"},
                                                        {"--as llvm", "define "},
                                                        {"--as asm --arch x86-64-v4", "zmm"},
                                                        {"--as hip", "__global__"},
                                                        {"--as cuda", "__global__"},
                                                        {"--as c", "const weft_array*"},
                                                        {"--as dot", " -> "},
                                                        {"--as plan", "next"},
                                                        {"--as offload", "u"},
                                                        {"--as parameters --json", R"("name": "next")"}}) {
    for (const char* file : {"heat.weft", "smooth.weft"}) {
      WEFT_CHECK(has_part(shop.output_of(concat("weft show ", file, ' ', flags)), part));
    }
  }
  WEFT_CHECK(has_part(shop.output_of("weft show smooth.weft --as dot"), "label=swap"));
  WEFT_CHECK(has_part(shop.output_of("weft show heat.weft --as schedule"), "streaming stores: next"));
  WEFT_CHECK(has_part(shop.output_of("weft show heat.weft --as schedule --size 32"), "streaming stores: none"));
  const std::string narrow = "WEFT_CPU=sse2 weft show heat.weft --as schedule --size ";
  WEFT_CHECK(has_part(shop.output_of(narrow + "9x40000000"), "streaming stores: none"));
  WEFT_CHECK(has_part(shop.output_of(narrow + "900x400000"), "streaming stores: next"));
  const std::string cost = shop.output_of("weft show smooth.weft --as cost --json");
  BOOST_TEST(json_number(cost, "flops", cost.find("\"part\"")) >= 1);
}

BOOST_AUTO_TEST_CASE(the_schedule_gives_the_block_that_is_launched) {
  const Workshop shop;
  const auto schedule = [&](const char* flags) {
    return shop.output_of(concat("weft show heat.weft --as schedule ", flags));
  };
  // The source bounds the threads of a block.
  WEFT_CHECK(has_part(shop.output_of("weft show heat.weft --as cuda"), "__launch_bounds__(256)"));
  for (const char* flags : {"--arch sm_90", "--arch gfx1100"})
    WEFT_CHECK(has_part(schedule(flags), "threads in a block: 32 x 8 x 1\n"));
  WEFT_CHECK(has_part(schedule("--option target=Target::Hip"), "threads in a block: 64 x 4 x 1\n"));
  WEFT_CHECK(has_part(schedule("--arch gfx90a --size 2"), "blocks: 1 x 1 x 1\n"));
  WEFT_CHECK(has_part(schedule("--arch x86-64-v4"), "8 lanes"));
}

BOOST_AUTO_TEST_CASE(amd_code_needs_no_card, *boost::unit_test::precondition(can_compile_for<Target::Hip>)) {
  const std::string json = Workshop().output_of("weft show heat.weft --as asm --arch gfx90a --json");
  WEFT_CHECK(has_part(json, "s_endpgm"));
  BOOST_TEST(json_number(json, "registers") > 4);
}

BOOST_AUTO_TEST_CASE(nvidia_code_needs_no_card, *boost::unit_test::precondition(can_compile_for<Target::Cuda>)) {
  const std::string json = Workshop().output_of("weft show heat.weft --as asm --arch sm_90 --json");
  WEFT_CHECK(has_part(json, "fma.rn.f64"));
  BOOST_TEST(json_number(json, "registers") > 4);
}

BOOST_AUTO_TEST_CASE(bench_counts_the_work_and_draws_the_roofline) {
  const Workshop shop;
  const std::string json = shop.output_of(
      "cp heat.weft 'a<b\xE9.weft' && weft bench 'a<b\xE9.weft' --size 100,50 --rounds 1 --json --svg roof.svg");
  BOOST_TEST(json_number(json, "cells") == 5000);
  BOOST_TEST(json_number(json, "flops") == 7 * 5000);
  BOOST_TEST(json_number(json, "bytes") == 16 * 5000);
  BOOST_TEST(json_number(json, "seconds") > 0);
  BOOST_TEST(json_number(json, "fraction") > 0);
  WEFT_CHECK(has_part(shop.read("roof.svg"), ">a&#60;b%E9: "));
  WEFT_CHECK(has_part(shop.output_of("weft devices --json"), R"("device": "cpu")"));
}

BOOST_AUTO_TEST_CASE(compare_shows_the_changed_code_and_both_times) {
  const std::string json =
      Workshop().output_of("weft compare heat.weft --with math=strict --as ir --size 64 --rounds 1 --json");
  WEFT_CHECK(has_part(json, "fma("));
  BOOST_TEST(json_number(json, "seconds", json.find("\"before\"")) > 0);
  BOOST_TEST(json_number(json, "seconds", json.find("\"after\"")) > 0);
}

BOOST_AUTO_TEST_CASE(the_repl_saves_a_file_that_states_its_format) {
  const Workshop shop;
  const detail::Outcome session =
      shop.shell("weft", ":load heat.weft\nsymbol alpha = 0.25\n:save a.weft\n:load a.weft\n:save b.weft");
  BOOST_TEST(session.errors == "");
  BOOST_TEST(shop.read("a.weft").starts_with("weft 1\n"));
  WEFT_CHECK(has_part(shop.read("a.weft"), "symbol alpha = 0.25\n"));
  BOOST_TEST(shop.read("b.weft") == shop.read("a.weft"));
}

BOOST_AUTO_TEST_CASE(the_repl_knows_the_home_folder_and_saves_no_text_over_data) {
  const Workshop shop;
  shop.write("u.npy", npy_bytes(1, false, false));
  const detail::Outcome session =
      shop.shell("export HOME=$PWD; weft", ":load ~/heat.weft\n:save u.npy\n:run u=~/u.npy");
  WEFT_CHECK(has_part(session.errors, "--save NAME=u.npy"));
  WEFT_CHECK(has_part(session.output, "next: f64 (4, 3)"));
}

BOOST_AUTO_TEST_CASE(the_repl_puts_a_line_where_it_belongs) {
  BOOST_TEST(Workshop().output_of("weft", "field a, b: f64[1D]\na() = 1; b() = 2\na() = 3 # three\n+ 4\n:list") ==
             "replaced: a() = 1;\nfield a, b: f64[1D]\na() = 3 # three\n+ 4\n b() = 2\n");
}

BOOST_AUTO_TEST_CASE(the_repl_replaces_one_symbol_of_a_line) {
  const Workshop shop;
  const std::string line = "symbol e, a = max(1, 2), i, n: i32, b = 3\n";
  BOOST_TEST(shop.output_of("weft", line + "symbol a = 5\n:list") ==
             "replaced: symbol a = max(1, 2)\nsymbol e\nsymbol a = 5\nsymbol i, n: i32\nsymbol b = 3\n");
  BOOST_TEST(shop.output_of("weft", line + "symbol c\n:list") == line + "symbol c\n");
  BOOST_TEST(shop.output_of("weft", "symbol a = 1, b = 2\nsymbol a = 3, b = 4\n:list") ==
             "replaced: symbol a = 1, b = 2\nsymbol a = 3, b = 4\n");
}

BOOST_AUTO_TEST_CASE(gdb_stops_in_a_kernel_by_its_name, *needs_program("gdb")) {
  const detail::Outcome session = Workshop().shell(
      "ASAN_OPTIONS=detect_leaks=0 gdb -nx -batch -readnever -iex 'set debuginfod enabled off' -ex 'set breakpoint "
      "pending on' "
      "-ex 'break weft_heat' -ex run -ex 'backtrace 1' "
      "--args weft run heat.weft u=1 --size 8 --option 'function_name=\"heat\"'");
  WEFT_CHECK(has_part(session.output + session.errors, " in weft_heat ()\n#0 "));
}

BOOST_AUTO_TEST_CASE(perf_gets_a_map_only_when_asked) {
  const Workshop shop;
  const auto map_with = [&](const std::string& setting) {
    // An earlier process with the same number may have left a map.
    return shop.output_of("sh -c 'rm -f /tmp/perf-$$.map; exec env -u PERF_BUILDID_DIR " + setting +
                          " weft run heat.weft u=1 --size 8' > log & wait $!; " +
                          "map=/tmp/perf-$!.map; if [ -e $map ]; then cat $map; rm $map; fi");
  };
  WEFT_CHECK(has_part(map_with("WEFT_PERF_MAP=1"), " weft_kernel\n"));
  BOOST_TEST(map_with("") == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
