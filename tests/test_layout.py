"""The rules of the source tree that `lint-imports`, which checks the direction of imports, cannot see."""

import ast
from collections import Counter
from pathlib import Path

import moorage

PACKAGE = Path(moorage.__file__).parent
METHODS = PACKAGE / "methods"
MOST_FILES = 18


def test_no_folder_has_more_source_files_than_one_can_take_in():
    counts = Counter(file.parent.relative_to(PACKAGE).as_posix() for file in PACKAGE.rglob("*.py"))
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}


def test_nothing_outside_methods_names_a_methods_class():
    """The contract in methods/base.py and the registry are all that the rest may know."""
    inside = [file for file in METHODS.rglob("*.py") if file != METHODS / "base.py"]
    classes = {
        node.name
        for file in inside
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ClassDef) and any("Model" in ast.unparse(base) for base in node.bases)
    }
    assert len(classes) >= 3
    outside = [file for file in PACKAGE.rglob("*.py") if METHODS not in file.parents]
    named = [(file.name, name) for file in outside for name in classes if name in file.read_text("utf-8")]
    assert named == []
