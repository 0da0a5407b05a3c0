"""Help, exit statuses and messages."""

import os

import pytest

import lanner

RUNNING_COMMANDS = ["run", "bench", "profile"]
MODEL_COMMANDS = [*RUNNING_COMMANDS, "inspect", "print", "simplify"]
COMMANDS = [*MODEL_COMMANDS, "devices", "selftest"]
OPERANDS = {"simplify": "IN OUT", "devices": "[BACKEND...]", "selftest": "[OPERATOR...]"}


def test_version(shell):
    assert shell.text("--version") == f"lanner {lanner.__version__}\n"


def test_help_lists_the_commands(shell):
    text = shell.text("--help")
    assert all(f"\n  {command} " in text for command in COMMANDS)
    assert shell.error(2) == text


@pytest.mark.parametrize("command", COMMANDS)
def test_help_of_a_command_lists_its_own_options(shell, command):
    text = shell.text(command, "--help")
    operands = OPERANDS.get(command, "MODEL")
    assert text.startswith(f"Usage: lanner {command} {operands}")
    assert "--json" in text
    assert ("--threads" in text) == (command in RUNNING_COMMANDS)
    assert ("--output" in text) == (command in ("run", "selftest"))
    assert ("--plugin" in text) == (command not in ("print", "simplify"))
    assert shell.text(command, "missing.onnx", "-h") == text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("walk", 'no command "walk"'),
        ("run", "run needs a model"),
        ("run model.onnx --fast", "run has no option --fast"),
        ("run model.onnx --runs 3", "run has no option --runs"),
        ("run model.onnx --seed", "--seed needs a value"),
        ("run model.onnx --seed -1", 'not "-1"'),
        ("run model.onnx --seed 99999999999999999999", "whole number"),
        ("run model.onnx --json=yes", "--json takes no value"),
        ("run model.onnx --threads many", "many"),
        ("run model.onnx --device abacus", "abacus"),
        ("run model.onnx --device-option tf32", 'takes KEY=VALUE, not "tf32"'),
        ("run model.onnx --tune=on", "--tune takes no value"),
        ("devices abacus", 'no back end "abacus": there are cpu, reference'),
        ("selftest Abacus", 'no case has the operator or the name "Abacus"'),
        ("selftest layers.1.1 layers.0", '"layers.0"'),
        ("run model.onnx --optimize most", "most"),
        ("run model.onnx --dim batch", "NAME=N"),
        ("run model.onnx --dim batch=", "whole number"),
        ("run model.onnx --dim batch=2x", 'not "2x"'),
        ("run model.onnx --dim batch=1,2", "bench takes lists"),
        ("run model.onnx --dim batch=1 --dim b=2", 'sets "batch" twice'),
        ("run model.onnx --dim width=2", 'which are "batch", "length"'),
        ("run model.onnx --format pb", "--format needs --output"),
        ("run model.onnx --output out --format csv", 'not "csv"'),
        ("run model.onnx z=a.npy", 'no input "z": the model takes "x"'),
        ("run model.onnx x=", "lacks a file"),
        ("bench model.onnx --dim batch=1,,2", "whole number"),
        ("bench model.onnx --runs 0", "from 1 to"),
        ("inspect model.onnx other.onnx", "takes one model"),
        ("print model.onnx --dot --weights", "does not go with --weights"),
        ("print model.onnx --seed 1", "print has no option --seed"),
        ("simplify model.onnx", "needs a file to write"),
        ("simplify model.onnx a.onnx b.onnx", 'but "b.onnx" follows them'),
        ("simplify model.onnx a.onnx --dim batch=1,2", "bench takes lists"),
        ("simplify model.onnx a.onnx --dim batch=1 --dim b=2", 'sets "batch" twice'),
        ("simplify model.onnx a.onnx --dim width=2", 'they have "batch", "length"'),
    ],
)
def test_usage_errors(shell, relu, line, message):
    assert message in shell.error(2, *line.split())


@pytest.mark.parametrize("command", MODEL_COMMANDS)
def test_bad_model_files_are_named(shell, digits, command):
    (shell.folder / "cut.onnx").write_bytes((digits / "digits.onnx").read_bytes()[:5000])
    (shell.folder / "page.onnx").write_text("<!DOCTYPE html><html></html>")
    for name in ["missing.onnx", "cut.onnx", "page.onnx"]:
        destination = ["out.onnx"] if command == "simplify" else []
        assert name in shell.error(1, command, name, *destination, "--json")


def test_options_come_in_any_place_and_form(shell, relu):
    (shell.folder / relu).rename(shell.folder / "-odd.onnx")
    text = shell.text("run", "--dim=length=3", "--threads", "1", "--", "-odd.onnx")
    assert "[1, 3]" in text


def test_a_failed_write_is_an_error(shell, relu):
    with open(os.devnull) as unwritable:
        result = shell.start("run", relu, stdout=unwritable)
    assert result.returncode == 1
    assert "standard output" in result.stderr
