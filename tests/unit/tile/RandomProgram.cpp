#include "RandomProgram.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <deque>
#include <functional>
#include <numeric>
#include <random>

namespace rutile::tile::test {
namespace {

using llvm::APFloat;
using llvm::formatv;
using Shape = std::vector<int>;
using Values = std::vector<int>;

struct Element {
  std::string name;
  int bytes;
  const llvm::fltSemantics *format = nullptr;

  void append(Bytes &bytesSoFar, int value) const {
    uint64_t bits = value;
    if (format != nullptr)
      bits = APFloat(*format, std::to_string(value)).bitcastToAPInt().getZExtValue();
    for (int i = 0; i < bytes; ++i)
      bytesSoFar.push_back(bits >> 8 * i);
  }
};

const Element i8{"i8", 1}, i16{"i16", 2}, i32{"i32", 4}, i64{"i64", 8};
const Element f8{"f8E4M3FN", 1, &APFloat::Float8E4M3FN()}, f16{"f16", 2, &APFloat::IEEEhalf()};
const Element bf16{"bf16", 2, &APFloat::BFloat()}, tf32{"tf32", 4, &APFloat::IEEEsingle()};
const Element f32{"f32", 4, &APFloat::IEEEsingle()}, f64{"f64", 8, &APFloat::IEEEdouble()};

int count(const Shape &shape) {
  return std::reduce(shape.begin(), shape.end(), 1, std::multiplies());
}
int small(int value) { return (value & 15) - 8; }

std::string typeOf(const Shape &shape, const std::string &element) {
  std::string text = "tensor<";
  for (const int extent : shape)
    text += std::to_string(extent) + "x";
  return text + element + ">";
}

/// The values of `at` for each coordinate of `shape`, in row-major order.
Values tabulate(const Shape &shape, const std::function<int(Shape)> &at) {
  Values values;
  Shape place(shape.size());
  for (int i = 0; i < count(shape); ++i) {
    for (int axis = shape.size(), rest = i; axis-- > 0; rest /= shape[axis])
      place[axis] = rest % shape[axis];
    values.push_back(at(place));
  }
  return values;
}

struct Tile {
  std::string name;
  Shape shape;
  const Element *element;
  Values values;

  std::string type() const { return typeOf(shape, element->name); }
  int at(const Shape &place) const {
    int index = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      index = index * shape[axis] + place[axis];
    return values[index];
  }
};

/// A strided view of a buffer, and the names of its operands.
struct View {
  const Element *element;
  int start;
  Shape sizes, strides;
  Values initial, memory;
  std::string attribute, base, operands;

  /// Null outside the view.
  int *find(const Shape &offsets, const Shape &place) {
    int index = start;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const int position = offsets[axis] + place[axis];
      if (position < 0 || position >= sizes[axis])
        return nullptr;
      index += position * strides[axis];
    }
    return &memory[index];
  }
};

class Generator {
public:
  explicit Generator(unsigned seed) : random(seed), aligned(seed % 2 == 0) {}

  Program run() {
    std::vector<Tile> tiles{load(anyShape(), anyElement())};
    for (int steps = 2 + below(5); steps > 0; --steps)
      tiles.push_back(step(below(4) == 0 ? tiles[below(tiles.size())] : tiles.back()));
    store(tiles.back(), newView(tiles.back().shape, tiles.back().element, "{tile.noalias}"));
    const Tile &other = tiles[below(tiles.size())];
    store(other, newView(other.shape, other.element, ""));

    std::vector<std::string> arguments;
    for (const View &view : views) {
      arguments.push_back(formatv("%buffer{0}: i64 {1}", arguments.size(), view.attribute));
      for (auto [values, buffers] :
           {std::pair(&view.initial, &program.before), {&view.memory, &program.after}}) {
        buffers->emplace_back();
        for (const int value : *values)
          view.element->append(buffers->back(), value);
      }
    }
    llvm::append_range(arguments, parameters);
    program.text =
        "func.func @kernel(" + llvm::join(arguments, ", ") + ") {\n" + body + "  return\n}\n";
    program.warps = below(3) == 0 ? 0 : 1 << below(aligned ? 4 : 6);
    return program;
  }

private:
  int below(int limit) { return static_cast<int>(random() % limit); }
  template <typename T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  const Element *anyElement() {
    return among({&i8, &i16, &i32, &i64, &f8, &f16, &bf16, &f32, &f32, &f64});
  }

  Shape shapeWith(int bits) {
    Shape shape(1 + below(3), 1);
    while (bits-- > 0)
      shape[below(2) == 0 ? shape.size() - 1 : below(shape.size())] *= 2;
    return shape;
  }
  Shape anyShape() { return shapeWith(below(20) == 0 ? 13 : aligned ? 7 + below(5) : below(12)); }

  std::string emit(const std::string &operation) {
    std::string name = "%v" + std::to_string(next++);
    body += "  " + name + " = " + operation + "\n";
    return name;
  }
  std::string constant(int value, const std::string &type = "i32") {
    return emit(formatv("arith.constant {0} : {1}", value, type));
  }
  std::string splat(const Shape &shape, int value, const std::string &element = "i32") {
    return emit(formatv("arith.constant dense<{0}> : {1}", value, typeOf(shape, element)));
  }

  /// A value of which the compiler knows everything, the divisibility, or nothing.
  std::string scalar(int value, const std::string &type = "i32") {
    const int knowledge = below(aligned ? 7 : 8);
    if (knowledge < 2 || (value == 1 && knowledge < 7))
      return constant(value, type);
    const std::string name = "%scalar" + std::to_string(parameters.size());
    parameters.push_back(name + ": " + type);
    program.scalars.push_back(value);
    const int divisor = knowledge == 7 ? 1 : value == 0 ? 64 : value & -value;
    return emit(formatv("tile.assume {0} divisible_by {1} : {2}", name, divisor, type));
  }

  static std::string list(const std::vector<std::string> &names, const std::string &type) {
    return names.empty() ? ""
                         : llvm::join(names, ", ") + " : " +
                               llvm::join(std::vector(names.size(), type), ", ");
  }
  std::string scalars(const Shape &values, const std::string &type) {
    std::vector<std::string> names;
    for (const int value : values)
      names.push_back(scalar(value, type));
    return list(names, type);
  }

  /// A view of about this shape, with its axes in any order, and perhaps padded or misaligned.
  View &newView(const Shape &shape, const Element *element, const std::string &attribute) {
    View view{element, aligned ? 0 : among({0, 0, 1, 4}), shape, shape};
    Shape order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (below(3) == 0)
      std::shuffle(order.begin(), order.end(), random);
    int stride = aligned ? 1 : among({1, 1, 1, 2});
    for (const int axis : order) {
      view.sizes[axis] = std::max(1, shape[axis] + among({0, 0, 0, -1, -3, -8, 5}));
      view.strides[axis] = stride;
      stride = llvm::alignTo(stride * view.sizes[axis], aligned ? 16 : among({1, 2, 16}));
    }
    view.initial = view.memory =
        tabulate({view.start + stride}, [&](const Shape &) { return small(below(16)); });
    view.attribute = attribute;
    const std::string buffer =
        emit(formatv("tile.assume %buffer{0} divisible_by 256 : i64", views.size()));
    view.base = emit(
        formatv("arith.addi {0}, {1} : i64", buffer, constant(view.start * element->bytes, "i64")));
    const std::string type = among({"i32", "i32", "i64"});
    const std::string sizes = scalars(view.sizes, type);
    view.operands = formatv("sizes [{0}] strides [{1}]", sizes, scalars(view.strides, type));
    return views.emplace_back(std::move(view));
  }

  Shape anyOffsets(const Shape &shape) {
    return tabulate({static_cast<int>(shape.size())}, [&](const Shape &axis) {
      return shape[axis[0]] >= 8 && below(4) == 0 ? among({-4, 1, 4}) : 0;
    });
  }

  static Values read(View &view, const Shape &shape, const Shape &offsets, int padding = 0) {
    return tabulate(shape, [&](const Shape &place) {
      const int *value = view.find(offsets, place);
      return value != nullptr ? *value : padding;
    });
  }

  Tile load(const Shape &shape, View &view) {
    const Shape offsets = anyOffsets(shape);
    const int padding = among({0, 0, 3});
    Tile tile{"", shape, view.element, read(view, shape, offsets, padding)};
    const std::string &element = view.element->name;
    const std::string fill =
        emit(formatv("tile.convert {0} nearest_even : i32 -> {1}", constant(padding), element));
    tile.name = emit(formatv("tile.load {0}[{1}] {2} padding({3} : {4}) : {5}", view.base,
                             scalars(offsets, "i32"), view.operands, fill, element, tile.type()));
    return tile;
  }

  Tile load(const Shape &shape, const Element *element) {
    return below(5) == 0 ? gather(shape, element)
                         : load(shape, newView(shape, element, among({"", "{tile.readonly}"})));
  }

  /// Reads the first elements of a buffer through addresses and a mask.
  Tile gather(const Shape &shape, const Element *element) {
    View &view = newView({count(shape)}, element, "");
    const std::string narrow = typeOf(shape, "i32");
    const std::string wide = typeOf(shape, "i64");
    const auto spread = [&](const std::string &value, const std::string &type) {
      return emit(formatv("tile.splat {0} : {1} -> {2}", value, type, typeOf(shape, type)));
    };
    const std::string index = emit("tile.iota : " + narrow);
    const std::string mask = emit(formatv("arith.cmpi slt, {0}, {1} : {2}", index,
                                          spread(scalar(view.sizes[0]), "i32"), narrow));
    const std::string extended = emit(formatv("arith.extsi {0} : {1} to {2}", index, narrow, wide));
    const std::string distance =
        emit(formatv("arith.muli {0}, {1} : {2}", extended,
                     splat(shape, view.strides[0] * element->bytes, "i64"), wide));
    const std::string addresses =
        emit(formatv("arith.addi {0}, {1} : {2}", spread(view.base, "i64"), distance, wide));
    return {emit(formatv("tile.gather {0} mask({1} : {2}) : {3} -> {4}", addresses, mask,
                         typeOf(shape, "i1"), wide, typeOf(shape, element->name))),
            shape, element, read(view, {count(shape)}, {0})};
  }

  void store(const Tile &tile, View &view) {
    const Shape offsets = anyOffsets(tile.shape);
    tabulate(tile.shape, [&](const Shape &place) {
      int *target = view.find(offsets, place);
      return target != nullptr ? *target = tile.at(place) : 0;
    });
    body += formatv("  tile.store {0}, {1}[{2}] {3} : {4}\n", tile.name, view.base,
                    scalars(offsets, "i32"), view.operands, tile.type())
                .str();
  }

  Tile convert(Tile tile, const Element *element) {
    tile.name = emit(formatv("tile.convert {0} nearest_even : {1} -> {2}", tile.name, tile.type(),
                             typeOf(tile.shape, element->name)));
    tile.element = element;
    return tile;
  }

  /// Brings any integers back into the range that every type holds.
  Tile shrink(Tile tile) {
    tile = convert(tile, &i32);
    tile.name =
        emit(formatv("arith.andi {0}, {1} : {2}", tile.name, splat(tile.shape, 15), tile.type()));
    tile.name =
        emit(formatv("arith.subi {0}, {1} : {2}", tile.name, splat(tile.shape, 8), tile.type()));
    llvm::transform(tile.values, tile.values.begin(), small);
    return convert(tile, anyElement());
  }

  Tile add(const Tile &left, const Tile &right) {
    Tile sum = convert(left, &i32);
    sum.name =
        emit(formatv("arith.addi {0}, {1} : {2}", sum.name, convert(right, &i32).name, sum.type()));
    sum.values = tabulate(sum.shape, [&](const Shape &at) { return left.at(at) + right.at(at); });
    return shrink(sum);
  }

  Tile reshaped(const Tile &tile, const std::string &op, const Shape &shape, const Values &values,
                const std::string &more = "") {
    return {emit(formatv("tile.{0} {1} {2} : ({3}) -> {4}", op, tile.name, more, tile.type(),
                         typeOf(shape, tile.element->name))),
            shape, tile.element, values};
  }

  Tile broadcast(const Tile &tile, const Shape &shape) {
    return reshaped(tile, "broadcast", shape, tabulate(shape, [&](Shape place) {
                      for (size_t axis = 0; axis < shape.size(); ++axis)
                        place[axis] %= tile.shape[axis];
                      return tile.at(place);
                    }));
  }

  Tile permute(const Tile &tile) {
    Shape order(tile.shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    const Shape shape = tabulate({static_cast<int>(order.size())},
                                 [&](const Shape &i) { return tile.shape[order[i[0]]]; });
    const Values values = tabulate(shape, [&](const Shape &place) {
      Shape source = place;
      for (size_t axis = 0; axis < order.size(); ++axis)
        source[order[axis]] = place[axis];
      return tile.at(source);
    });
    return reshaped(tile, "permute", shape, values,
                    formatv("[{0}]", llvm::make_range(order.begin(), order.end())));
  }

  /// Sums along an axis, and sometimes adds the sums to the tile again.
  Tile reduce(const Tile &source, int axis) {
    const Tile tile = convert(source, among({&i16, &i32, &i64, &f32, &f64}));
    Shape kept = tile.shape;
    kept[axis] = 1;
    Tile sums{"", kept, tile.element, tabulate(kept, [&](Shape place) {
                int sum = 0;
                for (; place[axis] < tile.shape[axis]; ++place[axis])
                  sum += tile.at(place);
                return sum;
              })};
    sums.shape.erase(sums.shape.begin() + axis);
    sums.name = emit(formatv("tile.reduce {0} axis {1} : {2} -> {3} {{\n  ^bb0(%a: {4}, %b: {4}):\n"
                             "    %c = arith.add{5} %a, %b : {4}\n    tile.yield %c : {4}\n  }",
                             tile.name, axis, tile.type(), sums.type(), tile.element->name,
                             tile.element->format != nullptr ? "f" : "i"));
    sums = shrink(reshaped(sums, "reshape", kept, sums.values));
    return below(3) == 0 ? sums : add(source, broadcast(sums, tile.shape));
  }

  /// Keeps the latest odd value, which is associative but not commutative, or else the sum.
  Tile scan(const Tile &source, int axis) {
    const bool reverse = below(2) == 0;
    const bool sums = below(2) == 0;
    Tile tile = convert(source, &i32);
    tile.values = tabulate(tile.shape, [&](Shape place) {
      const int end = std::exchange(place[axis], reverse ? tile.shape[axis] - 1 : 0);
      int result = source.at(place);
      while (place[axis] != end) {
        place[axis] += reverse ? -1 : 1;
        const int value = source.at(place);
        result = sums ? result + value : value % 2 != 0 ? value : result;
      }
      return result;
    });
    tile.name = emit(
        formatv("tile.scan {0} axis {1} {2} : {3} {{\n  ^bb0(%a: i32, %b: i32):\n    {4} : i32\n   "
                " tile.yield %c : i32\n  }",
                tile.name, axis, reverse ? "reverse" : "", tile.type(),
                sums ? "%c = arith.addi %a, %b"
                     : "%odd = arith.trunci %b : i32 to i1\n    %c = arith.select %odd, %b, %a"));
    return shrink(tile);
  }

  Tile cat(const Tile &tile, int axis) {
    const Tile other = load(tile.shape, tile.element);
    Tile both = tile;
    both.shape[axis] *= 2;
    both.values = tabulate(both.shape, [&](Shape place) {
      const bool first = place[axis] < tile.shape[axis];
      place[axis] %= tile.shape[axis];
      return (first ? tile : other).at(place);
    });
    both.name = emit(formatv("tile.cat {0}, {1} {{axis = {2} : i32} : ({3}, {3}) -> {4}", tile.name,
                             other.name, axis, tile.type(), both.type()));
    return both;
  }

  /// Extracts a slice, or replaces one.
  Tile slice(const Tile &tile) {
    Shape shape = tile.shape;
    Shape first = shape;
    std::vector<std::string> indices;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = std::max(1, shape[axis] >> below(4));
      const int index = below(tile.shape[axis] / shape[axis]);
      first[axis] = index * shape[axis];
      indices.push_back(scalar(index));
    }
    if (below(2) == 0)
      return {
          emit(formatv("tile.extract {0}[{1}] : {2} -> {3}", tile.name, llvm::join(indices, ", "),
                       tile.type(), typeOf(shape, tile.element->name))),
          shape, tile.element, tabulate(shape, [&](Shape place) {
            std::ranges::transform(place, first, place.begin(), std::plus());
            return tile.at(place);
          })};
    const Tile part = load(shape, tile.element);
    return {emit(formatv("tile.insert {0} into {1}[{2}] : {3} into {4}", part.name, tile.name,
                         llvm::join(indices, ", "), part.type(), tile.type())),
            tile.shape, tile.element, tabulate(tile.shape, [&](const Shape &place) {
              Shape inner = place;
              for (size_t axis = 0; axis < shape.size(); ++axis) {
                inner[axis] -= first[axis];
                if (inner[axis] < 0 || inner[axis] >= shape[axis])
                  return tile.at(place);
              }
              return part.at(inner);
            })};
  }

  static void multiplyInto(Tile &sum, const Tile &a, const Tile &b) {
    const size_t last = sum.shape.size() - 1;
    sum.values = tabulate(sum.shape, [&](const Shape &place) {
      int total = sum.at(place);
      Shape left = place;
      Shape right = place;
      for (int k = 0; k < a.shape[last]; ++k) {
        left[last] = right[last - 1] = k;
        total += a.at(left) * b.at(right);
      }
      return total;
    });
  }

  /// The types of a product's operands and of its sum. `f16` sums are exact only if they are short.
  std::pair<const Element *, const Element *> productTypes(int depth) {
    const Element *input = among({&i8, &f8, &f16, &f16, &bf16, &tf32, &f32, &f64});
    return {input, input == &i8                   ? &i32
                   : input == &f64                ? &f64
                   : input == &f16 && depth <= 16 ? &f16
                                                  : &f32};
  }

  /// The tile times a matrix from memory.
  Tile multiply(const Tile &tile) {
    const size_t last = tile.shape.size() - 1;
    const auto [input, output] = productTypes(tile.shape[last]);
    Shape right = tile.shape;
    Shape shape = tile.shape;
    right[last - 1] = tile.shape[last];
    right[last] = shape[last] = 1 << below(6);
    if (count(right) > 4096 || count(shape) > 4096)
      return tile;
    const Tile a = convert(tile, input);
    const Tile b = load(right, input);
    Tile sum = load(shape, output);
    multiplyInto(sum, a, b);
    sum.name = emit(formatv("tile.mma {0}, {1}, {2} : {3}, {4}, {5}", a.name, b.name, sum.name,
                            a.type(), b.type(), sum.type()));
    return shrink(sum);
  }

  /// Adds a product to a matrix, in a loop over K that can be pipelined.
  Tile productLoop(const Tile &start) {
    const int depth = among({8, 16, 32, 64});
    const int trips = below(6);
    const auto [input, output] = productTypes(depth * trips);
    const int rows = start.shape[0];
    const int columns = start.shape[1];
    const bool transposed = below(2) == 0;
    View &left = newView({rows, depth * trips}, input, "{tile.readonly}");
    View &right = newView(
        transposed ? Shape{columns, depth * trips} : Shape{depth * trips, columns}, input, "");
    Tile sum = convert(start, output);
    const std::string zero = constant(0);
    const std::string end = scalar(depth * trips);
    const std::string result =
        emit(formatv("scf.for %k = {0} to {1} step {2} iter_args(%sum = {3}) -> {4} : i32 {{", zero,
                     end, constant(depth), sum.name, sum.type()));
    const auto operand = [&](View &view, const Shape &shape, const std::string &offsets) {
      return Tile{emit(formatv("tile.load {0}[{1} : i32, i32] {2} : {3}", view.base, offsets,
                               view.operands, typeOf(shape, view.element->name))),
                  shape, view.element};
    };
    Tile a = operand(left, {rows, depth}, zero + ", %k");
    Tile b = transposed ? reshaped(operand(right, {columns, depth}, zero + ", %k"), "permute",
                                   {depth, columns}, {}, "[1, 0]")
                        : operand(right, {depth, columns}, "%k, " + zero);
    const std::string product = emit(formatv("tile.mma {0}, {1}, %sum : {2}, {3}, {4}", a.name,
                                             b.name, a.type(), b.type(), sum.type()));
    body += "  scf.yield " + product + " : " + sum.type() + "\n  }\n";
    for (int k = 0; k < depth * trips; k += depth) {
      a.values = read(left, a.shape, {0, k});
      b.values = tabulate(b.shape, [&](const Shape &at) {
        const int *value = transposed ? right.find({0, k}, {at[1], at[0]}) : right.find({k, 0}, at);
        return value != nullptr ? *value : 0;
      });
      multiplyInto(sum, a, b);
    }
    sum.name = result;
    return shrink(sum);
  }

  /// A branch that may take a further step. Both ways give the same type.
  Tile branch(const Tile &tile) {
    const int taken = below(2);
    const std::string condition = emit(formatv("arith.trunci {0} : i32 to i1", scalar(taken)));
    const std::string result = emit(formatv("scf.if {0} -> {1} {{", condition, tile.type()));
    Tile changed = convert(scan(tile, below(tile.shape.size())), tile.element);
    body += formatv("  scf.yield {0} : {2}\n  } else {{\n  scf.yield {1} : {2}\n  }\n",
                    changed.name, tile.name, tile.type())
                .str();
    return {result, tile.shape, tile.element, taken != 0 ? changed.values : tile.values};
  }

  /// A counted loop or a `while`, whose body passes through shared and global memory.
  Tile loop(Tile tile) {
    const int trips = below(4);
    const bool counted = below(2) == 0;
    View &view = newView(tile.shape, tile.element, among({"", "{tile.noalias}"}));
    const auto pass = [&](Tile value) {
      for (int steps = 1 + below(3); steps > 0; --steps) {
        const int axis = below(value.shape.size());
        const int kind = below(4);
        if (kind == 0)
          store(convert(value, view.element), view);
        else
          value = add(value, kind == 1   ? load(value.shape, view)
                             : kind == 2 ? scan(value, axis)
                                         : broadcast(reduce(value, axis), value.shape));
      }
      return convert(value, tile.element);
    };

    const std::string zero = constant(0);
    const std::string one = constant(1);
    const std::string end = scalar(trips);
    const std::string type = tile.type();
    const std::string result = "%loop" + std::to_string(next++);
    body +=
        counted
            ? formatv(
                  "  {0} = scf.for %i = {1} to {2} step {3} iter_args(%t = {4}) -> {5} : i32 {{\n",
                  result, zero, end, one, tile.name, type)
                  .str()
            : formatv("  {0}:2 = scf.while (%s = {4}, %j = {1}) : ({5}, i32) -> ({5}, i32) {{\n"
                      "  %more = arith.cmpi slt, %j, {2} : i32\n"
                      "  scf.condition(%more) %s, %j : {5}, i32\n"
                      "  } do {{\n  ^bb0(%t: {5}, %i: i32):\n"
                      "  %after = arith.addi %i, {3} : i32\n",
                      result, zero, end, one, tile.name, type)
                  .str();
    // The reference runs each trip by making the same body again; only the last copy is kept.
    const auto start = std::tuple(random, body, parameters, program.scalars);
    tile.name = "%t";
    for (int trip = 0; trip < trips; ++trip) {
      tile.values = pass(tile).values;
      std::tie(random, body, parameters, program.scalars) = start;
    }
    const Values memory = view.memory;
    const std::string last = pass(tile).name;
    view.memory = memory;
    body += "  scf.yield " + last + (counted ? " : " + type : ", %after : " + type + ", i32") +
            "\n  }\n";
    tile.name = result + "#0";
    return tile;
  }

  Tile step(const Tile &tile) {
    const int rank = tile.shape.size();
    const int axis = below(rank);
    const bool room = count(tile.shape) <= 2048;
    switch (below(16)) {
    case 0:
      return add(tile, load(tile.shape, anyElement()));
    case 1: {
      Shape part = tile.shape;
      part[axis] = 1;
      return add(tile, broadcast(load(part, anyElement()), tile.shape));
    }
    case 2:
      return reshaped(tile, "reshape", shapeWith(std::countr_zero<unsigned>(count(tile.shape))),
                      tile.values);
    case 3:
    case 4:
      return reduce(tile, axis);
    case 5:
      return scan(tile, axis);
    case 6:
      return room ? cat(tile, axis) : slice(tile);
    case 7:
      return slice(tile);
    case 8:
      return rank >= 2 ? multiply(tile) : branch(tile);
    case 9:
    case 10:
      return productLoop(rank == 2 && tile.shape[0] <= 64 && tile.shape[1] <= 64
                             ? tile
                             : load({1 << below(7), 1 << below(7)}, anyElement()));
    case 11: {
      // Other threads read back what was written, and then overwrite it.
      View &view = newView(tile.shape, tile.element, among({"", "{tile.noalias}"}));
      store(tile, view);
      Tile again = load(tile.shape, view);
      store(convert(add(tile, again), tile.element), view);
      return again;
    }
    case 12:
    case 13:
      return room ? loop(tile) : branch(tile);
    default:
      return permute(tile);
    }
  }

  std::mt19937 random;
  const bool aligned; ///< Half of the programs keep to views that allow the widest accesses.
  Program program;
  std::string body;
  std::vector<std::string> parameters;
  std::deque<View> views;
  int next = 0;
};

} // namespace

Program randomProgram(unsigned seed) { return Generator(seed).run(); }

} // namespace rutile::tile::test
