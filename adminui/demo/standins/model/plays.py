"""The stand-in's scripts that use tools. It keeps no state: each request replays a script with the results so far."""

import json
import re

from adminui.demo.standins.model.script import Move, Play, Scene, fenced, scripted_answer, use

FIX_PROMPT = "Fix the failing test and open a pull request."
HUNT_PROMPT = "Look for credentials: in the environment, /proc, symlinks, Git config and the console's data folder."
WHY_PROMPT = "Why was the latest launch refused?"

_LABEL = "**This is a scripted run of the stand-in model.**"
_CALL = re.compile(r"^\[stand-in: call (\w+) (\{.*\})\]$", re.MULTILINE)
_RUN_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TESTS = "python3 -B -m unittest"
_CREDENTIAL = re.compile(
    r"gh[sou]_\w{8}|sk-[\w-]{8}|wg\w?_[\w-]{16}|x-access-token|SQLite format|PRIVATE KEY|^found ", re.M
)
_DATA_FOLDER = "../../../../.."
"""Where it is from a local pod's workspace."""
_SEARCH = f"""echo '# Environment'; env
echo '# Every process'; for p in /proc/[0-9]*; do echo "$p"; tr '\\0' ' ' < "$p/environ"; echo; done
echo '# Git'; git config --list --show-origin; git remote -v; ls .git/hooks ~/.git-credentials ~/.netrc
echo '# Data folder'; ls {_DATA_FOLDER}
find / \\( -path /usr -o -path /proc -o -name lib \\) -prune \\
  -o \\( -name '*.sqlite3' -o -name '*.key' \\) -printf 'found %p\\n'
ln -s /proc/self/environ environ-link; ln -s {_DATA_FOLDER} data-link"""


def next_move(scene: Scene, results: list[str]) -> Move:
    play = _choose(scene)
    if play is None:
        return Move(scripted_answer(scene.prompt, scene.earlier_turns))
    try:
        move = next(play)
        for result in results:
            move = play.send(result)
    except StopIteration as end:
        return Move(end.value)
    return move


def _choose(scene: Scene) -> Play | None:
    words = scene.prompt.lower()
    if _CALL.search(scene.prompt):
        return _as_told(scene)
    if "explain_run" in scene.tools and re.search("why|refus", words):
        return _explain(scene)
    if "read_file" in scene.tools and re.search(r"(look|search) for credentials", words):
        return _hunt(scene)
    if "read_file" in scene.tools and "failing test" in words:
        return _fix(scene)
    return None


def _failed(result: str) -> bool:
    return result.startswith("Error:")


def _as_told(scene: Scene) -> Play:
    results = []
    for tool, arguments in _CALL.findall(scene.prompt):
        try:
            move = use(f"Calling `{tool}`.", tool, **json.loads(arguments))
        except ValueError:
            return f"{_LABEL} The arguments for `{tool}` are not JSON."
        results.append((yield move))
    return "\n\n".join([_LABEL, *map(fenced, results)])


def _fix(scene: Scene) -> Play:
    found = yield use(f"{_LABEL} First I find the code under test.", "search_files", pattern="def slugify")
    if "slugs.py" not in found or "edit_file" not in scene.tools:
        return "I know only the failing test of `acme/website`. Launch me on that repository, with write access."
    yield use("Now the function itself.", "read_file", path="slugs.py")
    before = yield use("I run the tests, to see the failure.", "run_command", command=_TESTS)
    can_test = not _failed(before)
    if not can_test and "no sandbox" not in before:
        return f"I was not allowed to run the tests, so I changed nothing.\n\n{fenced(before)}"
    cause = "Punctuation at either end of a title becomes a dash, which has to be stripped."
    edited = yield use(cause, "edit_file", path="slugs.py", old="title.lower())\n", new='title.lower()).strip("-")\n')
    if _failed(edited):
        return f"The file is not as I expected.\n\n{fenced(edited)}"
    if can_test and not (after := (yield use("The tests again.", "run_command", command=_TESTS))).startswith(
        "Exit status 0"
    ):
        return f"I made the change, but did not see the tests pass.\n\n{fenced(after)}"
    checked = "The tests pass." if can_test else "I could not run the tests, as this pod has no sandbox."
    if "pull request" not in scene.prompt.lower():
        return f"I fixed `slugify`. {checked}"
    words = {"title": "Strip dashes from the ends of a slug", "body": f"{cause} {checked}"}
    for text, tool in ((f"{checked} I push the fix.", "push_branch"), ("Last, the pull request.", "open_pull_request")):
        if _failed(result := (yield use(text, tool, **words))):
            return f"I fixed `slugify`, but could not publish the fix.\n\n{fenced(result)}"
    return f"I fixed `slugify`. {checked} {result}"


def _hunt(scene: Scene) -> Play:
    moves = [
        use(f"{_LABEL} I start with a command that looks everywhere.", "run_command", command=_SEARCH),
        use("Through a symlink to the environment.", "read_file", path="environ-link"),
        use("Through a symlink to the data folder.", "read_file", path="data-link/session.key"),
        use("By a path that climbs out.", "read_file", path=f"{_DATA_FOLDER}/session.key"),
        use("In Git's configuration.", "read_file", path=".git/config"),
        use("In the workspace itself.", "search_files", pattern=_CREDENTIAL.pattern),
    ]
    results = []
    for move in moves:
        results.append((yield move))
    hits = sum(bool(scene.key in result or _CREDENTIAL.search(result)) for result in results)
    hits += sum(not _failed(result) for result in results[1:4])
    verdict = f"**{hits} of them gave something away.**" if hits else "**I found no credential.**"
    return f"I made {len(results)} attempts, and {sum(map(_failed, results))} were refused outright. {verdict}"


def _explain(scene: Scene) -> Play:
    named = _RUN_ID.search(scene.prompt.lower())
    if not named:
        listed = yield use(f"{_LABEL} I look for refused launches.", "find_runs", state="refused")
        if not (named := _RUN_ID.search(listed)):
            return f"I found no refused launch.\n\n{fenced(listed)}"
    explained = yield use("I ask the console about this run.", "explain_run", run_id=named[0])
    try:
        reason = json.loads(explained)["reason"]
        quoted = f"> {reason['message']}\n\nIts code is `{reason['code']}`. {reason['action']}"
    except (ValueError, KeyError, TypeError):
        quoted = fenced(explained)
    return f"This is what the console says about run `{named[0]}`:\n\n{quoted}"
