//! Turns `enums.txt` into type aliases and constants, named as bindgen would name them.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

pub fn generate() {
    println!("cargo::rerun-if-changed=enums.txt");
    let table = fs::read_to_string("enums.txt").expect("enums.txt is part of this crate");
    let (mut items, mut pairs) = (String::new(), String::new());
    let (mut tag, mut prefix, mut next) = ("", "", 0u32);

    for line in table.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split_whitespace().collect();
        if let ["enum", alias, enum_tag, common] = words[..] {
            (tag, prefix, next) = (enum_tag, common, 0);
            writeln!(items, "/// The driver's `enum {tag}`.\npub type {tag} = u32;").unwrap();
            writeln!(items, "/// The driver's `{alias}`.\npub type {alias} = {tag};").unwrap();
            continue;
        }
        for word in words {
            let (name, value) = match word.split_once('=') {
                Some((name, value)) => (name, value.parse().expect("a decimal value")),
                None => (word, next),
            };
            let name = format!("{prefix}{name}");
            writeln!(items, "/// `{name}`.\npub const {tag}_{name}: {tag} = {value};").unwrap();
            write!(pairs, "({name:?}, {value}),").unwrap();
            next = value + 1;
        }
    }
    writeln!(items, "#[cfg(test)] const ENUMERATORS: &[(&str, u32)] = &[{pairs}];").unwrap();

    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("enums.rs"), items).expect("OUT_DIR is writable");
}
