"""The headings of a page's cells and the labels of its inputs."""

import pytest

import macgraph

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    "page",
    [
        "<table><tr><th>Team<th>Password<th>City<tr><td rowspan=2>A<td>tulip<td>Bonn<tr><td>maple<td>Rome</table>",
        "<table><tr><th rowspan=2>City<th colspan=2>Password<tr><th>Old<th>New<tr><td>Rome<td>tulip<td>maple</table>",
        "<table><tr><th colspan=3>Password list<tr><th>City<th>Team<th>Password<tr><td colspan=2>Rome<td>tulip</table>",
        "<table><tr><th>City<th colspan=x>Password<tr><td>Rome<td><p>tulip</p><p>maple</p></table>",
        "<table><tr><th colspan=2>City<td>Rome<tr><th colspan=2>Password<td>tulip</table>",
        "<table><tr><td>City<td><input value=Rome><tr><td>Password<td><input name=f1 value=tulip></table>",
        "<dl><dt>Password<dd>tulip<dd>maple<dt>City<dd>Rome</dl>",
        "<input id=a value=tulip><label for=a>Password</label> <label for=b>City</label><input id=b value=Rome>",
        "<label>Password <input value=tulip></label><label>City <input value=Rome></label>",
        "<p>Password: <input value=tulip><br>City: <input value=Rome>",
        "<input type=password value=tulip><input aria-label=Password value=maple><input value=Rome>",
        "<label for=a>Password</label><textarea id=a>tulip</textarea><input type=submit name=go value=Rome>",
    ],
)
def test_a_value_is_judged_by_its_own_label(tmp_path, page):
    (tmp_path / "a.html").write_text(page)
    macgraph.apply("builtin:identifiers", "a.html", out="out.html", redact=True)
    written = (tmp_path / "out.html").read_text()
    assert [word for word in ("tulip", "maple", "Rome", "City") if word in written] == [
        word for word in ("Rome", "City") if word in page
    ]
