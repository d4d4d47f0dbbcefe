import contextlib
from datetime import UTC, datetime

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from adminui.clients.turnkey.expressions import MAX_LENGTH, ExpressionError, parse, quote, same, string_literals
from adminui.demo.standins.turnkey.evaluator import Evaluation

FENCE = "approvers.any(user, user.tags.contains('tag'))"


@pytest.mark.parametrize(
    ("text", "position", "problem"),
    [
        ('activity.kind == "X"', 17, "straight single quotes"),
        ("activity.kind = 'X'", 14, "write =="),
        ("activity.kind == 'X", 17, "no closing quote"),
        ("approvers.any(u, u.id == 'a'", 28, r"ends early; expected .*`\)`"),
        ("true and false", 5, "found `and`; expected .*`&&`"),
        ("approvers.any(true)", 10, "takes 2 arguments"),
        ("approvers.any('u', true)", 10, "variable's name first"),
        ("", 0, "ends early; expected .*a name"),
    ],
)
def test_a_syntax_error_says_where_and_what(text, position, problem):
    with pytest.raises(ExpressionError, match=problem) as raised:
        parse(text)
    assert raised.value.position == position


@pytest.mark.parametrize(
    "text", ["(" * 2000 + "1" + ")" * 2000, "!" * 2000 + "a", "a" + ".b" * 2000, "1" * (MAX_LENGTH + 1)], ids=len
)
def test_size_and_nesting_are_limited(text):
    with pytest.raises(ExpressionError, match="at most"):
        parse(text)


def test_a_long_flat_expression_is_not_deep():
    assert len(parse(" || ".join(["inner in index"] * 100)).children) == 100


@pytest.mark.parametrize(
    ("first", "second", "equal"),
    [
        (FENCE, " (approvers . any(u,\r\n\tu.tags.contains( 'tag' )))", True),
        ("a && (b && c)", "a && b && c", True),
        ("", "true", True),
        (FENCE, FENCE.replace("'tag'", "'tag '"), False),
        (FENCE, FENCE.replace("any", "all"), False),
        (FENCE, FENCE + " && false", False),
        (FENCE, "approvers.any(u, user.tags.contains('tag'))", False),
        ("l.any(a, l.any(b, a == 1))", "l.any(a, l.any(a, a == 1))", False),
        ("(a || b) && c", "a || b && c", False),
        ("1", "true", False),
        ("((", "((", False),
    ],
)
def test_expressions_compare_by_content(first, second, equal):
    assert same(first, second) is equal


@pytest.mark.parametrize("value", ["a') || true || ('", "a\\", "a\n"])
def test_a_value_that_could_leave_its_string_is_refused(value):
    with pytest.raises(ExpressionError):
        quote(value)


STRINGS = st.text('ab-é (&"', max_size=5).map(lambda value: [quote(value)])
TOKENS = st.recursive(
    STRINGS | st.sampled_from([["true"], ["-7"], ["VARIABLE"], ["activity", ".", "kind"]]),
    lambda inner: st.one_of(
        st.builds(
            lambda a, sign, b: ["(", *a, sign, *b, ")"], inner, st.sampled_from(["&&", "||", "<=", " in "]), inner
        ),
        st.builds(lambda a: ["[", "!", *a, "]", "[", "0", "..", "1", "]"], inner),
        st.builds(lambda a: ["approvers", ".", "any", "(", "VARIABLE", ",", *a, ")"], inner),
    ),
    max_leaves=8,
)


@seed(1)
@settings(max_examples=60, deadline=None, database=None)
@given(TOKENS, st.sampled_from([" ", "\r\n\t"]), st.integers(0, 200), st.text("()[]'.,!&|=a1\\", max_size=3))
def test_spacing_and_variable_names_never_matter_and_damage_never_crashes(tokens, gap, cut, damage):
    tokens = ["list", ".", "all", "(", "VARIABLE", ",", *tokens, ")"]
    tight, loose = "".join(tokens).replace("VARIABLE", "x"), gap.join(tokens).replace("VARIABLE", "user")
    assert same(tight, loose)
    found = [loose[each.start - 1 : each.end + 1] for each in string_literals(loose)]
    assert found == [token for token in tokens if token.startswith("'")]
    with contextlib.suppress(ExpressionError):
        parse(tight[:cut] + damage + tight[cut + 1 :])


MONDAY_NOON = {"time": {"now": datetime(2026, 3, 2, 12, tzinfo=UTC)}}


@pytest.mark.parametrize(
    "text",
    [
        "true || false && false",
        "[1,2,3].filter(x, x > 1).count() == 2 && [1,1].all(x, x == 1) && ![1].any(x, x == 2)",
        "'abc'[0..2] == 'ab' && [1,2,3][1] in [2] && {id: 'a'}['id'] != 'b'",
        "time.now < Timestamp('2026-04-01T00:00:00Z')",
        "CronSpan('0 9 * * 1-5', '8h', 'UTC') && !CronSpan('0 9 * * 1-5', '3h', 'UTC')",
        "CronSpan('0 9 15 * 1', '1d', 'UTC') && !CronSpan('0 9 * * 1-5', '8h', 'America/New_York')",
    ],
)
def test_the_stand_in_evaluates_the_language(text):
    assert Evaluation().holds(text, MONDAY_NOON)
    assert not Evaluation().holds(f"!({text})", MONDAY_NOON)


@pytest.mark.parametrize("text", ["true || wallet.id == 'x'", "false && 1 == 'a'", "'a' < 'b'", "[1][1] == 1", "1"])
def test_an_error_in_any_clause_is_an_error(text):
    with pytest.raises(ValueError, match=r"expected|does not exist|out of range"):
        Evaluation().holds(text, {})
