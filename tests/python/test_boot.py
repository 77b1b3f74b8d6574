import pkgutil

import _caveat
from _caveat import events


def test_no_module_does_any_work_when_it_is_imported(project):
    names = [f"_caveat.{it.name}" for it in pkgutil.iter_modules(_caveat.__path__)]
    before = f"import {', '.join(names)}\nassert not _caveat.plan._loaded and not sys.getprofile()"
    project.run("", before)
    assert not (project.root / "events").exists()


def test_a_process_starts_without_importing_what_a_test_could_notice(project):
    project.plan(lines=[{"path": "a.py", "lines": [1], "skips": []}])
    script = "print({'json', 're', 'typing', 'ast'} & (set(sys.modules) - loaded))"
    assert project.run(script, "loaded = set(sys.modules)") == "set()\n"


def test_an_event_is_one_line_of_json_whatever_its_text(project):
    events.emit("said", text='é\n"\udcff', more=[(1, None), True])
    assert project.events("said") == [{"event": "said", "text": 'é\n"?', "more": [[1, None], True]}]
