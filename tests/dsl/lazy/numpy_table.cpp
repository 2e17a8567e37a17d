// Operations beside the NumPy expressions that they must equal. After a change, run record_numpy.py.
#include "tests/dsl/lazy/numpy_results.hpp"

// The body runs in both kinds of context.
#define NUMPY_CASES(name)                                  \
  struct name##_cases : NumpyTable {                       \
    void run();                                            \
  };                                                       \
  BOOST_AUTO_TEST_CASE(name) {                             \
    for (const ArrayContext& context : table_contexts()) { \
      name##_cases{{context}}.run();                       \
    }                                                      \
  }                                                        \
  void name##_cases::run()

namespace weft::test {

BOOST_AUTO_TEST_SUITE(numpy_table)

NUMPY_CASES(creation_and_arithmetic) {
  equals("zeros((2, 3))", context.zeros({2, 3}));
  equals("ones(2, int8)", context.ones({2}, i8));
  equals("full((2, 2), 7)", context.full({2, 2}, 7));
  equals("full((2, 4), v, float32)", context.full({2, 4}, v, f32));
  equals("eye(3)", context.eye(3));
  equals("arange(7, -4, -3)", context.arange(7, -4, -3));
  equals("arange(0.1, 1, 0.2)", context.arange(0.1, 1, 0.2));
  equals("arange(3, 3)", context.arange(3, 3));
  equals("linspace(-1, 0.3, 7)", context.linspace(-1, 0.3, 7));
  equals("a * v - a / v + 0.1", a * v - a / v + 0.1);
  equals("v[:, None] * v", v[{every, new_axis}] * v);
  equals("f * 0.1 + 3", f * 0.1 + 3);
  equals("f * v", f * v);
  equals("f * k", f * k);
  equals("f * c", f * c);
  equals("h * h + 0.1", h * h + 0.1);
  equals("h * c", h * c);
  equals("h * f", h * f);
  equals("c + c", c + c);
  equals("c + b", c + b);
  equals("b - 4", b - 4);
  equals("b * k", b * k);
  equals("w + c", w + c);
  equals("k * 0.5", k * 0.5);
  equals("k / 2", k / 2);
  equals("m + m", m + m);
  equals("m * 2", m * 2);
  equals("-b", -b);
  equals("t // -4", floor_div(t, -4));
  equals("t % -4", t % -4);
  equals("t % k", t % k);
  equals("fmod(t, 4)", fmod(t, 4));
  equals("a // v", floor_div(a, v));
  equals("a % v", a % v);
  equals("odd % 2", odd % 2);
  equals("a // 0.0", floor_div(a, 0.0));
  equals("v // 0.1", floor_div(v, 0.1));
  equals("remainder(a, -2)", remainder(a, -2));
  equals("(t & 6) | (t ^ k)", (t & 6) | (t ^ k));
  equals("~m", ~m);
  equals("~c", ~c);
  equals("(b << 2) >> 1", (b << 2) >> 1);
  equals("t ** 3", pow(t, 3));
  equals("a ** 2", pow(a, 2));
  equals("(-odd) ** 0.5", pow(-odd, 0.5));
  equals("t ** abs(k)", pow(t, abs(k)));
  equals("2 ** arange(60, 66)", pow(2, context.arange(60, 66)));
  equals("c ** b", pow(c, b));
}

NUMPY_CASES(functions_and_comparisons) {
  nearly("abs(a) ** f", pow(abs(a), f));
  nearly("sin(a) * exp(v)", sin(a) * exp(v));
  nearly("tanh(f)", tanh(f));
  nearly("log(v)", log(v));
  nearly("arctan2(a, v)", atan2(a, v));
  nearly("cos(k)", cos(k));
  equals("sqrt(b)", sqrt(b));
  equals("sqrt(abs(f))", sqrt(abs(f)));
  equals("abs(c)", abs(c));
  equals("floor(a) + ceil(a) * trunc(a)", floor(a) + ceil(a) * trunc(a));
  equals("floor(k)", floor(k));
  equals("round(a)", round(a));
  equals("sign(odd)", sign(odd));
  equals("sign(c)", sign(c));
  equals("copysign(v, odd)", copysign(v, odd));
  equals("copysign(b, c)", copysign(b, c));
  equals("minimum(a, odd)", minimum(a, odd));
  equals("maximum(c, b)", maximum(c, b));
  equals("clip(a, -1, v)", clip(a, -1, v));
  equals("isnan(odd)", isnan(odd));
  equals("isinf(odd)", isinf(odd));
  equals("isfinite(odd)", isfinite(odd));
  equals("a > v", a > v);
  equals("(a > v) > (a > 2)", (a > v) > (a > 2));
  equals("odd != odd", odd != odd);
  equals("f == 0.1", f == 0.1);
  equals("b < -1", b < -1);
  equals("c <= 1000", c <= 1000);
  equals("w > c", w > c);
  equals("k >= w", k >= w);
  equals("w == 2**63 - 1", w == INT64_MAX);
  equals("logical_and(a, m)", a && m);
  equals("logical_not(odd)", !odd);
  equals("where(a > 0, a, 0)", where(a > 0, a, 0));
  equals("where(m, f, 2.5)", where(m, f, 2.5));
  equals("where(k, c, b)", where(k, c, b));
  equals("where(m, 1, 2.5)", where(m, 1, 2.5));
  equals("a.astype(int32)", cast(i32, a));
  equals("a.astype(float16)", cast(f16, a));
  equals("t.astype(uint8)", cast(u8, t));
  equals("odd.astype(bool)", cast(boolean, odd));
  equals("w.astype(float32)", cast(f32, w));
}

NUMPY_CASES(indexing) {
  equals("t[1]", t[1]);
  equals("t[-1, 2, -3]", t[{-1, 2, -3}]);
  equals("a[1:, :-1]", a[{Slice{1}, Slice{{}, -1}}]);
  equals("a[::-1, 3:0:-2]", a[{Slice{.step = -1}, Slice{3, 0, -2}}]);
  equals("v[-20:100]", v[Slice{-20, 100}]);
  equals("v[100:-20:-3]", v[Slice{100, -20, -3}]);
  equals("v[3:1]", v[Slice{3, 1}]);
  equals("t[..., 1, None]", t[{ellipsis, 1, new_axis}]);
  equals("t[:, ::-1][1, 1:, ::2][::-1]",
         t[{every, Slice{.step = -1}}][{1, Slice{1}, Slice{.step = 2}}][Slice{.step = -1}]);
  equals("a[k]", a[k]);
  equals("a[:, k]", a[{every, k}]);
  equals("v[t % 4]", v[t % 4]);
  equals("a[k, k]", a[{k, k}]);
  equals("a[k[:, None], k]", a[{k[{every, new_axis}], k}]);
  equals("t[k % 2, :, k]", t[{k % 2, every, k}]);
  equals("t[1, :, k]", t[{1, every, k}]);
  equals("t[:, 1, k]", t[{every, 1, k}]);
  equals("t[None, :, k, 1:]", t[{new_axis, every, k, Slice{1}}]);
  equals("v[k[k]]", v[k[k]]);
  equals("v[:1][k[1:3]]", v[Slice{0, 1}][k[Slice{1, 3}]]);
  equals("a[k[2]]", a[k[2]]);
  equals("a[k[:0]]", a[k[Slice{0, 0}]]);
  equals("assigned(a, 1, v)", a.with(1, v));
  equals("assigned(a, s_[:, 1:3], 9)", a.with({every, Slice{1, 3}}, 9));
  equals("assigned(a, s_[::2, ::-3], a[1:, 1:3])",
         a.with({Slice{.step = 2}, Slice{.step = -3}}, a[{Slice{1}, Slice{1, 3}}]));
  equals("assigned(t, s_[..., -1], a[:, 0])", t.with({ellipsis, -1}, a[{every, 0}]));
  equals("assigned(t, s_[0, None, 1], k[None, None])", t.with({0, new_axis, 1}, k[{new_axis, new_axis}]));
  equals("assigned(v, s_[2:2], 1)", v.with(Slice{2, 2}, 1));
  equals("assigned(v, s_[:], f)", v.with(every, f));
}

NUMPY_CASES(shapes) {
  equals("t.reshape(4, 6)", reshape(t, {4, 6}));
  equals("t.reshape(2, 1, -1, 2)", reshape(t, {2, 1, -1, 2}));
  equals("t.T.reshape(6, 4).T.reshape(-1)", reshape(transpose(reshape(transpose(t), {6, 4})), {-1}));
  equals("v[:1].reshape(())", reshape(v[Slice{0, 1}], {}));
  equals("t.transpose(1, -1, 0)", transpose(t, {1, -1, 0}));
  equals("broadcast_to(v, (2, 1, 4))", broadcast_to(v, {2, 1, 4}));
  equals("roll(a, 5)", roll(a, 5));
  equals("roll(a, -1, 0)", roll(a, -1, 0));
  equals("roll(t, (1, -6), (1, 2))", roll(t, {1, -6}, {1, 2}));
  equals("roll(roll(v, 3, 0)[::-1], 2, 0)", roll(roll(v, 3, 0)[Slice{.step = -1}], 2, 0));
  equals("pad(a, 1)", pad(a, 1));
  equals("pad(k, (2, 0), constant_values=7)", pad(k, {{2, 0}}, 7));
  equals("pad(a, ((0, 2), (1, 1)), 'edge')", pad(a, {{0, 2}, 1}, PadMode::Edge));
  equals("pad(v, 9, 'wrap')", pad(v, 9, PadMode::Wrap));
  equals("pad(v, 9, 'reflect')", pad(v, 9, PadMode::Reflect));
  equals("pad(v, 9, 'symmetric')", pad(v, 9, PadMode::Symmetric));
  equals("pad(v[:1], 2, 'reflect')", pad(v[Slice{0, 1}], 2, PadMode::Reflect));
  equals("concatenate([f, v[1:], k])", concatenate({f, v[Slice{1}], k}));
  equals("concatenate([a, 2 * a, a[:, :1]], -1) + 1", concatenate({a, 2 * a, a[{every, Slice{0, 1}}]}, -1) + 1);
  equals("stack([c, b])", stack({c, b}));
  equals("stack([a, -a, a * a], 1)[:, 2]", stack({a, -a, a * a}, 1)[{every, 2}]);
  equals("stack([v[0], v[3]])", stack({v[0], v[3]}));
}

NUMPY_CASES(reductions_and_products) {
  equals("sum(a)", sum(a));
  equals("sum(t, (0, 2))", sum(t, {0, 2}));
  equals("sum(t, -2, keepdims=True)", sum(t, -2, {.keepdims = true}));
  equals("sum(b)", sum(b));
  equals("sum(m)", sum(m));
  equals("sum(t)", sum(t));
  nearly("sum(h)", sum(h));
  equals("prod(c[:3])", prod(c[Slice{0, 3}]));
  equals("mean(t, 1)", mean(t, 1));
  nearly("mean(f)", mean(f));
  equals("min(a, 0)", min(a, 0));
  equals("max(odd)", max(odd));
  equals("max(m)", max(m));
  equals("any(t > 11, (1, 2))", any(t > 11, {1, 2}));
  equals("all(a, 1)", all(a, 1));
  equals("argmax(t, 1)", argmax(t, 1));
  equals("argmin(a)", argmin(a));
  equals("argmax(t[:, ::-1] % 5)", argmax(t[{every, Slice{.step = -1}}] % 5));
  equals("argmax(v[1])", argmax(v[1]));
  equals("argmin(odd[::-1])", argmin(odd[Slice{.step = -1}]));
  equals("a - mean(a, 1, keepdims=True)", a - mean(a, 1, {.keepdims = true}));
  equals("einsum('ij,j->i', a, v)", einsum("ij,j->i", a, v));
  equals("einsum('ji', a)", einsum("ji", a));
  equals("einsum('ii', a[:, :3])", einsum("ii", a[{every, Slice{0, 3}}]));
  equals("einsum('ii->i', a[:, 1:])", einsum("ii->i", a[{every, Slice{1}}]));
  equals("einsum('i,j', k, c)", einsum("i,j", k, c));
  equals("einsum('...j, ...j -> ...', t, a)", einsum("...j, ...j -> ...", t, a));
  equals("einsum('ij,kj,lkm,m->li', a, a, t, v)", einsum("ij,kj,lkm,m->li", a, a, t, v));
  equals("einsum('ij,ij->', a, a[:1])", einsum("ij,ij->", a, a[Slice{0, 1}]));
  equals("einsum('i,i', m, ~m)", einsum("i,i", m, ~m));
  equals("a @ a.T", matmul(a, transpose(a)));
  equals("t @ k", matmul(t, k));
  equals("v @ t.transpose(0, 2, 1)", matmul(v, transpose(t, {0, 2, 1})));
  equals("c @ c", matmul(c, c));
}

NUMPY_CASES(empty_tensors) {
  equals("sin(none) + v", sin(none) + v);
  equals("sum(none, 0)", sum(none, 0));
  equals("prod(none)", prod(none));
  equals("mean(none, 1)", mean(none, 1));
  equals("all(none, 0)", all(none, 0));
  equals("max(none, 1)", max(none, 1));
  equals("none.T @ none", matmul(transpose(none), none));
  equals("concatenate([none, a, none])", concatenate({none, a, none}));
  equals("stack([none, none])", stack({none, none}));
  equals("pad(none, 1, constant_values=2)", pad(none, 1, 2));
  equals("roll(none, 1, 0)", roll(none, 1, 0));
  equals("none.reshape(2, 0, 2)", reshape(none, {2, 0, 2}));
  equals("none[:, k]", none[{every, k}]);
}

NUMPY_CASES(tensors_that_are_split_into_boxes) {
  equals("roll(big, 1, 0) + 2 * roll(big, -1, 0) + 3 * roll(big, 2, 2)",
         roll(big, 1, 0) + 2 * roll(big, -1, 0) + 3 * roll(big, 2, 2));
  equals("roll(big, (14, 9), (0, 1))", roll(big, {14, 9}, {0, 1}));
  equals("pad(big, 1)[2:, 1:-1, :-2] - big", pad(big, 1)[{Slice{2}, Slice{1, -1}, Slice{{}, -2}}] - big);
  equals("pad(big, ((2, 1), (0, 0), (0, 3)), 'reflect')[::-1]",
         pad(big, {{2, 1}, 0, {0, 3}}, PadMode::Reflect)[Slice{.step = -1}]);
  equals("assigned(big, s_[1:-1, 1:-1], big[2:, :-2] + big[:-2, 2:])",
         big.with({Slice{1, -1}, Slice{1, -1}}, big[{Slice{2}, Slice{{}, -2}}] + big[{Slice{{}, -2}, Slice{2}}]));
  equals("assigned(assigned(big, 0, 5), s_[:, 7], big[:, 8])", big.with(0, 5).with({every, 7}, big[{every, 8}]));
  equals("assigned(big, s_[1::2, :, ::3], -1)[::2]",
         big.with({Slice{1, {}, 2}, every, Slice{.step = 3}}, -1)[Slice{.step = 2}]);
  equals("stack([roll(big, 1, 1), big * big], -1)", stack({roll(big, 1, 1), big * big}, -1));
  equals("sum(big * roll(big, 1, 0))", sum(big * roll(big, 1, 0)));
  equals("max(big, (0, 1))", max(big, {0, 1}));
  equals("sum(big.reshape(2, 3, 1500), 2)", sum(reshape(big, {2, 3, 1500}), 2));
  equals("sum(broadcast_to(k, (2000, 4)), 0)", sum(broadcast_to(k, {2000, 4}), 0));
  equals("sum(broadcast_to(k[:, None], (4, 2000)))", sum(broadcast_to(k[{every, new_axis}], {4, 2000})));
  equals("einsum('eij,fi->efj', big, big[:5, :, 0])", einsum("eij,fi->efj", big, big[{Slice{0, 5}, every, 0}]));
  equals("big.reshape(-1)[big]", reshape(big, {-1})[big]);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
