//! An entry's signature as JSON, which the bundle carries for the launch planner.
//! `src/bundle/Interface.cpp` reads it. All text in it is identifiers, so nothing needs escaping.

use crate::core::__expand::Entry;
use crate::signature::{Param, Signature, Term};

/// Room for the most parameters that an entry can have, with long names.
const CAPACITY: usize = 32 << 10;

unsafe extern "C" {
    /// The front end removes this call.
    safe fn __rutile_signature(text: *const u8, length: usize);
}

/// Hands the entry's description to the compiler.
#[inline(always)]
pub(crate) fn declare<K: Entry>() {
    let json = const { &Json::of(&K::SIGNATURE) };
    __rutile_signature((&raw const json.bytes).cast(), json.length);
}

struct Json {
    bytes: [u8; CAPACITY],
    length: usize,
}

/// Writes `[item,item]`; constant functions have no closures or iterators.
macro_rules! list {
    ($json:ident, $item:pat in $items:expr => $write:expr) => {{
        $json.raw("[");
        let mut rest = $items;
        while let [$item, tail @ ..] = rest {
            $write;
            if !tail.is_empty() {
                $json.raw(",");
            }
            rest = tail;
        }
        $json.raw("]")
    }};
}

impl Json {
    const fn byte(&mut self, byte: u8) {
        assert!(self.length < CAPACITY, "this entry's signature is over 32 KiB; shorten its names");
        self.bytes[self.length] = byte;
        self.length += 1;
    }

    const fn raw(&mut self, text: &str) -> &mut Self {
        let mut rest = text.as_bytes();
        while let [byte, tail @ ..] = rest {
            self.byte(*byte);
            rest = tail;
        }
        self
    }

    const fn text(&mut self, text: &str) -> &mut Self {
        self.raw("\"").raw(text).raw("\"")
    }

    const fn number(&mut self, number: i64) -> &mut Self {
        if number < 0 {
            return self.raw("-").number(-number);
        }
        if number >= 10 {
            self.number(number / 10);
        }
        self.byte(b'0' + (number % 10) as u8);
        self
    }

    const fn term(&mut self, term: Term, of: &Signature) -> &mut Self {
        match term {
            Term::Type(name) => self.text(name),
            Term::Number(number) => self.number(number as i64),
            Term::Symbol(position) => self.text(of.generics[position].0),
            Term::Computed => panic!(
                "a launch cannot infer from arithmetic in the shape of an entry's parameter; give \
                 that extent a generic parameter of its own"
            ),
        }
    }

    const fn of(signature: &Signature) -> Self {
        let mut json = Self { bytes: [0; CAPACITY], length: 0 };
        json.raw("{\"generics\":");
        list!(json, (name, kind) in signature.generics => {
            json.raw("[").text(name).raw(",").text(kind).raw("]")
        });
        json.raw(",\"parameters\":");
        list!(json, Param { name, kind } in signature.params => {
            json.raw("[").text(name).raw(",").text(kind.class).raw(",");
            json.term(kind.element, signature).raw(",");
            list!(json, extent in kind.shape => json.term(*extent, signature)).raw(",");
            list!(json, extent in kind.map => json.term(*extent, signature)).raw("]")
        });
        json.raw(",\"preconditions\":").raw(signature.preconditions).raw(",\"hints\":");
        list!(json, (arch, key, value) in signature.hints => {
            json.raw("[").text(arch).raw(",").text(key).raw(",").number(*value as i64).raw("]")
        });
        json.raw("}");
        json
    }
}
