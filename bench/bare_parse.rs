//! Parses the files listed on stdin with tree-sitter on all cores, and does nothing else. It is
//! the floor that `speed.py` holds a cold run against, so it uses caveat's allocator too.

use std::{fs, io};

use rayon::prelude::*;
use tree_sitter::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> io::Result<()> {
    let paths: Vec<String> = io::stdin().lines().collect::<Result<_, _>>()?;
    let new_parser = || {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("the grammar fits");
        parser
    };
    let parse = |parser: &mut Parser, path: &String| {
        fs::read(path).map(|bytes| drop(parser.parse(bytes, None)))
    };
    paths.par_iter().try_for_each_init(new_parser, parse)
}
