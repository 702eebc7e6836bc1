//! Functions that index slices, for the passes that prove, hoist and merge bounds checks, narrow
//! indices, unroll loops and coarsen threads. They may panic, and they end for all arguments that
//! `tests/accesses.rs` gives them.

use crate::Generator;
use crate::types::Type;

const WIDTHS: &str = "usize usize usize u32 u32 i32";

impl Generator {
    /// A number in scope, as `width`. The latest are the likeliest.
    fn number(&mut self, width: &str) -> String {
        let count = self.variables.len();
        let at = self.below(count).max(self.below(count));
        format!("({} as {width})", self.variables[at].0)
    }

    fn term(&mut self, width: &str) -> String {
        let number = self.number(width);
        match self.below(16) {
            12 => {
                let method = self.one_of("min max saturating_sub");
                format!("{number}.{method}({})", self.term(width))
            }
            13 => format!(
                "({number} {} {} as {width})",
                self.one_of("/ %"),
                self.one_of("a b s x.len()")
            ),
            14 => format!("{number}.max(1).min(x.len().wrapping_sub(2) as {width})"),
            15 if self.below(2) == 0 => {
                format!("(if {} {{ {number} }} else {{ {} }})", self.guard(), self.term(width))
            }
            0 | 1 => format!("{}{width}", self.one_of("1 1 2 3 8")),
            2 => format!("{number}.wrapping_mul({})", self.one_of("2 3 4")),
            3 | 4 => format!("{number}.wrapping_mul({} as {width})", self.one_of("a b s")),
            5 => format!("({number} {})", self.one_of("/2 %4 &7 >>1 ^1")),
            _ => number,
        }
    }

    fn index(&mut self) -> String {
        let width = self.one_of(WIDTHS);
        let mut sum = self.term(width);
        for _ in 0..self.below(3) {
            let operation = self.one_of("add add add add add sub");
            let term = self.term(width);
            sum = match self.below(6) {
                0 => format!("({sum} {} {term})", if operation == "add" { "+" } else { "-" }),
                _ => format!("{sum}.wrapping_{operation}({term})"),
            };
        }
        format!("({sum} as usize)")
    }

    /// An index at a small or a common distance from `base`.
    fn near(&mut self, base: &str) -> String {
        let (way, by) = (self.one_of("add add sub"), self.one_of("0 1 1 2 5 a b b s"));
        format!("{base}.wrapping_{way}({by} as usize)")
    }

    /// A test of the kind that keeps a stencil inside its grid.
    fn edge(&mut self) -> String {
        let (position, by) = (self.one_of("i i row column"), self.one_of("0 1 1 2 a"));
        match self.below(3) {
            0 => format!("{position} {} {by}", self.one_of("> >= !=")),
            _ => {
                let (order, limit) =
                    (self.one_of("< < <= !="), self.one_of("a b n x.len() y.len()"));
                format!("{position}.wrapping_add({by}) {order} {limit} as usize")
            }
        }
    }

    fn guard(&mut self) -> String {
        let width = self.one_of(WIDTHS);
        match self.below(7) {
            0 => format!("{} < x.len()", self.index()),
            4 => format!("({}) {} ({})", self.edge(), self.one_of("&& && ||"), self.edge()),
            5 | 6 => self.edge(),
            1 => format!("h & {} == 0", self.one_of("1 2 6")),
            _ => {
                let (left, right) = (self.term(width), self.term(width));
                format!("{left} {} {right}", self.one_of("< <= > >= != =="))
            }
        }
    }

    fn access(&mut self) -> String {
        let (at, p) = (self.index(), self.name());
        match self.below(if self.is_short { 17 } else { 31 }) {
            30 => self.copies(&at),
            28 if self.has_row => self.fill(&at),
            28 | 29 => self.float_index(),
            9 | 10 if !self.has_row => format!("h = mix(h, x[{}]);", self.near("i")),
            16 | 24 => self.choice(&at),
            17..=19 | 25 => self.chain(&at),
            26 | 27 => self.local_list(&at),
            20 | 21 => self.local_array(&at),
            22 => format!(
                "let (mut low, mut high) = (0, {}); while low < high {{ \
                 let middle = (low + high) / 2; \
                 if x[middle.wrapping_add({})] < h {{ low = middle + 1 }} else {{ high = middle }} }} \
                 h = mix(h, low as u32);",
                self.one_of("x.len() y.len() n"),
                self.one_of("0 0 1 i")
            ),
            23 => format!(
                "let mut {p} = {at} % {0}; for _ in 0..n {{ if x[{p}] & 3 == 0 {{ break; }} \
                 h = mix(h, y[{p}].into()); {p} = ({p} + 1) % {0}; }}",
                self.one_of("x.len() y.len() a")
            ),
            0..=3 => format!("h = mix(h, x[{at}]);"),
            4..=7 => {
                let reads =
                    (0..2 + self.below(3)).map(|_| format!("h = mix(h, x[{}]);", self.near(&p)));
                format!("let {p} = {at}; {}", String::from_iter(reads))
            }
            8 => {
                self.variables.push((p.clone(), Type::Int("u8"), false));
                format!("let {p} = y[{at}];")
            }
            9 => format!("z[{at}] = h;"),
            10 => format!("z[{at}] ^= x[{}]; h = mix(h, z[{}]);", self.index(), self.index()),
            11 => format!("h = x[{at}..][..n].iter().fold(h, |h, &v| mix(h, v));"),
            12 => format!("h = mix(h, x.get({at}).map_or(7, |&v| v));"),
            13 => format!("h = mix(h, x[{at} {} s]);", self.one_of("/ %")),
            14 => format!("assert!({at} != x.len(), \"{{h}} {{:?}}\", z.first());"),
            _ => format!("h = mix(h, y[{at}].into());"),
        }
    }

    /// Stores to neighbouring elements, with checks, branches and loads between them.
    fn fill(&mut self, at: &str) -> String {
        let (count, start) = (self.one_of("4 6 8 16"), self.one_of("0 0 1 n"));
        let between = self.pick(&[
            "h = mix(h, x[AT.wrapping_add(k)]);",
            "if h & 4 == 0 { h ^= x[AT]; } h = mix(h, 1);",
            "h = mix(h, z[h as usize % 4]);",
            "if h & 0x1c == 0 { break; } h = mix(h, x[AT]);",
            "h = mix(h, x[AT]); assert!(h & 0xfc != 0, \"{:?}\", z.first());",
        ]);
        format!("for k in 0..{count}usize {{ {} z[{start} + k] = h; }}", between.replace("AT", at))
    }

    /// Copies and fills that are long, or whose length is no constant.
    fn copies(&mut self, at: &str) -> String {
        let (w, element) = (self.name(), self.one_of("u8 u16 u32 u64"));
        let (length, start) = (self.one_of("24 37 131"), self.one_of("0 1 i%4"));
        let change = self.pick(&[
            "W.copy_within(START..START + n + 9, h as usize % 6);",
            "W[START..][..n + 7].fill(0);",
            "let old = W; W[h as usize % 9] = 1; W[START..][..n + 5].copy_from_slice(&old[3..][..n + 5]);",
            "let mut old = W; old[i % 9] = 1; if h & 2 == 0 { W = old; }",
        ]);
        format!(
            "let mut W: [{element}; {length}] = [0; {length}]; \
             for k in 0..n + 16 {{ W[k * 7 % {length}] = mix(h, k as u32) as {element}; }} \
             h ^= x[{at}]; {change} h = W[h as usize % 3..].iter().fold(h, |h, &v| mix(h, v as u32));"
        )
        .replace("START", start)
        .replace('W', &w)
    }

    /// An index that is converted from a float, which may be negative, huge or NaN.
    fn float_index(&mut self) -> String {
        let (float, number) = (self.one_of("f32 f32 f64"), self.term("i32"));
        let scale = self.one_of("0.75 1.5 -1.0 4294967296.0 (0.0/0.0)");
        let access = self.pick(&[
            "x[p]",
            "x[p.min(x.len().wrapping_sub(1))]",
            "if p < 9 { x[p + 1] } else { 3 }",
            "x.get(p).map_or((p >> 32) as u32, |&v| v)",
        ]);
        format!("let p = ({number} as {float} * {scale}) as usize; h = mix(h, {access});")
    }

    /// A chain of iterators from `at` on.
    fn chain(&mut self, at: &str) -> String {
        let mut chain = match self.below(9) {
            6 => format!("x[{at}..].iter().step_by({}).copied()", self.one_of("3 s.max(1) n+1")),
            7 => format!("[h, x[{at}], 3].into_iter().chain([x[n], !h])"),
            8 => format!("x[{at}..][..n].iter().rev().copied()"),
            0 => {
                format!("y[{at}..][..n].iter().map(|&c| x[c as usize + {}])", self.one_of("0 i n"))
            }
            1 => format!("x[{at}..].iter().zip(&y[..n]).map(|(v, &c)| v ^ x[c as usize])"),
            2 => format!("x[{at}..][..n].windows(2).map(|pair| pair[0] ^ pair[1] >> 3)"),
            3 => format!("x[{at}..][..n].chunks(3).map(|part| part[part.len() / 2])"),
            4 => format!("(0..n).flat_map(|k| &x[{at}..][k..k + k % 3]).copied()"),
            _ => format!("x.iter().skip({at}).step_by(s % 5 + 1).take(n).copied()"),
        };
        for _ in 0..self.below(3) {
            chain += self.pick(&[
                ".filter(|v| v & 48 != 0)",
                ".filter(|v| v & 48 == 0)",
                ".filter_map(|v| v.checked_sub(h))",
                ".take_while(|v| v & 0x70 != 0)",
                ".skip_while(|v| v & 0x10 != 0)",
                ".enumerate().map(|(k, v)| v ^ x[k])",
            ]);
        }
        if self.below(3) == 0 {
            let (step, leave) = (self.one_of("v x[v%8]"), self.one_of("break continue"));
            let step = step.replace("v%", "v as usize % ");
            // A closure of the chain may have borrowed `h`.
            return format!(
                "let mut g = h; for v in {chain} {{ if (g ^ v) & 0x1c0 == 0 {{ {leave}; }} \
                 g = mix(g, {step}); }} h = g;"
            );
        }
        let end = self.pick(&[
            ".fold(1, mix)",
            ".reduce(mix).unwrap_or(5)",
            ".max().unwrap_or(5)",
            ".min_by_key(|v| v & 0x300).unwrap()",
            ".map(|v| (v >> 28, [v, !v, 1])).max_by(|p, q| p.0.cmp(&q.0)).map_or(5, |p| p.1[1])",
            ".map(|v| (v as f32, &x[v as usize % 4])).min_by(|p, q| p.0.total_cmp(&q.0)).map_or(5, |p| *p.1)",
            ".position(|v| v & 0x18 == 0).map_or(5, |k| k as u32)",
        ]);
        format!("h = mix(h, {chain}{end});")
    }

    /// A `match` whose arms compute, divide, load or stand for several cases.
    fn choice(&mut self, at: &str) -> String {
        let mut arms = String::new();
        for cases in ["0", "1 | 9", "2", "4..=6", "_"] {
            let value = self.one_of("h 7 h^v h>>v h/v mix(h,v) x[n] h.wrapping_sub(v)");
            arms += &format!("{cases} => ({value}, {}), ", self.one_of("0 1 v h"));
        }
        format!("let v = u32::from(y[{at}]); let (p, q) = match v {{ {arms}}}; h = mix(p, q);")
    }

    /// An array beside its length and other fields, as in an `ArrayVec`.
    fn local_list(&mut self, at: &str) -> String {
        let (w, room) = (self.name(), self.one_of("4 6 12"));
        let copy = self.pick(&["", "list = (list.0, list.1, list.2 ^ 1);", "list.1 = [h; ROOM];"]);
        let pop = self.pick(&["", "if v & 6 == 0 && list.0 > 0 { list.0 -= 1; continue; }"]);
        format!(
            "let mut list = (0u32, [0u32; ROOM], h); \
             for &v in &x[{at}..][..n] {{ {pop} list.1[list.0 as usize] = v; list.0 += v >> 31; \
             list.2 ^= v; }} {copy} \
             h = list.1[..list.0 as usize].iter().fold(list.2, |h, &v| mix(h, v));"
        )
        .replace("ROOM", room)
        .replace("list", &w)
    }

    /// An array that is in registers once its loops are unrolled, unless data indexes it.
    fn local_array(&mut self, at: &str) -> String {
        let (w, length) = (self.name(), self.one_of("3 4 8 20"));
        let step = self.one_of("k k k*2 k*s");
        let start = format!(
            "let mut {w}: [u32; {length}] = core::array::from_fn(|k| x[{at}.wrapping_add({})]);",
            step.replace("k*s", "k.wrapping_mul(s)")
        );
        let change = match self.below(4) {
            0 => format!("for k in 2..{length} {{ {w}[k] ^= mix({w}[k - 1], {w}[k - 2]); }}"),
            1 => format!("for k in (0..{length}).rev() {{ {w}.swap(k, (k * 5 + 1) % {length}); }}"),
            2 => format!("{w} = {w}.map(|v| mix(v, h));"),
            _ => format!("{w}[{}] = h;", self.index()),
        };
        format!("{start} {change} h = {w}.into_iter().fold(h, mix);")
    }

    fn looping(&mut self, depth: u32) -> String {
        let (k, width) = (self.name(), self.one_of(WIDTHS));
        let (from, count) = (self.term(width), format!("(n as {width})"));
        let to = format!("{from}.wrapping_add({count})");
        self.loops.push(k.clone());
        self.variables.push((k.clone(), Type::Int(width), false));
        let length = 1 + self.below(2);
        let body = self.accesses(length, depth, true);
        self.variables.pop();
        self.loops.pop();
        let range = match self.below(10) {
            0 => format!("{from}..{to}"),
            1 => format!("({from}..{to}).rev()"),
            2 => format!("1..={count}"),
            3 => format!("(0..{count}).step_by(s.max(1))"),
            4 => format!("0..{}{width}", self.one_of("3 4 8")),
            7 => format!("Strided(i, s % 8 + 1, {})", self.one_of("x.len() y.len() n")),
            5 | 6 => {
                let (width, limit) = (self.one_of("usize u32"), self.one_of("x.len() y.len() n"));
                return format!(
                    "let mut next = i as {width}; '{k}: while next < {limit} as {width} {{ \
                     let {k} = next; next = next.wrapping_add(s as {width} | 1);\n{body}}}"
                );
            }
            _ => format!("0..{count}"),
        };
        format!("'{k}: for {k} in {range} {{\n{body}}}")
    }

    /// `length` statements, which leave early only if they `may_leave`.
    fn accesses(&mut self, length: usize, depth: u32, may_leave: bool) -> String {
        let outer = self.variables.len();
        let mut text = String::new();
        for _ in 0..length {
            text += &match self.below(if depth == 0 { 6 } else { 12 }) {
                5 if may_leave => {
                    let leave = match self.loops.clone() {
                        loops if loops.is_empty() => "return h".into(),
                        loops => {
                            format!("{} '{}", self.one_of("break continue"), self.pick(&loops))
                        }
                    };
                    format!("if {} {{ {leave}; }}", self.guard())
                }
                6 | 7 => {
                    let guard = self.guard();
                    format!("if {guard} {{\n{}}}", self.accesses(1, depth - 1, may_leave))
                }
                8.. => format!("{{ {} }}", self.looping(depth - 1)),
                _ => self.access(),
            };
            text.push('\n');
        }
        self.variables.truncate(outer);
        text
    }
}

/// The kernel that runs a function; `tests/accesses.rs` has them.
pub fn shape(seed: u64) -> &'static str {
    ["rows", "line", "rows", "plane"][seed as usize % 4]
}

pub fn function(seed: u64) -> String {
    let mut generator = Generator::new(seed, &["c", "b", "a", "n", "row", "column", "i"]);
    generator.has_row = shape(seed) == "rows";
    generator.is_short = !generator.has_row && generator.below(3) != 0;
    let body = if generator.is_short {
        let (guard, length) = (generator.guard(), 1 + generator.below(2));
        let [first, second] = [1, length].map(|length| generator.accesses(length, 0, true));
        format!("{first}if {guard} {{\n{second}}}\n")
    } else if generator.has_row && generator.below(5) == 0 {
        generator.variables.push(("round".into(), Type::Int("usize"), false));
        let [first, second] = [1, 1].map(|length| generator.accesses(length, 1, false));
        format!("for round in 0..n {{\n{first}if on_device {{ sync_threads(); }}\n{second}}}\n")
    } else {
        generator.accesses(3, 2, true)
    };
    format!(
        "#[inline(always)] fn f{seed}(t: Thread) -> u32 {{\n\
         let Thread {{ i, row, column, x, y, z, on_device, numbers: Numbers {{ a, b, c, n, s }} }} = t;\n\
         let mut h = 1u32;\n{body}h\n}}\n"
    )
}
