// Looking at whole Programs, and timing them.
#include <set>
#include <sstream>

#include "tests/tools/weft/workshop.hpp"

namespace weft::test {
namespace {

const std::string tiled_elastic = "elastic.weft --size 32 --option tile_steps=4 ";

std::set<std::string> words_of(const std::string& text) {
  std::set<std::string> words;
  std::istringstream in(text);
  for (std::string word; in >> word;) words.insert(word);
  return words;
}

/// A number of the JSON object that has this name.
double number_of_row(const std::string& json, const std::string& name, const std::string& key) {
  const std::size_t row = json.find(R"("name": ")" + name + '"');
  BOOST_REQUIRE_MESSAGE(row != std::string::npos, name << " is not in " << json);
  return json_number(json, key, row);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tool_programs, *boost::unit_test::precondition(has_tool))

BOOST_AUTO_TEST_CASE(every_form_takes_a_stage_by_its_name) {
  const Workshop shop;
  for (const char* form : {"ir", "kernels", "parameters", "footprint", "dot", "cost", "schedule", "plan", "offload",
                           "llvm", "asm", "loop", "hip", "cuda", "c"}) {
    const std::string show = concat("weft show elastic.weft --size 16 --as ", form);
    const std::string velocity = shop.output_of(show + " vx");
    BOOST_TEST(velocity != shop.output_of(show + " traces"), form);
    BOOST_TEST(velocity.find("the samples for") == std::string::npos, form);
  }
  const std::string kernel = shop.output_of("weft show elastic.weft --size 16 vy");
  WEFT_CHECK(has_part(kernel, "# vx+vy+vz: "));
  for (const char* name : {"vx+vy+vz", "4"})
    BOOST_TEST(shop.output_of(concat("weft show elastic.weft --size 16 ", name)) == kernel);
  WEFT_CHECK(shop.refuses("weft show elastic.weft --size 16 tracse", "did you mean 'traces'?"));
  WEFT_CHECK(shop.refuses("weft show elastic.weft --size 16 --as binary -o all.o", "holds one kernel"));
  WEFT_CHECK(shop.refuses("weft show heat.weft next", "this is no Program"));
}

BOOST_AUTO_TEST_CASE(stages_that_a_gpu_fuses_are_shown_with_their_symbols) {
  const Workshop shop;
  const std::string steps = R"(field u, v: f64[2D]; symbol a, b; option tile_steps = 2
fill_ghosts(u, Reflect{})
v() = a * u(0, 1) + b * u(-1, 0)
swap_buffers(u, v)
set_scalar(a, a + b))";
  const std::string source = shop.output_of("weft show - --size 256 --as cuda", steps);
  // `b` is the same in both steps, and `a` is not.
  WEFT_CHECK(has_part(source, "symbol2"));
  WEFT_CHECK(!has_part(source, "symbol3"));
  const std::string columns = R"(field u: f64[3D]; temporary t: f64[3D]; symbol a
stage({t() = a * u()}, {.sweep = Sweep{.axis = 2}})
stage({u() = t() + u(0, 0, 1)}, {.sweep = Sweep{.axis = 2, .backward = true}}))";
  WEFT_CHECK(has_part(shop.output_of("weft show - --size 256,256,16 --as cuda", columns), "symbol0"));
}

BOOST_AUTO_TEST_CASE(an_inlined_stage_is_shown_in_each_kernel_that_computes_it) {
  const Workshop shop;
  shop.write("k.weft", R"(field u, a, b: f64[2D]; temporary twice: f64[2D]
twice() = 2 * u()
a() = twice(1, 0)
b() = twice() + a.at(0, 0))");
  const std::set<std::string> words = words_of(shop.output_of("weft show k.weft --size 16 --as kernels twice"));
  BOOST_TEST((words.contains("a") && words.contains("b") && !words.contains("twice")));
}

BOOST_AUTO_TEST_CASE(the_tags_that_a_plan_names_can_be_typed) {
  const Workshop shop;
  const auto plan_with = [&](const char* tag) {
    return shop.output_of("weft show - --as plan --size 16",
                          concat("field u, v: f64[1D]; temporary t: f64[1D] {.tags = {", tag,
                                 "}}\nt() = exp(sin(u()))\nv() = t(-1) + t() + t(1)"));
  };
  WEFT_CHECK(has_part(plan_with("tags::stored"), "it is tagged as stored"));
  WEFT_CHECK(has_part(plan_with("tags::inlined"), "'t': not stored"));
}

BOOST_AUTO_TEST_CASE(the_code_that_is_shown_is_that_which_runs_under_its_name, *needs_program("nm")) {
  const Workshop shop;
  std::set<std::string> sizes;
  for (const std::string& text : {tiled_elastic, std::string("elastic.weft --size 32 --option tile=false ")}) {
    const std::string size =
        shop.output_of(concat("weft show ", text, "vx --as binary -o k.o && ",
                              "printf %x 0x$(nm -S k.o | grep ' weft_vx_vy_vz$' | cut -d ' ' -f 2)"));
    const std::string map =
        shop.output_of(concat("sh -c 'rm -f /tmp/perf-$$.map; exec env WEFT_PERF_MAP=1 weft run ", text, elastic_medium,
                              " --steps 8' > log & wait $!; cat /tmp/perf-$!.map && rm /tmp/perf-$!.map"));
    WEFT_CHECK(has_part(map, ' ' + size + " weft_vx_vy_vz\n"));
    WEFT_CHECK(has_part(map, " weft_traces\n"));
    sizes.insert(size);
  }
  BOOST_TEST(sizes.size() == 2);
}

BOOST_AUTO_TEST_CASE(assembly_comes_with_its_spills_and_cycles) {
  const Workshop shop;
  const auto loop_of = [&](const std::string& formula) {
    shop.write("k.weft", "field u, v: f64[1D]\noption cpu_optim.lanes = 4\n" + formula);
    return shop.output_of("weft show k.weft --as loop --arch x86-64-v3 --json");
  };
  const std::string copy = loop_of("v() = u()");
  BOOST_TEST(json_number(copy, "cells") == 4);
  BOOST_TEST(json_number(copy, "spills") == 0);
  // No processor takes a vector's square root in fewer than four cycles.
  BOOST_TEST(json_number(copy, "cycles_per_cell") < 1);
  BOOST_TEST(json_number(loop_of("v() = sqrt(sqrt(u()))"), "cycles_per_cell") > 2);
  // Forty roots wait for their sum, in sixteen registers.
  const std::string crowded = loop_of(R"(auto total = u(); auto result = u()
for k in 1:41 { total += sqrt(u(k)) }
for k in 1:41 { result = result * total + sqrt(u(k)) }
v() = result)");
  BOOST_TEST(json_number(crowded, "spills") >= 24);
  BOOST_TEST(json_number(crowded, "reloads") >= 24);
}

BOOST_AUTO_TEST_CASE(the_step_is_drawn_with_its_groups) {
  const Workshop shop;
  const std::string graph = shop.output_of("weft show " + tiled_elastic + "--as dot");
  const auto node = [](const std::string& in, const std::string& label) {
    const std::size_t end = in.find(" [label=\"" + label + "\"", in.find("node ["));
    BOOST_REQUIRE_MESSAGE(end != std::string::npos, label << " is not in " << in);
    const std::size_t begin = in.rfind(' ', end - 1) + 1;
    return in.substr(begin, end - begin);
  };
  const std::size_t tiles = graph.find("4 steps in a pass"), kernel = graph.find("kernel vx+vy+vz");
  BOOST_TEST(tiles < kernel);
  WEFT_CHECK(has_part(graph.substr(kernel, graph.find('}', kernel) - kernel), node(graph, "vz") + " ["));
  WEFT_CHECK(has_part(graph, node(graph, "vz") + " -> " + node(graph, "traces") + " [label=\"vz\"]"));
  BOOST_TEST(graph.find(node(graph, "vx") + " -> " + node(graph, "traces") + ' ') == std::string::npos);

  const std::string ocean = shop.output_of("weft show ocean.weft --size 16 --as dot");
  WEFT_CHECK(has_part(ocean, node(ocean, "condition") + " -> " + node(ocean, "heat") + ';'));
}

BOOST_AUTO_TEST_CASE(graphviz_reads_the_step_whatever_its_names, *needs_program("dot")) {
  const Workshop shop;
  shop.write("k.weft", "field u, `a\"];b`: f64[1D]; program\n`a\"];b`() = u(); u() += 1");
  WEFT_CHECK(has_part(shop.output_of("weft show k.weft --size 8 --as dot | dot -Tsvg"), ">a&quot;];b</text>"));
}

BOOST_AUTO_TEST_CASE(profile_counts_each_kernel_and_tag_within_tiles_too) {
  const Workshop shop;
  shop.write("k.weft", R"(field u, v, w: f64[2D]
points shot: [2D] {.interpolation = Interpolation::Linear} = {{3.5, 4.5}}
v() = (u(1, 0) + u(-1, 0)).tagged({"part", "sum"})
u() = v(0, 1) / 4
if_then(time_step() % 2 == 0, {w() = w() + u(0, 1)})
inject(u(), shot, 1.0))");
  for (const bool is_tiled : {false, true}) {
    const std::string json =
        shop.output_of(concat("weft profile k.weft --size 64 --steps 8 --rounds 1 --json --svg r.svg ",
                              is_tiled ? "--option tile_steps=4" : ""));
    WEFT_CHECK(has_part(json, is_tiled ? R"("in_tiles": true)" : R"("in_tiles": false)"));
    BOOST_TEST(number_of_row(json, "v", "flops") == 64 * 64);
    BOOST_TEST(number_of_row(json, "v", "bytes") == 16 * 64 * 64);
    BOOST_TEST(number_of_row(json, "w", "flops") == 64 * 64 / 2);
    BOOST_TEST(number_of_row(json, "source_u", "bytes") > 0);
    BOOST_TEST(number_of_row(json, "part=sum", "flops") == 64 * 64);
    double seconds = 0;
    for (const char* name : {"v", "u", "w", "source_u"}) {
      BOOST_TEST(number_of_row(json, name, "fraction") > 0);
      seconds += number_of_row(json, name, "seconds");
    }
    BOOST_TEST(seconds <= number_of_row(json, "k", "seconds"));
    WEFT_CHECK(has_part(shop.read("r.svg"), ">k: "));
  }
}

BOOST_AUTO_TEST_CASE(compare_sets_two_plans_side_by_side) {
  const Workshop shop;
  shop.write("a.weft", "field u, v: f64[1D]; temporary t: f64[1D]\nt() = 2 * u()\nv() = t() + 1");
  shop.write("b.weft", shop.read("a.weft") + "\noption optimize = false");
  for (const char* second : {"--with optimize=false", "b.weft"}) {
    const std::string text = shop.output_of(concat("weft compare a.weft --size 64 --rounds 1 ", second));
    const std::size_t left = text.find("'t': not stored");
    BOOST_REQUIRE_MESSAGE(left != std::string::npos, text);
    WEFT_CHECK(has_part(text.substr(left, text.find('\n', left) - left), "|   't': f64 [0:64]"));
    WEFT_CHECK(has_part(text, " times that before\n"));
  }
  WEFT_CHECK(shop.refuses("weft compare a.weft", "needs a second version"));
}

BOOST_AUTO_TEST_CASE(the_plan_gives_the_vector_width_of_the_compiled_loop) {
  const Workshop shop;
  shop.write("k.weft", R"(field u, next: f64[2D]
option cpu_optim.streaming_stores = true
fill_ghosts(u, Neumann{}); next() = u(1, 0) + u(0, 1); swap_buffers(u, next))");
  // Long ragged rows get wider vectors where they are streamed, which is never in tiles.
  for (const char* option : {"tile=false", "tile_steps=2"}) {
    const std::string show = concat("weft show k.weft next --size 1001,64 --option ", option, " --as ");
    const std::string plan = shop.output_of(show + "plan"), words = "vector width ";
    BOOST_REQUIRE_MESSAGE(plan.find(words) != std::string::npos, plan);
    const int width = std::stoi(plan.substr(plan.find(words) + words.size()));
    WEFT_CHECK(has_part(shop.output_of(show + "schedule"), concat("axis 0, ", width, " lanes")));
  }
}

BOOST_AUTO_TEST_CASE(tune_prints_lines_to_paste_and_keeps_the_options_of_the_command) {
  const Workshop shop;
  // With one lane there is usually something to paste, but nothing here depends on which trial wins.
  shop.write("k.weft", "field u, v: f32[1D]\noption cpu_optim.lanes = 1\nv() = sqrt(sqrt(sqrt(u())))\n");
  const std::string run = "weft run k.weft --size 1000 'u=coord(0)' --save v=";
  static_cast<void>(shop.output_of(run + "before.npy"));

  const std::string tune = "weft tune k.weft --size 262144 --option cpu_optim.threads=1 --rounds 1 --seconds 1 ";
  const detail::Outcome tuned = shop.shell(tune + "| tee -a k.weft");
  WEFT_CHECK(has_part(tuned.errors, "  cpu_optim.lanes="));  // the first trial is always made
  WEFT_CHECK(has_part(tuned.output, " at 262144"));
  const std::string schedule = shop.output_of("weft show k.weft --as schedule"), line = "\noption cpu_optim.lanes = ";
  const std::size_t at = tuned.output.find(line);
  const int lanes = at == std::string::npos ? 1 : std::stoi(tuned.output.substr(at + line.size()));
  WEFT_CHECK(has_part(schedule, concat("axis 0, ", lanes, " lanes")));
  BOOST_TEST((tuned.output.find("\noption ") == std::string::npos) ==
             (tuned.output.find("none is clearly faster") != std::string::npos));
  static_cast<void>(shop.output_of(run + "after.npy"));
  BOOST_TEST((shop.read("before.npy") == shop.read("after.npy")));

  const std::string json = shop.output_of(tune + "--option cpu_optim.lanes=1 --json");
  WEFT_CHECK(has_part(json, "cpu_optim.prefetch="));
  BOOST_TEST(json.find("lanes") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
