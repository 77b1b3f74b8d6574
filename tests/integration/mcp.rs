//! `caveat mcp`, through the official Python client.

use crate::support::{Repo, text};

const PROJECT: &str = "
#- both tax.py
def rate(): return «1→2»
#- both test_tax.py
import os, time, tax
def test_rate():
    if os.path.exists('../hang'):
        open('../started', 'w').write(str(os.getpid()))
        time.sleep(600)
    assert tax.rate() == 1
";

const CLIENT: &str = r#"
import asyncio, os, pathlib, sys
from mcp import Client, StdioServerParameters

async def main():
    options = {"mode": "legacy"} if sys.argv[1] == "legacy" else {}
    server = StdioServerParameters(command="caveat", args=["mcp"], cwd="..")
    async with Client(server, **options) as client:
        async def call(tool, **arguments):
            result = await client.call_tool(tool, {"directory": "repo", **arguments})
            return bool(result.is_error), result.content[0].text
        await asyncio.wait_for(scenario(client, call), 120)

async def until(holds):
    while not holds():
        await asyncio.sleep(0.05)
"#;

fn run(mode: &str, scenario: &str) {
    let script =
        format!("{CLIENT}\nasync def scenario(client, call):{scenario}\nasyncio.run(main())");
    let repo = Repo::new(PROJECT);
    let output = repo.command("python3").args(["-c", &script, mode]).output().unwrap();
    assert!(output.status.success(), "{mode}: {}", text(&output.stderr));
}

#[test]
fn each_tool_answers_from_the_present_tree_in_both_modes() {
    let scenario = r#"
    tools = (await client.list_tools()).tools
    assert [it.name for it in tools] == ["review", "verify", "tests", "why", "context"]
    async def expect(words, tool, is_error=False, **arguments):
        failed, answer = await call(tool, **arguments)
        assert failed == is_error and words in answer, answer
    await expect("1 older test is known to reach `rate`", "review")
    await expect("\ntest_tax.py::test_rate\n", "tests", paths=["tax.py"], base="HEAD")
    await expect("was  def rate(): return 1", "context", since="HEAD")
    await expect("test_tax.py:6", "why", **{"from": "test_tax.py::test_rate", "to": "tax.rate"})
    await expect("call `review` with `details`", "review")
    _, answer = await call("verify", budget=0)
    assert "1 regression" in answer and "caveat: running" not in answer, answer
    pathlib.Path("tax.py").write_text("")
    await expect("still uses `rate`", "review")

    await expect("--output=x", "review", True, since="--output=x")
    await expect("give either", "review", True, since="HEAD", paths=["tax.py"])
    await expect("do not fit", "tests", True, paths="tax.py")
    refusals = await asyncio.gather(client.call_tool("approve", {}), return_exceptions=True)
    assert "no tool `approve`" in str(refusals[0])

    pathlib.Path("test_many.py").write_text("".join(f"def test_{n}(): pass\n" for n in range(900)))
    _, answer = await call("review", details=True)
    assert len(answer.splitlines()) <= 201 and "more lines" in answer.splitlines()[-1]
"#;
    run("discovering", scenario);
    run("legacy", scenario);
}

#[test]
fn a_cancelled_run_ends_its_tests_and_the_server_goes_on() {
    let scenario = r#"
    started = pathlib.Path("../started")
    pathlib.Path("../hang").touch()
    running = asyncio.create_task(call("verify"))
    await until(lambda: started.exists() and started.read_text())
    running.cancel()
    def has_ended():
        try:
            os.kill(int(started.read_text()), 0)
        except ProcessLookupError:
            return True
    await until(has_ended)
    assert "`rate`" in (await call("review"))[1]
"#;
    run("discovering", scenario);
    run("legacy", scenario);
}
