from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from catalog.model.errors import BadInput
from catalog.olc.yaml_file import MAX_FILE_BYTES, TextFile, parse, read_text
from tests.shared_data import shared


def document(text):
    return parse(TextFile(Path("/x.yaml"), "x.yaml", "x.yaml", text))


@pytest.mark.parametrize(
    "text",
    ["on", "no", "NO", "y", "2026-01-31", "12:30", "007", "0x1F", "1_000", ".inf", "=", "-0"],
)
def test_what_yaml_1_1_would_convert_stays_text(text):
    assert document(f"{text}: {text}").data == {text: text}


@pytest.mark.parametrize("text", ["1.10", "0.50", "12e3", "1.5", "-3"])
def test_a_number_prints_as_written(text):
    number = document(f"a: {text}").data["a"]
    assert (number, str(number)) == (float(text), text)


@pytest.mark.slow
def test_the_real_mesh_reads_as_pyyaml_reads_it():
    files = list(shared("rideflow-mesh").rglob("*.yaml"))
    assert len(files) == 84
    for path in files:
        assert document(read_text(path, path.name)).data == yaml.safe_load(path.read_bytes()), path


keys = st.text("abc é:#-'\"\n", min_size=1)
scalars = st.none() | st.booleans() | st.integers(-(10**17), 10**17) | keys
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))


@pytest.mark.slow
@given(st.dictionaries(keys, values, max_size=3), st.sampled_from([True, False, None]))
def test_whatever_pyyaml_writes_is_read_back(data, flow):
    assert document(yaml.safe_dump(data, default_flow_style=flow)).data == data


def test_a_key_outweighs_a_merge_and_an_earlier_merge_a_later():
    read = document("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 0\n  <<: [*a, *b]\n")
    assert read.data["c"] == {"x": 0, "y": 1, "z": 2}
    assert [read.line_of(f"c.{key}") for key in "xyz"] == [4, 1, 2]


def test_a_field_that_is_not_written_has_the_line_of_its_parent():
    read = document("a: 1\nlinks:\n  - name: x\n    path: y\n  - name: z\nupstream: lone\n")
    fields = ["links[0].path", "links[1].path", "links[7]", "upstream[0]", "other"]
    assert [read.line_of(field) for field in fields] == [4, 5, 2, 6, 1]


BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30)
)
ALIAS_TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500))
FAULTS = {
    "unclosed": ("a: 1\nb: [1, 2\nc: 3\n", 3, "flow sequence that starts on line 2"),
    "tab": ("é: 1\na:\n\tb: 1\n", 3, "not tabs"),
    "duplicate": ("a: 1\nb: 2\na: 3\n", 3, "duplicate key 'a', first given on line 1"),
    "bomb": (BOMB, 7, "aliases expand past the limit"),
    "wide-bomb": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 99}]", 2, "aliases expand"),
    "recursive": ("a: &a [*a]", 1, "no complete anchor"),
    "deep": ("a: " + "[" * 200_000, 1, "nesting"),
    "deep-by-alias": (ALIAS_TOWER, 100, "nesting is deeper"),
    "python": ("a: !!python/name:os.getcwd ''", 1, "tag !!python/name"),
    "include": ("a: 1\nb: !include b.yaml", 2, "tag !include"),
    "two-documents": ("a: 1\n---\nb: 2\n", 2, "second YAML document"),
    "conflict": ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n", 2, "merge conflict"),
    "control": ("a: 1\nb: \x00\n", 2, "U+0000"),
    "fence": ("```yaml\na: 1\n```\n", 1, "Markdown fence"),
    "no-break-space": ("a: 1\nb:\xa02\nc: 3\n", 3, "line 2 has a no-break space"),
    "comments-only": ("# nothing\n", 1, "empty"),
    "list": ("- a\n", 1, "found a list"),
    "bad-merge": ("a:\n  <<: 1\n", 2, "takes a mapping"),
    "bare-placeholder": ("a: 1\npath: {root}/x\n", 2, "quote a value that starts with '{'"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_line(fault):
    text, line, cause = FAULTS[fault]
    with pytest.raises(BadInput) as raised:
        document(text)
    assert (raised.value.file, raised.value.line) == ("x.yaml", line)
    assert cause in raised.value.cause


@given(st.text("a1:-[]{}&*!<,'\"|>?#%@ \t\r\n\x85é", max_size=30))
def test_any_text_is_read_or_refused_with_a_line(text):
    try:
        outcome = isinstance(document(text).data, dict)
    except BadInput as error:
        outcome = error.line >= 1
    assert outcome


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_encodings_and_line_endings_read_alike(tmp_path, encoding, ending):
    text = "a: Zoë\nb: |\n  x\n  y\nc: 1\n---\n".replace("\n", ending)
    (tmp_path / "x").write_bytes(text.encode(encoding))
    read = document(read_text(tmp_path / "x", "x"))
    assert (read.data, read.line_of("c")) == ({"a": "Zoë", "b": "x\ny\n", "c": 1}, 5)


def test_a_legacy_encoding_is_not_guessed(tmp_path):
    (tmp_path / "x").write_bytes("a: 1\nb: Zoë\n".encode("cp1252"))
    with pytest.raises(BadInput, match="x:2: this is not UTF-8"):
        read_text(tmp_path / "x", "x")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "x").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(BadInput, match="over the limit"):
        read_text(tmp_path / "x", "x")
