"""An edit of YAML adds and removes lines, in the file's own style, and touches no other."""

from pathlib import Path
from textwrap import dedent

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dbt_lineagex import InputError
from dbt_lineagex.edit.document.yaml_file import YamlFile, YamlPlace
from dbt_lineagex.edit.patch import SavedFile
from dbt_lineagex.edit.yaml_tree import written_tree


def opened(data):
    return YamlPlace(YamlFile(SavedFile(Path("a.yml"), data), "a.yml"))


def saved(root):
    return root.file.saved.edited(root.file.edits())


def describe(columns):
    (columns / 0 / "description").set("Id.")


def tag(columns):
    (columns / 0 / "config" / "tags").set(["a", "no"])


def add(columns):
    columns.append({"name": "new", "description": "{{ doc('x') }}", "config": {"meta": {"k": 1}}})


def remove_first(columns):
    (columns / 0).remove()


def remove_last(columns):
    (columns / (len(columns.value) - 1)).remove()


def describe_at_length(columns):
    (columns / 0 / "description").set("One.\n\nTwo.\n")


# A line that starts with + is only in the result, and one with ~ only in the input.
CASES = {
    "dashes under their key": (
        [describe, tag, add],
        """
         columns:
         - name:   'id'   # the key
        +  description: Id.
           tests:
           - unique
           # - not_null
        +  config:
        +    tags: [a, 'no']
        +- name: new
        +  description: "{{ doc('x') }}"
        +  config:
        +    meta:
        +      k: 1

         # Next come the others.
         other: 1
        """,
    ),
    "four spaces and blank lines": (
        [add],
        """
         columns:
             -   name: a

             -   name: b
                 description: >
                     Some text
        +
        +    -   name: new
        +        description: "{{ doc('x') }}"
        +        config:
        +            meta:
        +                k: 1

         other: 1
        """,
    ),
    "braces": (
        [describe_at_length, tag, add],
        """
         columns:
        ~  - {name: id, config: {}}  # why
        +  - {name: id, description: "One.\\n\\nTwo.\\n", config: {tags: [a, 'no']}}  # why
        +  - {name: new, description: "{{ doc('x') }}", config: {meta: {k: 1}}}
        """,
    ),
    "brackets": (
        [remove_last, describe, lambda columns: columns.append({"name": "c"})],
        """
        ~columns: [{name: a}, {name: b},]
        +columns: [{name: a, description: Id.}, {name: c},]
        """,
    ),
    "keys without values": (
        [describe_at_length, tag],
        """
         columns:
           - name: id
        ~    description: # to do
        +    description: | # to do
        +      One.
        +
        +      Two.
             config:
        +      tags: [a, 'no']
        """,
    ),
    "an empty list": (
        [lambda columns: columns.append({"name": "a"})],
        """
        ~columns: []  # none yet
        +columns:  # none yet
        +  - name: a
        """,
    ),
    "a merged mapping": (
        [describe],
        """
         base: &base {data_type: int}
         columns:
           - <<: *base
             name: id
        +    description: Id.
        """,
    ),
    "removed entries": (
        [remove_first, remove_last],
        """
         columns:
           # Keys
        ~  - name: a
        ~    description: |
        ~      Gone.
        ~
           - name: b
        ~
        ~  -
        ~    name: c

         other: 1
        """,
    ),
    "the last entry": (
        [remove_first],
        """
        ~columns:  # all
        +columns: []  # all
        ~  - name: a
         other: 1
        """,
    ),
}

SAVED_AS = {
    "plain": lambda text: text.encode(),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.removesuffix("\n").encode(),
}


@pytest.mark.parametrize("encode", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("changes", "marked"), CASES.values(), ids=CASES)
def test_only_the_marked_lines_change(changes, marked, encode):
    lines = [" # Größe 🙂", *dedent(marked).splitlines()[1:]]
    before, after = ("".join(f"{line[1:]}\n" for line in lines if line[:1] != sign) for sign in "+~")
    root = opened(encode(before))
    for change in changes:
        change(root / "columns")
    assert saved(root) == encode(after)


def test_what_an_anchor_ties_to_another_place_is_shared():
    root = opened(b"a: &a {b: {c: 1}}\nd: *a\ne: {<<: *a, f: 1}\ng: &unused {h: 1}\n")
    paths = [root / "a" / "b" / "new", root / "d" / "new", root / "e" / "b" / "new"]
    assert all(place.is_shared() for place in paths)
    assert not any(place.is_shared() for place in (root / "e" / "new", root / "g" / "h", root))
    assert root.is_shared(in_part=True)


def test_a_look_up_follows_aliases_and_merges_to_where_the_value_is_written():
    text = "é: &a {k: 🙂, j: one}\t\nb: &b {<<: *a, j: two, self: *b}\nc: [*b]\n"
    (merged,) = written_tree(text)["c"].items
    assert [text[slice(*merged[key].span)] for key in ("k", "j")] == ["🙂", "two"]
    assert [one.text for _, one, is_key in merged.scalars() if not is_key] == ["🙂", "two"]
    assert not merged["missing"]["deeper"]


def test_an_edit_that_would_change_other_data_is_not_made():
    root = opened(b"a: &a {b: 1}\nc: *a\n")
    root.file.wanted["a"] = {"b": 2}
    assert root.file.edits() is None


@pytest.mark.parametrize(
    ("data", "change", "said"),
    [
        (b"columns: [{config: [a]}]", tag, "`config` must be a mapping"),
        (b"columns: [{config: words}]", tag, "`config` must be a mapping"),
        (b"columns: {name: a}", add, "`columns` must be a list"),
    ],
)
def test_a_value_of_another_shape_is_never_written_over(data, change, said):
    with pytest.raises(InputError, match=f"In a.yml, {said}"):
        change(opened(data) / "columns")


def test_a_long_folded_description_is_folded_again():
    root = opened(b"name: a\n")
    (root / "description").set("word " * 39 + "end\n")
    lines = saved(root).decode().splitlines()
    assert lines[1] == "description: >" and len(lines) == 5 and max(map(len, lines)) <= 82


TEXT = st.lists(
    st.sampled_from(
        [*" \n\t#:-?,'\"{}[]|>&*!%@\\é\u2028\x85", "no", "1:30", "null", "---", "long word " * 9]
    ),
    min_size=1,
    max_size=6,
).map("".join)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(TEXT, st.sampled_from([b"columns:\n    - name: a\nz: 1\n", b"columns: [{name: a}]\n"]))
def test_any_text_is_read_back_as_it_was_given(text, data):
    root = opened(data)
    (root / "columns" / 0 / "description").set(text)
    (root / "columns").append({"name": text, "tags": [text], "meta": {text: text}})
    assert yaml.safe_load(saved(root))["columns"] == [
        {"name": "a", "description": text},
        {"name": text, "tags": [text], "meta": {text: text}},
    ]
