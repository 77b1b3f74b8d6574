//! What a command line runs.

/// Stands for a word, or part of one, that is computed.
pub const COMPUTED: &str = "\u{fffc}";

/// What a command starts, behind `env`, `uv run` and the interpreter's options.
#[derive(Debug, PartialEq, Eq)]
pub enum Launch<'a> {
    /// By its name, without the folder.
    Program(&'a str),
    /// `python -m shop`
    Module(&'a str),
    /// `python -c "import shop"`
    Code(&'a str),
    /// `python tools/shop.py`
    Script(&'a str),
    /// An interpreter that is not told what to run.
    Interpreter,
}

/// The words of a line, as a shell would split it. With a quote left open, at each space.
pub fn split(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

/// Whether a word ends one command of a line.
pub fn is_operator(word: &str) -> bool {
    matches!(word, "&&" | "||" | "|" | ";" | ">")
}

/// `NAME=value`
pub fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && !name.is_empty()).then(|| (name.to_owned(), value.to_owned()))
}

/// Whether `program run COMMAND` runs the command in the project's environment.
pub fn is_environment_manager(program: &str) -> bool {
    matches!(program, "uv" | "poetry" | "pdm" | "pipenv" | "hatch" | "pixi" | "pipx")
}

/// What one command starts.
pub fn launch<'a>(mut words: &[&'a str]) -> Option<Launch<'a>> {
    loop {
        let (first, rest) = words.split_first()?;
        let program = first.rsplit('/').next().unwrap_or_default();
        words = match (program, rest) {
            (_, ["run", command @ ..]) if is_environment_manager(program) => command,
            ("coverage", ["run", arguments @ ..]) => return Some(interpreted(arguments)),
            _ if program == "env" || first.starts_with('-') || first.contains('=') => rest,
            _ if is_python(first) => return Some(interpreted(rest)),
            // Whatever the program is, `-m shop` is an interpreter's way to name the project.
            (COMPUTED, ["-m", module, ..]) if !module.contains(COMPUTED) => {
                return Some(Launch::Module(module));
            }
            _ => return Some(Launch::Program(program)),
        };
    }
}

/// What a command may go on to start, if it wraps another: `timeout 5 python -m shop`, or
/// `python -m coverage run --source . shop.py`.
pub fn wrapped<'a>(words: &[&'a str]) -> Vec<Launch<'a>> {
    let is_interpreter = |word: &&&str| is_python(word) || word.ends_with("coverage");
    let rest = Vec::from_iter(words.iter().skip_while(|it| !is_interpreter(it)).copied());
    let launch = |pair: &[&'a str]| match *pair {
        [_, word] if word.contains(COMPUTED) => None,
        ["-m", module] => Some(Launch::Module(module)),
        [_, script] => script.ends_with(".py").then_some(Launch::Script(script)),
        _ => None,
    };
    rest.windows(2).filter_map(launch).collect()
}

fn is_python(word: &str) -> bool {
    let program = word.rsplit('/').next().unwrap_or_default();
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python"
}

/// What Python runs when it is given `arguments`.
fn interpreted<'a>(arguments: &[&'a str]) -> Launch<'a> {
    let mut words = arguments.iter().copied();
    while let Some(word) = words.next() {
        let Some(flags) = word.strip_prefix('-') else { return Launch::Script(word) };
        // Flags may be run together, and so may a value: `-Im shop`, `-mshop`.
        let option = flags.trim_start_matches(|flag| "bBdEiIOPqsSuvx".contains(flag));
        if let Some((option @ ("m" | "c" | "X" | "W"), value)) = option.split_at_checked(1) {
            let value = if value.is_empty() { words.next().unwrap_or(COMPUTED) } else { value };
            match option {
                "m" => return Launch::Module(value),
                "c" => return Launch::Code(value),
                _ => {}
            }
        }
    }
    Launch::Interpreter
}
