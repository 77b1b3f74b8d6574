//! The script behind the action's steps.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use super::{Job, NEW_BODY, Step};

fn step(job: &Job, name: &str, inputs: &[(&str, &str)]) -> Step {
    job.step(&mut step_command(job, name, inputs))
}

/// A step, with the variables that action.yml gives it.
pub fn step_command(job: &Job, name: &str, inputs: &[(&str, &str)]) -> Command {
    let action: serde_yaml::Value =
        serde_yaml::from_str(include_str!("../../../ci/action.yml")).unwrap();
    let steps = action["runs"]["steps"].as_sequence().unwrap();
    let step = steps.iter().find(|step| step["id"] == name).unwrap();
    let mut bash = job.command("bash");
    bash.args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()]);
    bash.env("GITHUB_ACTION_PATH", concat!(env!("CARGO_MANIFEST_DIR"), "/ci"));
    bash.env("RUNNER_OS", "Linux").env("RUNNER_ARCH", "X64");
    for (variable, expression) in step["env"].as_mapping().into_iter().flatten() {
        let input = expression.as_str().unwrap().trim_matches(['$', '{', '}', ' ']);
        let input = input.strip_prefix("inputs.").unwrap_or(input);
        let given = inputs.iter().find(|(name, _)| *name == input).map(|(_, value)| *value);
        let value = given.or(action["inputs"][input]["default"].as_str());
        bash.envs(value.map(|value| (variable.as_str().unwrap(), value)));
    }
    bash
}

fn place_of_binary(job: &Job) -> PathBuf {
    fs::create_dir_all(job.beside("caveat/bin")).unwrap();
    job.beside("caveat/bin/caveat")
}

#[test]
fn the_inputs_reach_caveat_as_text() {
    let job = Job::pull(&[NEW_BODY]);
    symlink(env!("CARGO_BIN_EXE_caveat"), place_of_binary(&job)).unwrap();
    let inputs = [("paths", "shop/cart.py\n$(touch ran).py\n"), ("comment", "false")];
    assert_eq!(step(&job, "report", &inputs).paths(), ["$(touch ran).py", "shop/cart.py"]);
    assert_eq!(job.api.state().calls, [""; 0]);
    assert_eq!(step(&job, "report", &[]).says("the comment was posted").paths(), ["shop/tax.py"]);
    assert!(job.beside("caveat/facts").is_dir());
    let refused = step(&job, "report", &[("verify", "yes")]);
    assert!(refused.summary.contains("verify must be true or false"));
}

#[test]
fn a_binary_that_is_missing_or_dies_fails_no_job() {
    let job = Job::pull(&[NEW_BODY]);
    let gives_up = |why| {
        let step = step(&job, "report", &[]);
        assert!(step.summary.contains(why) && step.outputs["tests"] == ".", "{}", step.summary);
    };
    gives_up("could not be built");
    assert!(step(&job, "report", &[("post", "packet.json")]).outputs.is_empty());
    let binary = place_of_binary(&job);
    fs::write(&binary, "#!/bin/sh\nkill -KILL $$\n").unwrap();
    fs::set_permissions(binary, fs::Permissions::from_mode(0o755)).unwrap();
    gives_up("caveat ended with status");
}

#[test]
fn the_cache_key_names_the_runner_its_libc_and_the_sources() {
    let job = Job::new("");
    let id = &step(&job, "version", &[]).outputs["id"];
    let hash = id.strip_prefix("Linux-X64-").unwrap();
    let of_nothing = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
    assert!(hash.len() == 40 && hash != of_nothing, "{id}");
    let mut in_alpine = step_command(&job, "version", &[]);
    in_alpine.env("BASH_FUNC_ldd%%", "() { echo musl libc >&2; return 1; }");
    assert_ne!(&job.step(&mut in_alpine).outputs["id"], id);
}

#[test]
fn nested_actions_are_named_by_commit() {
    let lines = include_str!("../../../ci/action.yml").lines();
    let nested = lines.filter_map(|line| line.trim().strip_prefix("uses: ")?.split_once('@'));
    let lengths: Vec<_> = nested.map(|(_, revision)| revision.find(' ')).collect();
    assert_eq!(lengths, [Some(40); 4]);
}

#[test]
fn the_record_reaches_the_analysis_and_a_missing_one_costs_a_line() {
    let job = Job::pull(&[NEW_BODY]);
    symlink(env!("CARGO_BIN_EXE_caveat"), place_of_binary(&job)).unwrap();
    let step = step(&job, "report", &[("record", "../not-restored")]);
    assert_eq!(step.stdout.matches("not-restored").count(), 1, "{}", step.stdout);
    assert_eq!(step.outputs["tests"], "tests/test_cart.py::test_total");
}
